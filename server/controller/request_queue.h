// One controller's cap on requests in flight, and the queue before it.
#pragma once

#include <array>
#include <cstdint>
#include <list>
#include <memory>
#include <string>

#include "absl/container/node_hash_map.h"
#include "server/async/task.h"
#include "server/async/wait.h"
#include "server/call/call.h"
#include "server/controller/options.h"

namespace ampgw::controller {

// Callers take turns: a free place goes to the one with the fewest requests in flight, and among
// equals to the one whose last turn is longest ago. A caller's own requests keep their order.
// Writes go before reads, and have places of their own.
class RequestQueue {
  struct Lane;

 public:
  struct Release {
    void operator()(RequestQueue* queue) const;
    Lane* lane;
  };
  // A place among the requests in flight.
  using Slot = std::unique_ptr<RequestQueue, Release>;

  // `options` must outlive the queue, and may change.
  RequestQueue(async::Scheduler& scheduler, const ControllerOptions& options)
      : scheduler_(scheduler), options_(options) {}

  // RESOURCE_EXHAUSTED when the queue is full and this caller has an equal share of it or more, or
  // when no place comes within the read timeout. `call` must outlive the task.
  Task<Slot> Acquire(const Call& call, async::Cancellation cancellation, bool for_write);

 private:
  struct Waiter {
    async::Signal turn;
    Slot slot;
  };
  // One caller's requests.
  struct Lane {
    // Reads, then writes.
    std::array<std::list<Waiter*>, 2> waiting;
    int in_flight = 0;
    uint64_t last_turn = 0;
  };

  bool HasRoom(bool for_write) const;
  bool IsFullFor(const Lane& lane, bool for_write) const;
  Slot Admit(Lane& lane);
  // There must be a waiter of that kind.
  Lane& NextLane(bool for_write);
  void AdmitWaiters();

  async::Scheduler& scheduler_;
  const ControllerOptions& options_;
  // By Call::queue_name, which comes from the configuration.
  absl::node_hash_map<std::string, Lane> lanes_;
  // The sums over the lanes.
  std::array<int, 2> waiting_ = {};
  int in_flight_ = 0;
  uint64_t turns_ = 0;
};

}  // namespace ampgw::controller
