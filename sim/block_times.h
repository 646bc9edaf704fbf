#pragma once

#include <cstdint>
#include <map>

#include "absl/time/time.h"
#include "sim/settings.h"

namespace ampsim {

// The times of the blocks that tables have ended on. A block keeps its time when a test moves the
// chain's head or changes its speed, and a higher block is never older than a lower one.
class BlockTimes {
 public:
  // The block's time, which is fixed from now on. It is no later than `now`.
  absl::Time Of(uint64_t block, const Chain& chain, absl::Time now);
  // Gives the block another time, and forgets the times that contradict it.
  void Set(uint64_t block, absl::Time time);

 private:
  absl::Time Choose(uint64_t block, const Chain& chain) const;

  std::map<uint64_t, absl::Time> times_;
};

}  // namespace ampsim
