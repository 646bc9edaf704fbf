// How far a controller's clock is from ours, learnt from the `Date` of its replies.
#pragma once

#include "absl/time/time.h"

namespace ampgw::controller {

class ClockOffset {
 public:
  // Amp's time minus ours, in whole seconds. It is 0 for clocks within a second of each other, and
  // changes only when a reply contradicts it.
  absl::Duration value() const { return value_; }

  // Amp stamped `date` on a reply at some moment between two times on our clock.
  void Observe(absl::Time date, absl::Time sent_at, absl::Time received_at);

 private:
  absl::Duration value_;
};

}  // namespace ampgw::controller
