// Watches and waits: one loop that reconnects, and what each stream needs in order to resume.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "amp/gateway/client.h"
#include "client/lib/catalog_mirror.h"
#include "client/lib/retry.h"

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
  internal::Backoff backoff(options.reconnect.initial_backoff, options.reconnect.max_backoff);
  CallOptions attempt = options;
  while (!cancellation.cancelled()) {
    attempt.timeout = time_left();
    absl::Status status = transport.Send(method, request, attempt, [&](const auto& response) {
      backoff.Reset();
      return receive(response);
    });
    if (!IsWorthReconnecting(status)) return status;
    if (cancellation.cancelled()) break;
    const absl::Duration delay = backoff.Next(status);
    if (options.reconnect.on_retry && !options.reconnect.on_retry(status, delay)) return status;
    if (cancellation.WaitFor(std::min(delay, time_left()))) break;
    if (time_left() <= absl::ZeroDuration()) {
      return absl::DeadlineExceededError(
          absl::StrCat("timed out while reconnecting: ", status.message()));
    }
  }
  return absl::CancelledError("the watch was cancelled");
}

// Takes out of WatchJobs's responses the events that a resume has repeated.
class RepeatedEvents {
 public:
  // Unset if `response` repeats none.
  std::optional<v1::WatchJobsResponse> Without(const v1::WatchJobsResponse& response) {
    for (const auto& state : response.controllers()) {
      if (state.reset()) last_ids_.erase(state.controller());
    }
    std::optional<v1::WatchJobsResponse> cut;
    for (int index = 0; index < response.changes_size(); ++index) {
      const v1::JobChange& change = response.changes(index);
      auto& last_ids = last_ids_[change.job().controller()];
      if (change.deleted()) last_ids.erase(change.job().id());
      if (change.events().empty()) continue;
      int64_t& last_id = last_ids[change.job().id()];
      int repeats = 0;
      while (repeats < change.events_size() && change.events(repeats).id() <= last_id) ++repeats;
      last_id = std::max(last_id, change.events().rbegin()->id());
      if (repeats == 0) continue;
      if (!cut.has_value()) cut = response;
      cut->mutable_changes(index)->mutable_events()->DeleteSubrange(0, repeats);
    }
    return cut;
  }

 private:
  // By controller and job.
  std::map<std::string, std::map<int64_t, int64_t>> last_ids_;
};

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
    if (!response.resume_token().empty()) request.set_resume_token(response.resume_token());
    // An older gateway gives no token.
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
  v1::WatchJobsRequest next = request;
  const bool resumes = !options.reconnect.on_retry || options.reconnect.resume_jobs ||
                       !request.resume_token().empty() || request.has_since();
  RepeatedEvents repeats;
  return KeepWatching(*transport_, next, options, [&](const auto& message) {
    const auto& response = static_cast<const v1::WatchJobsResponse&>(message);
    if (!resumes) return watcher(response);
    if (!response.resume_token().empty()) next.set_resume_token(response.resume_token());
    const std::optional<v1::WatchJobsResponse> cut = repeats.Without(response);
    return watcher(cut.has_value() ? *cut : response);
  });
}

absl::Status Client::Watch(const v1::WatchDatasetsRequest& request,
                           const Watcher<v1::WatchDatasetsResponse>& watcher,
                           const CallOptions& options) const {
  CallOptions lookups;
  // Well within the time for which a stream may go unread.
  lookups.timeout = absl::Seconds(10);
  lookups.cancellation = options.cancellation;
  internal::CatalogMirror mirror(*this, lookups);
  CallOptions watch = options;
  watch.reconnect.on_retry = [&](const absl::Status& cause, absl::Duration delay) {
    mirror.Reconnect();
    return !options.reconnect.on_retry || options.reconnect.on_retry(cause, delay);
  };
  return KeepWatching(*transport_, request, watch, [&](const auto& message) {
    return watcher(mirror.Apply(static_cast<const v1::WatchDatasetsResponse&>(message)));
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
