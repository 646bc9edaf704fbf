#pragma once

#include <cstdint>
#include <iterator>
#include <random>

#include "absl/time/time.h"

namespace ampgw::simulation {

// Every choice of a run. It avoids the standard distributions, which differ between libraries.
class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Below(uint64_t count) { return engine_() % count; }
  uint64_t Between(uint64_t low, uint64_t high) { return low + Below(high - low + 1); }
  bool Percent(uint64_t chance) { return Below(100) < chance; }
  // To the microsecond, so that two things seldom share an instant.
  absl::Duration Millis(uint64_t low, uint64_t high) {
    return absl::Microseconds(Between(low * 1000 + 1, high * 1000));
  }
  // `items` is not empty.
  template <typename Items>
  auto& Pick(Items& items) {
    return *std::next(std::begin(items), static_cast<ptrdiff_t>(Below(std::size(items))));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace ampgw::simulation
