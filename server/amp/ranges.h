// How far a table's blocks go without a gap. Its ranges must be sorted by network, then by start.
#pragma once

#include <cstdint>
#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

// The blocks of one network that follow each other from its first.
struct UnbrokenRun {
  uint64_t start = 0;
  // The range that it ends with.
  const v1::BlockRange* last = nullptr;
  // The network has further blocks, after a gap.
  bool broken = false;
};

// One for each network. They point into `table`.
std::vector<UnbrokenRun> UnbrokenRunsOf(const v1::TableProgress& table);

// Sets `start_block` and `current_block` if the table has one network, and clears them otherwise.
void SetUnbrokenRange(v1::TableProgress& table);

}  // namespace ampgw::amp
