#include "client/lib/retry.h"

#include <algorithm>
#include <chrono>

#include "amp/gateway/errors.h"
#include "google/protobuf/descriptor.pb.h"

namespace amp::gateway::internal {

Backoff::Backoff(absl::Duration initial, absl::Duration max)
    : initial_(std::min(initial, max)), max_(max), ceiling_(initial_) {}

void Backoff::Reset() { ceiling_ = initial_; }

absl::Duration Backoff::Next(const absl::Status& cause) {
  const absl::Duration delay = ceiling_ * std::uniform_real_distribution(0.5, 1.0)(random_);
  ceiling_ = std::min(ceiling_ * 2, max_);
  return GetRetryDelay(cause).value_or(absl::ZeroDuration()) + delay;
}

absl::Status SendUnary(Transport& transport, const google::protobuf::MethodDescriptor& method,
                       const google::protobuf::Message& request, CallOptions options,
                       const Receiver& receive) {
  // As in proto/service_config.json.
  constexpr absl::Duration kMaxBackoff = absl::Seconds(2);
  Backoff backoff(absl::Milliseconds(200), kMaxBackoff);
  const bool is_read =
      method.options().idempotency_level() == google::protobuf::MethodOptions::NO_SIDE_EFFECTS;
  const Cancellation never;
  const Cancellation& cancellation = options.cancellation ? *options.cancellation : never;
  const absl::Duration timeout = options.timeout.value_or(absl::InfiniteDuration());
  const auto start = std::chrono::steady_clock::now();
  for (int attempts = 1;; ++attempts) {
    absl::Status status = transport.Send(method, request, options, receive);
    if (!is_read || !absl::IsUnavailable(status) || attempts >= options.read_attempts ||
        GetRetryDelay(status) > kMaxBackoff) {
      return status;
    }
    const absl::Duration delay = backoff.Next(status);
    const absl::Duration left =
        timeout - absl::FromChrono(std::chrono::steady_clock::now() - start) - delay;
    if (left <= absl::ZeroDuration()) return status;
    if (cancellation.WaitFor(delay)) return absl::CancelledError("the call was cancelled");
    options.timeout = left;
  }
}

}  // namespace amp::gateway::internal
