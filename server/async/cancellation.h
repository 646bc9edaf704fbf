#pragma once

#include <functional>
#include <memory>

#include "absl/status/status.h"
#include "server/async/listeners.h"

namespace ampgw::async {

// Tells work to end, and why. Copies share one state; a new one is not cancelled.
class Cancellation {
 public:
  // `why` must be an error. Only the first call counts.
  void Cancel(absl::Status why) const;

  bool cancelled() const { return !state_->why.ok(); }
  // OK until cancelled.
  const absl::Status& status() const { return state_->why; }

  // `callback` runs inside Cancel. It never runs if that has already happened.
  [[nodiscard]] Subscription OnCancel(std::function<void()> callback) const;
  // While the subscription lives, cancelling `parent` cancels this too: at once, if it already is.
  [[nodiscard]] Subscription Follow(const Cancellation& parent) const;

 private:
  struct State {
    absl::Status why;
    Listeners listeners;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

}  // namespace ampgw::async
