#include "sim/block_times.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace ampsim {
namespace {

using TimedBlock = std::pair<uint64_t, absl::Time>;

absl::Time Interpolate(const TimedBlock& below, const TimedBlock& above, uint64_t block) {
  const double share =
      static_cast<double>(block - below.first) / static_cast<double>(above.first - below.first);
  return below.second + (above.second - below.second) * share;
}

}  // namespace

absl::Time BlockTimes::Of(uint64_t block, const Chain& chain, absl::Time now) {
  if (!times_.contains(block)) {
    times_.emplace(block, std::clamp(Choose(block, chain), absl::UnixEpoch(), now));
  }
  return times_.at(block);
}

void BlockTimes::Set(uint64_t block, absl::Time time) {
  std::erase_if(times_, [&](const auto& other) {
    return other.first < block ? other.second > time : other.second < time;
  });
  times_[block] = time;
}

absl::Time BlockTimes::Choose(uint64_t block, const Chain& chain) const {
  const absl::Time implied = chain.TimeOf(block);
  if (times_.empty()) return implied;
  const auto above = times_.upper_bound(block);
  if (above == times_.begin()) return above->second - (chain.TimeOf(above->first) - implied);
  const TimedBlock below = *std::prev(above);
  if (above != times_.end()) return Interpolate(below, *above, block);
  if (block >= chain.known_block) return std::max(implied, below.second);
  // When the head has jumped, the new blocks share the time that has passed.
  const TimedBlock head = {chain.known_block, chain.known_at};
  return std::max({implied, below.second, Interpolate(below, head, block)});
}

}  // namespace ampsim
