#pragma once

#include <functional>

#include "server/async/scheduler.h"

namespace ampgw::test {

// A loop whose clock moves only when the test says so.
class FakeScheduler : public async::Scheduler {
 public:
  explicit FakeScheduler(uint64_t seed = 1) : Scheduler(seed) {}

  absl::Time Now() const override { return now_; }
  absl::Time WallTime() const override { return now_ + wall_offset; }
  void Offload(std::function<void()> work, std::function<void()> done) override;

  // Runs everything that is due within `duration`, in order, and leaves the clock at its end.
  void Advance(absl::Duration duration);
  // Runs until `condition` holds, and returns false if `limit` passes first.
  bool RunUntil(const std::function<bool()>& condition, absl::Duration limit = absl::Minutes(10));

  int offloads() const { return offloads_; }

  // How far the gateway's wall clock is ahead of Now(), which is the simulators' clock.
  absl::Duration wall_offset;

 private:
  // 2026-12-01T00:00:00Z.
  absl::Time now_ = absl::FromUnixSeconds(1'796'083'200);
  int offloads_ = 0;
};

}  // namespace ampgw::test
