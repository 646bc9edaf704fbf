#include "server/rpc/stream_queues.h"

#include <grpcpp/completion_queue.h>

#include <utility>

namespace ampgw::rpc {
namespace {

// The longest that a client's leaving, or the end of a write that had to wait, goes unnoticed.
constexpr absl::Duration kRoundInterval = absl::Milliseconds(20);
// Few, since the loop limits a turn by the number of callbacks, not by their time.
constexpr int kEventsPerCallback = 8;

}  // namespace

void StreamQueue::Attend() {
  if (std::exchange(posted_, true)) return;
  scheduler_.Post([this] {
    int taken = 0;
    while (taken < kEventsPerCallback && TakeEventFrom(queue_, absl::ZeroDuration())) ++taken;
    posted_ = false;
    if (taken == kEventsPerCallback) Attend();
  });
}

StreamQueues::StreamQueues(async::Scheduler& scheduler, Listener& listener)
    : scheduler_(scheduler) {
  for (const auto& queue : listener.stream_queues()) queues_.emplace_back(scheduler, *queue);
}

void StreamQueues::Join(StreamQueue& queue) {
  ++queue.calls_;
  if (++calls_ == 1) PlanRound();
}

void StreamQueues::Leave(StreamQueue& queue) {
  --queue.calls_;
  if (--calls_ == 0) next_round_ = {};
}

void StreamQueues::PlanRound() {
  next_round_ = scheduler_.After(kRoundInterval, [this] {
    for (StreamQueue& queue : queues_) {
      if (queue.calls_ > 0) queue.Attend();
    }
    PlanRound();
  });
}

}  // namespace ampgw::rpc
