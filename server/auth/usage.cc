#include "server/auth/usage.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::auth {
namespace {

// Nobody knows when a call or a stream will end, so these are only hints.
constexpr absl::Duration kDelayForCall = absl::Milliseconds(100);
constexpr absl::Duration kDelayForStream = absl::Seconds(1);

Usage::Refusal PastLimit(const call::Caller& caller, absl::string_view key, int limit,
                         absl::string_view unit, absl::Duration delay) {
  return {key, call::Error(absl::StatusCode::kResourceExhausted,
                           {.reason = reason::kCallerLimit, .retry_delay = delay},
                           absl::StrCat("caller ", call::Quoted(caller.name),
                                        " is at its limit of ", limit, " ", unit, " (", key, ")"))};
}

}  // namespace

std::optional<Usage::Refusal> Usage::Begin(const call::Caller& caller, bool stream,
                                           absl::Time now) {
  const call::CallerLimits& limits = caller.limits;
  Counts& counts = by_caller_[caller.name];
  if (stream && limits.max_streams > 0 && counts.streams >= limits.max_streams) {
    return PastLimit(caller, "max_streams", limits.max_streams, "streams", kDelayForStream);
  }
  if (!stream && limits.max_calls > 0 && counts.calls >= limits.max_calls) {
    return PastLimit(caller, "max_calls", limits.max_calls, "calls in flight", kDelayForCall);
  }
  if (limits.calls_per_second > 0) {
    const absl::Time paid_until =
        std::max(counts.paid_until, now) + absl::Seconds(1) / limits.calls_per_second;
    if (const absl::Duration early = paid_until - now - absl::Seconds(1);
        early > absl::ZeroDuration()) {
      return PastLimit(caller, "calls_per_second", limits.calls_per_second, "calls a second",
                       absl::Ceil(early, absl::Milliseconds(1)));
    }
    counts.paid_until = paid_until;
  }
  ++(stream ? counts.streams : counts.calls);
  return std::nullopt;
}

void Usage::End(const call::Caller& caller, bool stream) {
  Counts& counts = by_caller_[caller.name];
  --(stream ? counts.streams : counts.calls);
}

}  // namespace ampgw::auth
