// Time, timers and deferred work for the loop thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <utility>

#include "absl/time/time.h"

namespace ampgw::async {

class Scheduler;

// A pending callback. Destroying or replacing the Timer cancels it. It must not outlive its
// Scheduler.
class Timer {
 public:
  Timer() = default;
  Timer(Timer&& other) noexcept { *this = std::move(other); }
  Timer& operator=(Timer&& other) noexcept;
  ~Timer() { Cancel(); }

 private:
  friend class Scheduler;
  using Key = std::pair<absl::Time, uint64_t>;

  void Cancel();

  Scheduler* scheduler_ = nullptr;
  Key key_;
};

// The queues are the same everywhere; a subclass gives the clock and the second thread, and calls
// RunReady. Every method belongs to the loop thread.
class Scheduler {
 public:
  explicit Scheduler(uint64_t seed) : random_(seed) {}
  virtual ~Scheduler() = default;

  // A clock that never jumps: for deadlines, ages and intervals.
  virtual absl::Time Now() const = 0;
  // The calendar's time: for what is shown, or compared with Amp's times.
  virtual absl::Time WallTime() const = 0;
  // Runs `work` off the loop, then `done` on it. `work` must touch no loop state.
  virtual void Offload(std::function<void()> work, std::function<void()> done) = 0;

  // Runs `callback` soon, after those posted earlier.
  void Post(std::function<void()> callback) { posted_.push_back(std::move(callback)); }
  // Runs `callback` after `delay`; never, if that is infinite.
  [[nodiscard]] Timer After(absl::Duration delay, std::function<void()> callback);
  // `duration`, lengthened or shortened at random by up to `share` of itself.
  absl::Duration Jitter(absl::Duration duration, double share);

 protected:
  // Runs at most `limit` posted callbacks and due timers, and returns how many ran.
  size_t RunReady(size_t limit);
  // When RunReady next has work: InfinitePast if something is posted, InfiniteFuture if never.
  absl::Time NextDue() const;

 private:
  friend class Timer;

  std::deque<std::function<void()>> posted_;
  std::map<Timer::Key, std::function<void()>> timers_;
  uint64_t timers_made_ = 0;
  std::mt19937_64 random_;
};

}  // namespace ampgw::async
