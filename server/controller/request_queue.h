// One controller's cap on requests in flight, and the queue before it.
#pragma once

#include <list>
#include <memory>

#include "server/async/task.h"
#include "server/async/wait.h"
#include "server/controller/options.h"

namespace ampgw::controller {

class RequestQueue {
 public:
  struct Release {
    void operator()(RequestQueue* queue) const;
  };
  // A place among the requests in flight.
  using Slot = std::unique_ptr<RequestQueue, Release>;

  // `options` must outlive the queue, and may change.
  RequestQueue(async::Scheduler& scheduler, const ControllerOptions& options)
      : scheduler_(scheduler), options_(options) {}

  // First come, first served, except that writes go first and have places of their own.
  // RESOURCE_EXHAUSTED when the queue is full, or no place comes within the read timeout.
  Task<Slot> Acquire(async::Cancellation cancellation, bool for_write);

 private:
  struct Waiter {
    async::Signal turn;
    Slot slot;
  };

  bool HasRoom(bool for_write) const;
  Slot Admit();
  void AdmitWaiters();

  async::Scheduler& scheduler_;
  const ControllerOptions& options_;
  int in_flight_ = 0;
  std::list<Waiter*> reads_;
  std::list<Waiter*> writes_;
};

}  // namespace ampgw::controller
