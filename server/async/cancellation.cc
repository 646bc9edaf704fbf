#include "server/async/cancellation.h"

#include <utility>

namespace ampgw::async {

void Cancellation::Cancel(absl::Status why) const {
  if (cancelled()) return;
  // A listener may destroy this handle.
  const std::shared_ptr<State> state = state_;
  state->why = std::move(why);
  state->listeners.Notify();
}

Subscription Cancellation::OnCancel(std::function<void()> callback) const {
  return state_->listeners.Add(std::move(callback));
}

Subscription Cancellation::Follow(const Cancellation& parent) const {
  if (parent.cancelled()) Cancel(parent.status());
  return parent.OnCancel(
      [child = *this, cause = parent.state_.get()] { child.Cancel(cause->why); });
}

}  // namespace ampgw::async
