#include "server/inventory/heights.h"

#include <algorithm>
#include <limits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/ranges.h"
#include "server/call/proto_time.h"

namespace ampgw::inventory {
namespace {

template <typename T>
std::optional<T> LowerIfSet(const std::optional<T>& left, const std::optional<T>& right) {
  return left && right ? std::min(left, right) : std::max(left, right);
}

Height HeightOf(const v1::TableProgress& table, uint64_t max_skip) {
  Height height;
  const std::vector<amp::UnbrokenRun> runs = amp::UnbrokenRunsOf(table, max_skip);
  if (runs.size() == 1) height.block = runs.front().last->end();
  for (const amp::UnbrokenRun& run : runs) {
    if (!run.last->has_timestamp()) continue;
    height.time = LowerIfSet(height.time, {call::FromProto(run.last->timestamp())});
  }
  if (!height.time && table.has_watermark()) height.time = call::FromProto(table.watermark());
  return height;
}

}  // namespace

std::string Height::ToString() const {
  if (block) return absl::StrCat("block ", *block);
  return time ? absl::FormatTime("the block of %Y-%m-%dT%H:%M:%SZ", *time, absl::UTCTimeZone())
              : "no block";
}

Heights HeightsIn(const v1::JobProgress& progress, uint64_t max_skip) {
  Heights heights;
  for (const v1::TableProgress& table : progress.tables()) {
    heights[table.name()] = HeightOf(table, max_skip);
  }
  return heights;
}

Height Lower(const Height& left, const Height& right) {
  return {LowerIfSet(left.block, right.block), LowerIfSet(left.time, right.time)};
}

Height Higher(const Height& left, const Height& right) {
  return {std::max(left.block, right.block), std::max(left.time, right.time)};
}

Height Lowest(const Heights& heights) {
  Height lowest;
  for (const auto& [table, height] : heights) lowest = Lower(lowest, height);
  return lowest;
}

Height Highest(const Heights& heights) {
  Height highest;
  for (const auto& [table, height] : heights) highest = Higher(highest, height);
  return highest;
}

double Shortfall(const Height& height, const Height& target) {
  if (height.block && target.block) {
    return static_cast<double>(*target.block - std::min(*height.block, *target.block));
  }
  if (height.time && target.time) {
    return std::max(0.0, absl::ToDoubleSeconds(*target.time - *height.time));
  }
  return target.empty() ? 0 : std::numeric_limits<double>::infinity();
}

double Shortfall(const Heights& heights, const Heights& targets) {
  double largest = 0;
  for (const auto& [table, target] : targets) {
    const auto own = heights.find(table);
    largest = std::max(largest, Shortfall(own == heights.end() ? Height() : own->second, target));
  }
  return largest;
}

}  // namespace ampgw::inventory
