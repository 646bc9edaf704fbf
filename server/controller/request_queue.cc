#include "server/controller/request_queue.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::controller {

void RequestQueue::Release::operator()(RequestQueue* queue) const {
  --lane->in_flight;
  --queue->in_flight_;
  queue->AdmitWaiters();
}

Task<RequestQueue::Slot> RequestQueue::Acquire(const Call& call, async::Cancellation cancellation,
                                               bool for_write) {
  co_await Try(cancellation.status());
  // The cap may have been raised since they began to wait.
  AdmitWaiters();
  Lane& lane = lanes_[call.queue_name()];
  if (HasRoom(for_write)) co_return Admit(lane);

  const auto busy = [this](absl::string_view why) {
    return call::ControllerError(
        absl::StatusCode::kResourceExhausted, reason::kControllerBusy, options_.name,
        absl::StrCat(in_flight_, " requests are in flight and ", why, "; this one was not sent"));
  };
  if (IsFullFor(lane, for_write)) co_return busy("the queue is full");

  Waiter waiter{async::Signal(scheduler_), Slot(nullptr, {&lane})};
  std::list<Waiter*>& queue = lane.waiting[for_write];
  const auto place = queue.insert(queue.end(), &waiter);
  ++waiting_[for_write];
  ++call.report->requests_queued;
  const absl::Status waited = co_await waiter.turn.Wait(cancellation, options_.read_timeout);
  --call.report->requests_queued;
  if (waiter.slot == nullptr) {
    queue.erase(place);
    --waiting_[for_write];
  }
  if (!waited.ok()) co_return waited;
  if (waiter.slot == nullptr) co_return busy("no place came free in time");
  co_return std::move(waiter.slot);
}

bool RequestQueue::HasRoom(bool for_write) const {
  return in_flight_ < options_.max_in_flight - (for_write ? 0 : options_.reserved_for_writes);
}

bool RequestQueue::IsFullFor(const Lane& lane, bool for_write) const {
  if (waiting_[for_write] < options_.max_queued) return false;
  const auto callers = std::count_if(lanes_.begin(), lanes_.end(), [&](const auto& entry) {
    return !entry.second.waiting[for_write].empty();
  });
  return std::ssize(lane.waiting[for_write]) * callers >= options_.max_queued;
}

RequestQueue::Slot RequestQueue::Admit(Lane& lane) {
  ++in_flight_;
  ++lane.in_flight;
  lane.last_turn = ++turns_;
  return Slot(this, {&lane});
}

RequestQueue::Lane& RequestQueue::NextLane(bool for_write) {
  const auto rank = [for_write](const auto& entry) {
    const Lane& lane = entry.second;
    // The name settles it between those that never had a turn, whatever the table's order.
    return std::tuple(lane.waiting[for_write].empty(), lane.in_flight, lane.last_turn,
                      absl::string_view(entry.first));
  };
  const auto sooner = [&rank](const auto& a, const auto& b) { return rank(a) < rank(b); };
  return std::min_element(lanes_.begin(), lanes_.end(), sooner)->second;
}

void RequestQueue::AdmitWaiters() {
  for (const bool for_write : {true, false}) {
    for (; waiting_[for_write] > 0 && HasRoom(for_write); --waiting_[for_write]) {
      Lane& lane = NextLane(for_write);
      Waiter& waiter = *lane.waiting[for_write].front();
      lane.waiting[for_write].pop_front();
      waiter.slot = Admit(lane);
      waiter.turn.Notify();
    }
  }
}

}  // namespace ampgw::controller
