#include "server/loop/worker.h"

#include <utility>

namespace ampgw::loop {

Worker::~Worker() {
  Add(nullptr);
  thread_.join();
}

void Worker::Add(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  added_.notify_one();
}

void Worker::Run() {
  while (true) {
    std::unique_lock lock(mutex_);
    added_.wait(lock, [this] { return !jobs_.empty(); });
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    if (!job) return;
    job();
  }
}

}  // namespace ampgw::loop
