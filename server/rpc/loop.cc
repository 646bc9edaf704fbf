#include "server/rpc/loop.h"

#include <grpcpp/alarm.h>
#include <grpcpp/completion_queue.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <chrono>
#include <random>
#include <utility>

#include "absl/time/clock.h"

namespace ampgw::rpc {
namespace {

// A turn runs few callbacks and takes many more events, since gRPC reads from the network only when
// its queue is empty: the completions of one turn's writes must not carry over to the next.
constexpr size_t kCallbacksPerTurn = 64;
constexpr size_t kEventsPerTurn = 512;

gpr_timespec QueueDeadline(absl::Duration patience) {
  if (patience <= absl::ZeroDuration()) return gpr_inf_past(GPR_CLOCK_MONOTONIC);
  return gpr_time_from_micros(absl::ToInt64Microseconds(std::min(patience, absl::Hours(1))),
                              GPR_TIMESPAN);
}

void Control(const async::Descriptor& set, int operation, int descriptor, uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = descriptor}};
  epoll_ctl(set.get(), operation, descriptor, &event);
}

}  // namespace

Loop::Loop(grpc::ServerCompletionQueue& queue)
    : Scheduler(std::random_device()()),
      queue_(queue),
      alarm_(std::make_unique<grpc::Alarm>()),
      sentry_set_(epoll_create1(EPOLL_CLOEXEC)),
      sentry_stop_(eventfd(0, EFD_CLOEXEC)) {
  Control(sentry_set_, EPOLL_CTL_ADD, sentry_stop_.get(), EPOLLIN);
  sentry_ = std::thread([this] { StandGuard(); });
}

Loop::~Loop() {
  eventfd_write(sentry_stop_.get(), 1);
  sentry_.join();
  // Waits for a thread that has just set the alarm.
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
  Control(sentry_set_, EPOLL_CTL_ADD, descriptor, EPOLLONESHOT);
  sentry_armed_ = false;
}

void Loop::PostFromAnyThread(std::function<void()> callback) {
  const std::lock_guard lock(mutex_);
  inbox_.push_back(std::move(callback));
  if (inbox_.size() == 1) {
    alarm_->Set(&queue_, gpr_inf_past(GPR_CLOCK_MONOTONIC), static_cast<Tag*>(this));
  }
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

bool TakeEvent(grpc::CompletionQueue& queue, absl::Duration patience) {
  void* tag = nullptr;
  bool ok = false;
  if (queue.AsyncNext(&tag, &ok, QueueDeadline(patience)) != grpc::CompletionQueue::GOT_EVENT) {
    return false;
  }
  static_cast<Tag*>(tag)->Complete(ok);
  return true;
}

bool Loop::TakeReadyEvents(size_t empty_polls) {
  size_t taken = 0;
  while (empty_polls > 0 && taken < kEventsPerTurn) {
    if (TakeEvent(queue_, absl::ZeroDuration())) {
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
  if (!std::exchange(sentry_armed_, true)) {
    for (const pollfd& watched : descriptors_) {
      Control(sentry_set_, EPOLL_CTL_MOD, watched.fd, EPOLLIN | EPOLLONESHOT);
    }
  }
  TakeEvent(queue_, NextDue() - Now());
}

void Loop::StandGuard() {
  while (true) {
    epoll_event event{};
    if (epoll_wait(sentry_set_.get(), &event, 1, -1) != 1) continue;
    if (event.data.fd == sentry_stop_.get()) return;
    PostFromAnyThread([this] { sentry_armed_ = false; });
  }
}

}  // namespace ampgw::rpc
