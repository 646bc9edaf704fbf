// Watches and waits: one loop that reconnects, and what each stream needs in order to resume.

#include <algorithm>
#include <chrono>
#include <random>

#include "absl/strings/str_cat.h"
#include "amp/gateway/client.h"

namespace amp::gateway {
namespace {

// Whether another connection could succeed where this one failed.
bool IsWorthReconnecting(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kResourceExhausted: {
      const auto info = GetErrorInfo(status);
      return !info || (info->reason != "REQUEST_TOO_LARGE" && info->reason != "REPLY_TOO_LARGE");
    }
    case absl::StatusCode::kUnavailable:
    // The gateway cancels a reader that has taken nothing for too long.
    case absl::StatusCode::kCancelled:
      return true;
    // With no reason, these are how gRPC reports a stream that a proxy reset.
    case absl::StatusCode::kInternal:
    case absl::StatusCode::kUnknown:
      return !GetErrorInfo(status);
    default:
      return false;
  }
}

class Backoff {
 public:
  explicit Backoff(const ReconnectOptions& options) : options_(options) { Reset(); }

  void Reset() { ceiling_ = std::min(options_.initial_backoff, options_.max_backoff); }

  absl::Duration Next() {
    const absl::Duration delay = ceiling_ * std::uniform_real_distribution(0.5, 1.0)(random_);
    ceiling_ = std::min(ceiling_ * 2, options_.max_backoff);
    return delay;
  }

 private:
  const ReconnectOptions& options_;
  absl::Duration ceiling_;
  std::minstd_rand random_{std::random_device()()};
};

// Sends `request`, which `receive` may change, until a stream ends for a reason that will last.
absl::Status KeepWatching(Transport& transport, const google::protobuf::Message& request,
                          const CallOptions& options, const Receiver& receive) {
  const auto& method = *FindMethod(*request.GetDescriptor());
  const auto time_left = [&, start = std::chrono::steady_clock::now()] {
    return options.timeout.value_or(absl::InfiniteDuration()) -
           absl::FromChrono(std::chrono::steady_clock::now() - start);
  };
  const Cancellation never;
  const Cancellation& cancellation = options.cancellation ? *options.cancellation : never;
  Backoff backoff(options.reconnect);
  CallOptions attempt = options;
  while (!cancellation.cancelled()) {
    attempt.timeout = time_left();
    absl::Status status = transport.Send(method, request, attempt, [&](const auto& response) {
      backoff.Reset();
      return receive(response);
    });
    if (!IsWorthReconnecting(status)) return status;
    if (cancellation.cancelled()) break;
    const absl::Duration delay = backoff.Next();
    if (options.reconnect.on_retry && !options.reconnect.on_retry(status, delay)) return status;
    if (cancellation.WaitFor(std::min(delay, time_left()))) break;
    if (time_left() <= absl::ZeroDuration()) {
      return absl::DeadlineExceededError(
          absl::StrCat("timed out while reconnecting: ", status.message()));
    }
  }
  return absl::CancelledError("the watch was cancelled");
}

}  // namespace

absl::Status Client::Watch(v1::WatchJobRequest request,
                           const Watcher<v1::WatchJobResponse>& watcher,
                           const CallOptions& options) const {
  return KeepWatching(*transport_, request, options, [&](const auto& message) {
    const auto& response = static_cast<const v1::WatchJobResponse&>(message);
    if (!response.resume_token().empty()) request.set_resume_token(response.resume_token());
    return watcher(response);
  });
}

absl::Status Client::Watch(v1::WatchSyncRequest request,
                           const Watcher<v1::WatchSyncResponse>& watcher,
                           const CallOptions& options) const {
  return KeepWatching(*transport_, request, options, [&](const auto& message) {
    const auto& response = static_cast<const v1::WatchSyncResponse&>(message);
    if (request.has_dataset() && !response.dataset().empty()) {
      request.set_dataset(response.dataset());
      request.set_controller(response.controller());
    }
    return watcher(response) && !response.reached();
  });
}

absl::Status Client::Watch(const v1::WatchJobsRequest& request,
                           const Watcher<v1::WatchJobsResponse>& watcher,
                           const CallOptions& options) const {
  return KeepWatching(*transport_, request, options, [&](const auto& message) {
    return watcher(static_cast<const v1::WatchJobsResponse&>(message));
  });
}

absl::StatusOr<v1::WaitJobResponse> Client::Wait(const v1::WaitJobRequest& request,
                                                 const CallOptions& options) const {
  v1::WatchJobRequest watch;
  *watch.mutable_job() = request.job();
  watch.set_skip_history(true);
  watch.set_omit_progress(true);
  v1::WaitJobResponse result;
  const auto keep_job = [&](const v1::WatchJobResponse& response) {
    if (response.has_job()) *result.mutable_job() = response.job();
    return true;
  };
  if (auto status = Watch(watch, keep_job, options); !status.ok()) return status;
  return result;
}

absl::StatusOr<v1::WaitSyncResponse> Client::Wait(const v1::WaitSyncRequest& request,
                                                  const CallOptions& options) const {
  if (request.until_case() == v1::WaitSyncRequest::UNTIL_NOT_SET) {
    return absl::InvalidArgumentError("a wait needs until_block, until_lag or until_completed");
  }
  v1::WatchSyncRequest watch;
  if (!watch.ParseFromString(request.SerializeAsString())) {  // The two have the same fields.
    return absl::InvalidArgumentError("the request holds text that is not UTF-8");
  }
  v1::WaitSyncResponse result;
  const auto keep_latest = [&](const v1::WatchSyncResponse& response) {
    if (!response.controller().empty()) result.set_controller(response.controller());
    if (!response.dataset().empty()) result.set_dataset(response.dataset());
    if (response.has_job()) *result.mutable_job() = response.job();
    if (response.has_progress()) *result.mutable_progress() = response.progress();
    return true;
  };
  if (auto status = Watch(watch, keep_latest, options); !status.ok()) return status;
  return result;
}

}  // namespace amp::gateway
