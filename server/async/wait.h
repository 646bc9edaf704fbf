// The ways in which a coroutine waits. It is always resumed from the scheduler's queue, never from
// inside the call that wakes it, so that call's state cannot change under it.
#pragma once

#include <coroutine>
#include <functional>

#include "absl/time/time.h"
#include "server/async/cancellation.h"
#include "server/async/listeners.h"
#include "server/async/scheduler.h"
#include "server/async/task.h"

namespace ampgw::async {

// `co_await parked` suspends until the first Wake, which may come before it.
class Parked {
 public:
  explicit Parked(Scheduler& scheduler) : scheduler_(scheduler) {}
  Parked(const Parked&) = delete;

  void Wake();

  bool await_ready() const { return woken_; }
  void await_suspend(std::coroutine_handle<> waiting) { waiting_ = waiting; }
  void await_resume() const {}

 private:
  Scheduler& scheduler_;
  std::coroutine_handle<> waiting_;
  bool woken_ = false;
};

// A condition variable for coroutines: wait in a loop that tests the condition.
class Signal {
 public:
  explicit Signal(Scheduler& scheduler) : scheduler_(scheduler) {}

  // Wakes those that wait now.
  void Notify() { listeners_.Notify(); }
  // OK after a Notify or the timeout; the cancellation's error once that is cancelled.
  Task<void> Wait(Cancellation cancellation, absl::Duration timeout = absl::InfiniteDuration());

 private:
  Scheduler& scheduler_;
  Listeners listeners_;
};

// OK after `duration`, or the cancellation's error.
Task<void> Sleep(Scheduler& scheduler, Cancellation cancellation, absl::Duration duration);

// Runs `work` beside the loop. It cannot be cancelled, so `work` may refer to the caller's locals.
Task<void> RunOffLoop(Scheduler& scheduler, std::function<void()> work);

}  // namespace ampgw::async
