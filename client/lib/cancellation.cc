#include "amp/gateway/cancellation.h"

#include <algorithm>
#include <utility>

namespace amp::gateway {

void Cancellation::Cancel() {
  // Actions run under the lock, so that none outlives its hook.
  std::lock_guard lock(mutex_);
  if (std::exchange(cancelled_, true)) return;
  for (const auto* action : actions_) (*action)();
  changed_.notify_all();
}

bool Cancellation::cancelled() const {
  std::lock_guard lock(mutex_);
  return cancelled_;
}

bool Cancellation::WaitFor(absl::Duration timeout) const {
  // A longer wait would overflow the steady clock.
  constexpr absl::Duration kCentury = absl::Hours(24 * 365 * 100);
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, absl::ToChronoNanoseconds(std::min(timeout, kCentury)),
                           [this] { return cancelled_; });
}

Cancellation::Hook::Hook(Cancellation* cancellation, std::function<void()> action)
    : cancellation_(cancellation), action_(std::move(action)) {
  if (cancellation_ == nullptr) return;
  std::lock_guard lock(cancellation_->mutex_);
  cancellation_->actions_.push_back(&action_);
  if (cancellation_->cancelled_) action_();
}

Cancellation::Hook::~Hook() {
  if (cancellation_ == nullptr) return;
  std::lock_guard lock(cancellation_->mutex_);
  cancellation_->actions_.remove(&action_);
}

}  // namespace amp::gateway
