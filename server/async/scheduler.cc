#include "server/async/scheduler.h"

namespace ampgw::async {

Timer& Timer::operator=(Timer&& other) noexcept {
  Cancel();
  scheduler_ = std::exchange(other.scheduler_, nullptr);
  key_ = other.key_;
  return *this;
}

void Timer::Cancel() {
  if (scheduler_ != nullptr) std::exchange(scheduler_, nullptr)->timers_.erase(key_);
}

Timer Scheduler::After(absl::Duration delay, std::function<void()> callback) {
  Timer timer;
  if (delay == absl::InfiniteDuration()) return timer;
  timer.scheduler_ = this;
  timer.key_ = {Now() + delay, ++timers_made_};
  timers_.emplace(timer.key_, std::move(callback));
  return timer;
}

absl::Duration Scheduler::Jitter(absl::Duration duration, double share) {
  return duration * std::uniform_real_distribution<double>(1 - share, 1 + share)(random_);
}

size_t Scheduler::RunReady(size_t limit) {
  const absl::Time now = timers_.empty() ? absl::InfinitePast() : Now();
  size_t ran = 0;
  // Timers go first, so that a long queue of posts cannot hold a deadline back.
  for (; ran < limit; ++ran) {
    std::function<void()> callback;
    if (!timers_.empty() && timers_.begin()->first.first <= now) {
      callback = std::move(timers_.extract(timers_.begin()).mapped());
    } else if (!posted_.empty()) {
      callback = std::move(posted_.front());
      posted_.pop_front();
    } else {
      break;
    }
    callback();
  }
  return ran;
}

absl::Time Scheduler::NextDue() const {
  if (!posted_.empty()) return absl::InfinitePast();
  return timers_.empty() ? absl::InfiniteFuture() : timers_.begin()->first.first;
}

}  // namespace ampgw::async
