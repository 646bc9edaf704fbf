#include "client/cli/terminal/keep_alive.h"

#include <utility>

namespace ampgw::cli {

KeepAlive::KeepAlive(absl::Duration period, std::function<void()> speak)
    : thread_([this, period, speak = std::move(speak)] {
        while (!stop_.WaitFor(period)) {
          const std::lock_guard lock(mutex_);
          if (!std::exchange(has_spoken_, false)) speak();
        }
      }) {}

KeepAlive::~KeepAlive() {
  stop_.Cancel();
  thread_.join();
}

void KeepAlive::Run(const std::function<bool()>& work) {
  const std::lock_guard lock(mutex_);
  has_spoken_ |= work();
}

}  // namespace ampgw::cli
