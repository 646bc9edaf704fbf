// Completion queues for long-lived calls.
//
// Debian builds gRPC with its assertions on, and one of them searches all of a queue's unfinished
// operations whenever one finishes. Each open call has such an operation, so on a single queue
// every call would cost more with each stream that is open. Streams are therefore spread over
// queues of their own. The loop cannot sleep on these as well: it looks at one after starting an
// operation there, which nearly always finishes at once, and at all that are in use every 20 ms.
#pragma once

#include <cstddef>
#include <deque>

#include "server/async/scheduler.h"
#include "server/rpc/listener.h"

namespace ampgw::rpc {

class StreamQueue {
 public:
  StreamQueue(async::Scheduler& scheduler, grpc::CompletionQueue& queue)
      : scheduler_(scheduler), queue_(queue) {}

  grpc::CompletionQueue& queue() { return queue_; }
  // Handles its events soon.
  void Attend();

 private:
  friend class StreamQueues;

  async::Scheduler& scheduler_;
  grpc::CompletionQueue& queue_;
  size_t calls_ = 0;
  bool posted_ = false;
};

class StreamQueues {
 public:
  StreamQueues(async::Scheduler& scheduler, Listener& listener);

  // The queue for a call that is yet to arrive.
  StreamQueue& Next() { return queues_[turn_++ % queues_.size()]; }
  // A call on `queue` has arrived, or has ended.
  void Join(StreamQueue& queue);
  void Leave(StreamQueue& queue);

 private:
  void PlanRound();

  async::Scheduler& scheduler_;
  std::deque<StreamQueue> queues_;
  size_t turn_ = 0;
  size_t calls_ = 0;
  async::Timer next_round_;
};

}  // namespace ampgw::rpc
