#include "server/controller/clock_offset.h"

namespace ampgw::controller {

void ClockOffset::Observe(absl::Time date, absl::Time sent_at, absl::Time received_at) {
  constexpr absl::Duration kResolution = absl::Seconds(1);
  constexpr absl::Duration kTolerance = absl::Seconds(1);
  const absl::Duration least = date - received_at;
  const absl::Duration most = date + kResolution - sent_at;
  if (least - kTolerance <= value_ && value_ <= most + kTolerance) return;
  // A server stamps a reply as it sends it, and drops the fraction: this is the nearest second.
  value_ = absl::Floor(least + kResolution, kResolution);
  if (absl::AbsDuration(value_) <= kTolerance) value_ = absl::ZeroDuration();
}

}  // namespace ampgw::controller
