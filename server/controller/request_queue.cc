#include "server/controller/request_queue.h"

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::controller {

void RequestQueue::Release::operator()(RequestQueue* queue) const {
  --queue->in_flight_;
  queue->AdmitWaiters();
}

Task<RequestQueue::Slot> RequestQueue::Acquire(async::Cancellation cancellation, bool for_write) {
  co_await Try(cancellation.status());
  // The cap may have been raised since they began to wait.
  AdmitWaiters();
  if (HasRoom(for_write)) co_return Admit();

  const auto busy = [this](absl::string_view why) {
    return call::ControllerError(
        absl::StatusCode::kResourceExhausted, reason::kControllerBusy, options_.name,
        absl::StrCat(in_flight_, " requests are in flight and ", why, "; this one was not sent"));
  };
  std::list<Waiter*>& queue = for_write ? writes_ : reads_;
  if (static_cast<int>(queue.size()) >= options_.max_queued) co_return busy("the queue is full");

  Waiter waiter{async::Signal(scheduler_), nullptr};
  const auto place = queue.insert(queue.end(), &waiter);
  const absl::Status waited = co_await waiter.turn.Wait(cancellation, options_.read_timeout);
  if (waiter.slot == nullptr) queue.erase(place);
  if (!waited.ok()) co_return waited;
  if (waiter.slot == nullptr) co_return busy("no place came free in time");
  co_return std::move(waiter.slot);
}

bool RequestQueue::HasRoom(bool for_write) const {
  return in_flight_ < options_.max_in_flight - (for_write ? 0 : options_.reserved_for_writes);
}

RequestQueue::Slot RequestQueue::Admit() {
  ++in_flight_;
  return Slot(this);
}

void RequestQueue::AdmitWaiters() {
  for (const bool for_write : {true, false}) {
    std::list<Waiter*>& queue = for_write ? writes_ : reads_;
    for (; !queue.empty() && HasRoom(for_write); queue.pop_front()) {
      queue.front()->slot = Admit();
      queue.front()->turn.Notify();
    }
  }
}

}  // namespace ampgw::controller
