#include "client/lib/retry.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "amp/gateway/errors.h"
#include "amp/gateway/rpcs.h"
#include "client/lib/error_details.h"
#include "client/lib/messages.h"

namespace amp::gateway::internal {
namespace {

constexpr absl::Duration kMaxCallBackoff = absl::Seconds(2);

// Whether another connection could succeed where this one failed.
bool IsWorthReconnecting(const absl::Status& status) {
  if (absl::IsResourceExhausted(status)) {
    const std::string reason = Reason(status);
    return reason != "REQUEST_TOO_LARGE" && reason != "REPLY_TOO_LARGE";
  }
  // The gateway cancels a reader that has taken nothing for too long.
  return absl::IsUnavailable(status) || absl::IsCancelled(status);
}

const Cancellation& CancellationOf(const CallOptions& options) {
  static const Cancellation& never = *new Cancellation;
  return options.cancellation != nullptr ? *options.cancellation : never;
}

}  // namespace

Backoff::Backoff(absl::Duration initial, absl::Duration max)
    : initial_(std::min(initial, max)), max_(max), ceiling_(initial_) {}

void Backoff::Reset() { ceiling_ = initial_; }

absl::Duration Backoff::Next(const absl::Status& cause) {
  const absl::Duration delay = ceiling_ * std::uniform_real_distribution(0.5, 1.0)(random_);
  ceiling_ = std::min(ceiling_ * 2, max_);
  return GetRetryDelay(cause).value_or(absl::ZeroDuration()) + delay;
}

Attempts::Attempts(int most) : left_(most) {}

Delay Attempts::After(const absl::Status& failure) {
  if (--left_ <= 0 || !absl::IsUnavailable(failure) || GetRetryDelay(failure) > kMaxCallBackoff) {
    return std::nullopt;
  }
  if (!backoff_) backoff_.emplace(absl::Milliseconds(200), kMaxCallBackoff);
  return backoff_->Next(failure);
}

Reconnects::Reconnects(const ReconnectOptions& options, absl::Duration token_renewal_timeout)
    : backoff_(options.initial_backoff, options.max_backoff),
      token_renewal_timeout_(token_renewal_timeout) {}

void Reconnects::NoteResponse() {
  backoff_.Reset();
  responded_ = true;
  token_refused_.reset();
}

Delay Reconnects::After(const absl::Status& failure) {
  if (absl::IsUnauthenticated(failure)) return AfterRefusedToken(failure);
  return IsWorthReconnecting(failure) ? Delay(backoff_.Next(failure)) : std::nullopt;
}

// A token that never worked, and has not merely expired, is a mistake that waiting would hide.
Delay Reconnects::AfterRefusedToken(const absl::Status& failure) {
  const std::string reason = Reason(failure);
  if (!responded_ && reason != "TOKEN_EXPIRED" && reason != kTokenUnavailable) return std::nullopt;
  if (!token_refused_) token_refused_.emplace();
  const absl::Duration left = token_renewal_timeout_ - token_refused_->elapsed();
  if (left <= absl::ZeroDuration()) return std::nullopt;
  return std::min(backoff_.Next(failure), left);
}

absl::Status SendUnary(Transport& transport, const google::protobuf::MethodDescriptor& method,
                       const google::protobuf::Message& request, CallOptions options,
                       const Receiver& receive) {
  const absl::Duration timeout = options.timeout.value_or(absl::InfiniteDuration());
  const Stopwatch stopwatch;
  for (Attempts attempts(options.read_attempts);;) {
    absl::Status status = transport.Send(method, request, options, receive);
    const Delay delay = IsRead(method) || WasRefused(status) ? attempts.After(status) : Delay();
    if (!delay) return status;
    options.timeout = timeout - stopwatch.elapsed() - *delay;
    if (options.timeout <= absl::ZeroDuration()) return status;
    if (CancellationOf(options).WaitFor(*delay))
      return absl::CancelledError("the call was cancelled");
  }
}

absl::Status KeepStreaming(Transport& transport, const google::protobuf::Message& request,
                           const CallOptions& options, const Receiver& receive,
                           const StreamPolicy& policy) {
  const auto& method = *FindMethod(*request.GetDescriptor());
  const auto time_left = [&, stopwatch = Stopwatch()] {
    return options.timeout.value_or(absl::InfiniteDuration()) - stopwatch.elapsed();
  };
  const Cancellation& cancellation = CancellationOf(options);
  Reconnects reconnects(options.reconnect, transport.token_renewal_timeout());
  CallOptions attempt = options;
  while (!cancellation.cancelled()) {
    attempt.timeout = time_left();
    absl::Status status = transport.Send(method, request, attempt, [&](const auto& response) {
      reconnects.NoteResponse();
      return receive(response);
    });
    if (status.ok()) return status;
    const Delay delay = policy ? policy(status, reconnects) : reconnects.After(status);
    if (!delay) return status;
    if (cancellation.cancelled()) break;
    if (options.reconnect.on_retry && !options.reconnect.on_retry(status, *delay)) return status;
    if (cancellation.WaitFor(std::min(*delay, time_left()))) break;
    if (time_left() <= absl::ZeroDuration()) {
      return absl::DeadlineExceededError(
          absl::StrCat("timed out while reconnecting: ", status.message()));
    }
  }
  return absl::CancelledError("the call was cancelled");
}

}  // namespace amp::gateway::internal
