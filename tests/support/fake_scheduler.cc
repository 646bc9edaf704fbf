#include "tests/support/fake_scheduler.h"

#include <algorithm>
#include <utility>

namespace ampgw::test {

void FakeScheduler::Offload(std::function<void()> work, std::function<void()> done) {
  ++offloads_;
  Post(std::move(work));
  Post(std::move(done));
}

void FakeScheduler::Advance(absl::Duration duration) {
  RunUntil([] { return false; }, duration);
}

bool FakeScheduler::RunUntil(const std::function<bool()>& condition, absl::Duration limit) {
  constexpr size_t kBatch = 1024;
  const absl::Time end = now_ + limit;
  for (;;) {
    while (RunReady(kBatch) > 0) {
    }
    if (condition()) return true;
    if (now_ >= end) return false;
    now_ = std::max(now_, std::min(NextDue(), end));
  }
}

}  // namespace ampgw::test
