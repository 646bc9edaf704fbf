// One controller's cap on requests in flight, and the queue before it.
#pragma once

#include <list>
#include <memory>

#include "server/async/task.h"
#include "server/async/wait.h"
#include "server/controller/options.h"

namespace ampgw::controller {

class Gate {
 public:
  struct Leave {
    void operator()(Gate* gate) const;
  };
  // A place among the requests in flight.
  using Pass = std::unique_ptr<Gate, Leave>;

  // `options` must outlive the gate, and may change.
  Gate(async::Scheduler& scheduler, const ControllerOptions& options)
      : scheduler_(scheduler), options_(options) {}

  // First come, first served, except that writes go first and have places of their own.
  // RESOURCE_EXHAUSTED when the queue is full, or no place comes within the read timeout.
  Task<Pass> Enter(async::Cancellation cancellation, bool for_write);

 private:
  struct Waiter {
    async::Signal turn;
    Pass pass;
  };

  bool HasRoom(bool for_write) const;
  Pass Admit();
  void AdmitWaiters();

  async::Scheduler& scheduler_;
  const ControllerOptions& options_;
  int in_flight_ = 0;
  std::list<Waiter*> reads_;
  std::list<Waiter*> writes_;
};

}  // namespace ampgw::controller
