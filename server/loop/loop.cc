#include "server/loop/loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <chrono>
#include <random>
#include <utility>

#include "absl/time/clock.h"

namespace ampgw::loop {
namespace {

// A turn runs few callbacks and takes many more events, since the queue reads from the network only
// when it is empty: the completions of one turn's writes must not carry over to the next.
constexpr size_t kCallbacksPerTurn = 64;
constexpr size_t kEventsPerTurn = 512;

void Control(const async::Descriptor& set, int operation, int descriptor, uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = descriptor}};
  epoll_ctl(set.get(), operation, descriptor, &event);
}

}  // namespace

Loop::Loop(EventQueue& queue)
    : Scheduler(std::random_device()()),
      queue_(queue),
      watched_set_(epoll_create1(EPOLL_CLOEXEC)),
      stop_watching_(eventfd(0, EFD_CLOEXEC)) {
  Control(watched_set_, EPOLL_CTL_ADD, stop_watching_.get(), EPOLLIN);
  watcher_ = std::thread([this] { WatchDescriptors(); });
}

Loop::~Loop() {
  eventfd_write(stop_watching_.get(), 1);
  watcher_.join();
  // Waits for a thread that has just woken the queue.
  const std::lock_guard lock(mutex_);
}

absl::Time Loop::Now() const {
  return absl::FromUnixNanos(
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

absl::Time Loop::WallTime() const { return absl::Now(); }

void Loop::Offload(std::function<void()> work, std::function<void()> done) {
  offloaded_.push_back({std::move(work), std::move(done)});
  worker_.Add([this, job = &offloaded_.back()] {
    job->work();
    PostFromAnyThread([this] {
      const Offloaded finished = std::move(offloaded_.front());
      offloaded_.pop_front();
      finished.done();
    });
  });
}

void Loop::Watch(int descriptor, std::function<void()> callback) {
  descriptors_.push_back({.fd = descriptor, .events = POLLIN, .revents = 0});
  on_readable_.push_back(std::move(callback));
  Control(watched_set_, EPOLL_CTL_ADD, descriptor, EPOLLONESHOT);
  watcher_armed_ = false;
}

void Loop::PostFromAnyThread(std::function<void()> callback) {
  const std::lock_guard lock(mutex_);
  inbox_.push_back(std::move(callback));
  if (inbox_.size() == 1) queue_.Wake(*this);
}

void Loop::Complete(bool) {
  std::unique_lock lock(mutex_);
  const std::vector<std::function<void()>> callbacks = std::exchange(inbox_, {});
  lock.unlock();
  for (const std::function<void()>& callback : callbacks) callback();
}

void Loop::RunUntil(const std::function<bool()>& finished) {
  while (true) {
    const bool served = ServeDescriptors();
    const size_t ran = RunReady(kCallbacksPerTurn);
    // Each poll of the queue reads one connection, which may give no event. Under a backlog the
    // network gets as many polls as the backlog got callbacks, so that a new call is not left
    // behind a thousand acknowledgements.
    const bool took = TakeReadyEvents(ran == kCallbacksPerTurn ? ran : 1);
    if (finished()) return;
    if (!served && ran == 0 && !took) Sleep();
  }
}

bool Loop::TakeReadyEvents(size_t empty_polls) {
  size_t taken = 0;
  while (empty_polls > 0 && taken < kEventsPerTurn) {
    if (queue_.TakeEvent(absl::ZeroDuration())) {
      ++taken;
    } else {
      --empty_polls;
    }
  }
  return taken > 0;
}

bool Loop::ServeDescriptors() {
  if (poll(descriptors_.data(), descriptors_.size(), 0) <= 0) return false;
  for (size_t i = 0; i < descriptors_.size(); ++i) {
    if (descriptors_[i].revents != 0) on_readable_[i]();
  }
  return true;
}

void Loop::Sleep() {
  if (!std::exchange(watcher_armed_, true)) {
    for (const pollfd& watched : descriptors_) {
      Control(watched_set_, EPOLL_CTL_MOD, watched.fd, EPOLLIN | EPOLLONESHOT);
    }
  }
  queue_.TakeEvent(NextDue() - Now());
}

void Loop::WatchDescriptors() {
  while (true) {
    epoll_event event{};
    if (epoll_wait(watched_set_.get(), &event, 1, -1) != 1) continue;
    if (event.data.fd == stop_watching_.get()) return;
    PostFromAnyThread([this] { watcher_armed_ = false; });
  }
}

}  // namespace ampgw::loop
