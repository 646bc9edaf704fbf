// The real Scheduler: one thread that takes turns between gRPC's completion queue, posted work,
// timers and file descriptors.
#pragma once

#include <poll.h>

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "server/async/descriptor.h"
#include "server/async/scheduler.h"
#include "server/rpc/worker.h"

namespace grpc {
class Alarm;
class CompletionQueue;
class ServerCompletionQueue;
}  // namespace grpc

namespace ampgw::rpc {

// What every tag on the queue is.
class Tag {
 public:
  virtual void Complete(bool ok) = 0;

 protected:
  ~Tag() = default;
};

// Handles one event of `queue`, if one comes within `patience`.
bool TakeEvent(grpc::CompletionQueue& queue, absl::Duration patience);

class Loop final : public async::Scheduler, private Tag {
 public:
  explicit Loop(grpc::ServerCompletionQueue& queue);
  ~Loop() override;

  absl::Time Now() const override;
  absl::Time WallTime() const override;
  void Offload(std::function<void()> work, std::function<void()> done) override;

  // From now on, `callback` runs in each turn in which `descriptor` is readable.
  void Watch(int descriptor, std::function<void()> callback);
  // The only method that another thread may call.
  void PostFromAnyThread(std::function<void()> callback);

  // Takes turns until `finished` holds after one.
  void RunUntil(const std::function<bool()>& finished);
  // Whether nothing is posted or offloaded.
  bool Idle() const { return offloaded_.empty() && NextDue() != absl::InfinitePast(); }

 private:
  struct Offloaded {
    std::function<void()> work;
    std::function<void()> done;
  };

  // These two say whether there was anything to do.
  bool TakeReadyEvents(size_t empty_polls);
  bool ServeDescriptors();
  void Sleep();
  void StandGuard();
  // The alarm has rung: runs what other threads posted.
  void Complete(bool ok) override;

  grpc::ServerCompletionQueue& queue_;
  std::vector<pollfd> descriptors_;
  std::vector<std::function<void()>> on_readable_;

  std::mutex mutex_;
  // Guarded by `mutex_`. The alarm is set exactly while the inbox is not empty.
  std::vector<std::function<void()>> inbox_;
  std::unique_ptr<grpc::Alarm> alarm_;

  // gRPC cannot wait for our descriptors, so while the loop sleeps a sentry thread does, in an
  // epoll set that fires once. A busy loop polls them itself, and the sentry stays asleep.
  async::Descriptor sentry_set_;
  async::Descriptor sentry_stop_;
  bool sentry_armed_ = false;
  std::thread sentry_;

  // Kept here so that their captures are destroyed on the loop.
  std::deque<Offloaded> offloaded_;
  Worker worker_;
};

}  // namespace ampgw::rpc
