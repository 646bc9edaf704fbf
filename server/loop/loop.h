// The real Scheduler: one thread that takes turns between a queue of events, posted work,
// timers and file descriptors.
#pragma once

#include <poll.h>

#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "server/async/descriptor.h"
#include "server/async/scheduler.h"
#include "server/loop/event_queue.h"
#include "server/loop/worker.h"

namespace ampgw::loop {

class Loop final : public async::Scheduler, private Tag {
 public:
  explicit Loop(EventQueue& queue);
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
  void WatchDescriptors();
  // Runs what other threads posted.
  void Complete(bool ok) override;

  EventQueue& queue_;
  std::vector<pollfd> descriptors_;
  std::vector<std::function<void()>> on_readable_;

  std::mutex mutex_;
  // Guarded by `mutex_`. A wake-up is pending exactly while the inbox is not empty.
  std::vector<std::function<void()>> inbox_;

  // The queue cannot wait for our descriptors, so while the loop sleeps a thread does, in an
  // epoll set that fires once. A busy loop polls them itself, and that thread stays asleep.
  async::Descriptor watched_set_;
  async::Descriptor stop_watching_;
  bool watcher_armed_ = false;
  std::thread watcher_;

  // Kept here so that their captures are destroyed on the loop.
  std::deque<Offloaded> offloaded_;
  Worker worker_;
};

}  // namespace ampgw::loop
