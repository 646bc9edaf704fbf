// How far tables have come, in a form that can be compared on every release.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "server/call/wire.h"

namespace ampgw::inventory {

// The end of a table's unbroken range.
struct Height {
  bool operator==(const Height&) const = default;
  bool empty() const { return !block && !time; }
  // Such as `block 1467`.
  std::string ToString() const;

  // Unset for a table of several networks, and where Amp reports no block numbers.
  std::optional<uint64_t> block = {};
  // Of that block.
  std::optional<absl::Time> time = {};
};

// By table.
using Heights = std::map<std::string, Height>;

// Up to `max_skip` missing block numbers are no gap.
Heights HeightsIn(const v1::JobProgress& progress, uint64_t max_skip);

// An empty height counts for neither.
Height Lower(const Height& left, const Height& right);
Height Higher(const Height& left, const Height& right);
Height Lowest(const Heights& heights);
Height Highest(const Heights& heights);

// How far `height` is below `target`: in blocks, or else in seconds. 0 once it has reached it, and
// infinite if the two cannot be compared.
double Shortfall(const Height& height, const Height& target);
// The largest among the tables of `targets`.
double Shortfall(const Heights& heights, const Heights& targets);

}  // namespace ampgw::inventory
