// How far a table's blocks go without a gap. Its ranges must be sorted by network, then by start.
#pragma once

#include <cstdint>
#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "server/call/wire.h"

namespace ampgw::amp {

// The blocks of one network that follow each other from its first.
struct UnbrokenRun {
  uint64_t start = 0;
  // The range that it ends with.
  const v1::BlockRange* last = nullptr;
  // The network has further blocks, after a gap.
  bool broken = false;
};

// A Solana slot may have no block, and Amp's ranges begin and end on blocks. Amp does not say which
// slots were skipped, so up to this many in a row are taken to be: eight leaders' turns.
inline constexpr uint64_t kMaxSkippedSlots = 32;

// Whether the job failed as Amp does when, having fetched every slot, it finds only skipped ones
// missing: its writer panics on closing a file with no blocks.
bool FailedOnSkippedSlots(const v1::Job& job);

// One for each network. They point into `table`. Up to `max_skip` missing numbers are no gap.
std::vector<UnbrokenRun> UnbrokenRunsOf(const v1::TableProgress& table, uint64_t max_skip = 0);

// It has blocks, and Amp tells only the time of the last.
bool HasOnlyWatermark(const v1::TableProgress& table);

// Sets `start_block` and `current_block` if the table has one network, and clears them otherwise.
void SetUnbrokenRange(v1::TableProgress& table, uint64_t max_skip = 0);

}  // namespace ampgw::amp
