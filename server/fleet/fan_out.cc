#include "server/fleet/fan_out.h"

#include <algorithm>

#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::fleet {
namespace {

// Time kept back to build the response and for it to travel: a fifth of what is left, up to this.
constexpr absl::Duration kLongestMargin = absl::Milliseconds(500);
constexpr absl::Duration kLongestFollowUp = absl::Seconds(5);

}  // namespace

absl::Time Cutoff(const amp::Upstream& upstream, Patience patience) {
  const absl::Time deadline = upstream.call.deadline;
  if (deadline == absl::InfiniteFuture()) return deadline;
  const absl::Duration left = deadline - upstream.scheduler().Now();
  return deadline - (patience == Patience::kHalf ? left / 2 : std::min(left / 5, kLongestMargin));
}

absl::Status TooSlow(const amp::Upstream& upstream) {
  return upstream.Error(absl::StatusCode::kUnavailable, reason::kControllerSlow,
                        "no answer in time for the call's deadline");
}

call::Subcall FollowUp(const amp::Upstream& upstream, Patience patience) {
  const absl::Time stop_at =
      std::min(upstream.scheduler().Now() + kLongestFollowUp, Cutoff(upstream, patience));
  return {upstream.scheduler(), upstream.call, stop_at, TooSlow(upstream)};
}

v1::Unreachable UnreachableOf(const std::string& controller, const absl::Status& error) {
  v1::Unreachable unreachable;
  unreachable.set_controller(controller);
  unreachable.set_code(error.raw_code());
  unreachable.set_reason(call::InfoOf(error).reason);
  unreachable.set_message(std::string(error.message()));
  return unreachable;
}

v1::Unreachable ServedStale(const amp::Upstream& upstream) {
  const absl::Status& cause = upstream.controller->breaker().while_closed().status();
  v1::Unreachable unreachable = UnreachableOf(
      upstream.name(), cause.ok() ? upstream.Error(absl::StatusCode::kUnavailable,
                                                   reason::kControllerDown, "it did not answer")
                                  : cause);
  unreachable.set_served_stale(true);
  return unreachable;
}

}  // namespace ampgw::fleet
