#include "server/async/wait.h"

#include <utility>

namespace ampgw::async {

void Parked::Wake() {
  if (std::exchange(woken_, true) || !waiting_) return;
  scheduler_.Post([waiting = waiting_] { waiting.resume(); });
}

Task<void> Signal::Wait(Cancellation cancellation, absl::Duration timeout) {
  if (cancellation.cancelled()) co_return cancellation.status();
  Parked parked(scheduler_);
  const auto wake = [&parked] { parked.Wake(); };
  const Subscription on_notify = listeners_.Add(wake);
  const Subscription on_cancel = cancellation.OnCancel(wake);
  const Timer timer = scheduler_.After(timeout, wake);
  co_await parked;
  co_return cancellation.status();
}

Task<void> Sleep(Scheduler& scheduler, Cancellation cancellation, absl::Duration duration) {
  Signal never(scheduler);
  co_return co_await never.Wait(std::move(cancellation), duration);
}

Task<void> RunOffLoop(Scheduler& scheduler, std::function<void()> work) {
  Parked parked(scheduler);
  scheduler.Offload(std::move(work), [&parked] { parked.Wake(); });
  co_await parked;
  co_return absl::OkStatus();
}

}  // namespace ampgw::async
