// Watches and waits, and what each stream needs in order to resume.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "amp/gateway/client.h"
#include "client/lib/datasets_position.h"
#include "client/lib/retry.h"

namespace amp::gateway {
namespace {

using internal::KeepStreaming;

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
  return KeepStreaming(*transport_, request, options, [&](const auto& message) {
    const auto& response = static_cast<const v1::WatchJobResponse&>(message);
    if (!response.resume_token().empty()) request.set_resume_token(response.resume_token());
    return watcher(response);
  });
}

absl::Status Client::Watch(v1::WatchSyncRequest request,
                           const Watcher<v1::WatchSyncResponse>& watcher,
                           const CallOptions& options) const {
  return KeepStreaming(*transport_, request, options, [&](const auto& message) {
    const auto& response = static_cast<const v1::WatchSyncResponse&>(message);
    if (!response.resume_token().empty()) request.set_resume_token(response.resume_token());
    return watcher(response) && !response.reached();
  });
}

absl::Status Client::Watch(v1::WatchJobsRequest request,
                           const Watcher<v1::WatchJobsResponse>& watcher,
                           const CallOptions& options) const {
  RepeatedEvents repeats;
  return KeepStreaming(*transport_, request, options, [&](const auto& message) {
    const auto& response = static_cast<const v1::WatchJobsResponse&>(message);
    if (!response.resume_token().empty()) request.set_resume_token(response.resume_token());
    const std::optional<v1::WatchJobsResponse> cut = repeats.Without(response);
    return watcher(cut.has_value() ? *cut : response);
  });
}

absl::Status Client::Watch(const v1::WatchDatasetsRequest& request,
                           const Watcher<v1::WatchDatasetsResponse>& watcher,
                           const CallOptions& options) const {
  internal::DatasetsPosition position(request);
  const auto receive = [&](const google::protobuf::Message& message) {
    return watcher(position.Advance(static_cast<const v1::WatchDatasetsResponse&>(message)));
  };
  const auto policy = [&](const absl::Status& failure, internal::Reconnects& reconnects) {
    const bool too_much = position.resumed() && Reason(failure) == "REQUEST_TOO_LARGE";
    if (too_much) position.Forget();
    position.Resume();
    return too_much ? absl::ZeroDuration() : reconnects.After(failure);
  };
  return KeepStreaming(*transport_, position.request(), options, receive, policy);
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
