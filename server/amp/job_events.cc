// A job's events, and the errors that they hold.
#include <algorithm>

#include "server/amp/composites.h"
#include "server/amp/job_decoding.h"
#include "server/amp/jobs.h"
#include "server/amp/materialized.h"
#include "server/async/when_all.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/controller/scrub.h"

namespace ampgw::amp {
namespace {

int64_t MicrosOf(const google::protobuf::Timestamp& time) {
  return absl::ToUnixMicros(call::FromProto(time));
}

Request EventRequest(const Upstream& upstream, int64_t job_id, int64_t event_id) {
  return {"GET",
          upstream.controller->options().routes.job_events + "/{event_id}",
          {{"id", job_id}, {"event_id", event_id}}};
}

v1::JobEvent DecodeWithError(json::Value reply, v1::JobError (*decode_error)(json::Value)) {
  v1::JobEvent event = DecodeEvent(reply);
  if (IsFailure(event.status()) && reply["detail"].present()) {
    *event.mutable_error() = decode_error(reply["detail"]);
  }
  return event;
}

// It has no error if this Amp has no route for an event's detail.
Task<v1::JobEvent> FetchFailure(Upstream upstream, int64_t job_id, int64_t event_id) {
  absl::StatusOr<v1::JobEvent> failure = co_await Read<v1::JobEvent>(
      upstream, EventRequest(upstream, job_id, event_id),
      [](json::Value reply, const std::string&) { return DecodeWithError(reply, DecodeJobError); });
  if (absl::IsUnimplemented(failure.status())) co_return v1::JobEvent();
  co_return failure;
}

// The key has the event's time, since a rebuilt controller uses the same ids again.
Task<Shared<v1::JobEvent>> CachedFailure(Upstream upstream, int64_t job_id,
                                         const v1::JobEvent& event) {
  return Cached<v1::JobEvent>(
      std::move(upstream), std::string(kContentGroup),
      absl::StrCat("event ", job_id, " ", event.id(), " ", MicrosOf(event.created_at())),
      [job_id, id = event.id()](const Upstream& own) { return FetchFailure(own, job_id, id); });
}

// Null for a cause that is left out.
Task<Shared<v1::JobEvent>> Tolerating(Unreadable unreadable, Task<Shared<v1::JobEvent>> lookup) {
  absl::StatusOr<Shared<v1::JobEvent>> failure = co_await std::move(lookup);
  if (unreadable == Unreadable::kLeaveOut && absl::IsInternal(failure.status())) {
    co_return Shared<v1::JobEvent>();
  }
  co_return failure;
}

// NOT_FOUND when the log has no failure that explains the job, so that nothing is cached.
Task<v1::JobEvent> FetchLastFailure(Upstream upstream, int64_t job_id, int64_t updated_micros) {
  const std::vector<v1::JobEvent> events = co_await Try(ListEvents(upstream, job_id));
  const auto failure = std::find_if(events.rbegin(), events.rend(), [](const v1::JobEvent& event) {
    return IsFailure(event.status());
  });
  const bool of_earlier_run =
      failure != events.rbegin() && MicrosOf(events.back().created_at()) <= updated_micros;
  if (failure == events.rend() || of_earlier_run) co_return absl::NotFoundError("no failure");
  co_return *co_await Try(CachedFailure(upstream, job_id, *failure));
}

// The failure event that explains a failed job. Null if there is none.
Task<Shared<v1::JobEvent>> LastFailure(Upstream upstream, const v1::Job& job) {
  const int64_t updated = MicrosOf(job.updated_at());
  absl::StatusOr<Shared<v1::JobEvent>> failure = co_await Cached<v1::JobEvent>(
      upstream, std::string(kContentGroup), absl::StrCat("failure ", job.id(), " ", updated),
      [id = job.id(), updated](Upstream own) {
        return FetchLastFailure(std::move(own), id, updated);
      });
  // A cause that Amp has lost, or cannot read, must not hide the job.
  if (absl::IsNotFound(failure.status()) || absl::IsInternal(failure.status()) ||
      call::HasReason(failure.status(), reason::kNotMaterialized)) {
    co_return Shared<v1::JobEvent>();
  }
  co_return failure;
}

}  // namespace

Task<std::vector<v1::JobEvent>> ListEvents(Upstream upstream, int64_t job_id,
                                           std::function<bool(int64_t event_id)> wanted,
                                           size_t limit) {
  const auto select = [wanted = std::move(wanted), limit](std::vector<v1::JobEvent> events) {
    if (wanted) std::erase_if(events, [&](const auto& event) { return !wanted(event.id()); });
    events.resize(std::min(events.size(), limit));
    events.shrink_to_fit();
    return events;
  };
  // A token that is limited to namespaces may be denied a route that does not exist.
  absl::Status denial;
  if (!Lacks(upstream, Feature::kJobEvents)) {
    auto events = co_await Read<std::vector<v1::JobEvent>>(
        upstream,
        Request("GET", upstream.controller->options().routes.job_events, {{"id", job_id}}),
        [&select](json::Value reply, const std::string&) {
          return select(DecodeEvents(reply["events"].Items()));
        });
    if (absl::IsPermissionDenied(events.status())) {
      denial = events.status();
    } else if (!RouteIsMissing(upstream, Feature::kJobEvents, events.status())) {
      co_return events;
    }
  }
  const v1::Job job = co_await Try(GetJob(upstream, job_id));
  auto events = co_await ListMaterializedEvents(upstream, job);
  if (!events.ok()) co_await Try(denial);
  // With neither route, the first is asked again next time.
  if (absl::IsUnimplemented(events.status())) {
    upstream.controller->ForgetFeature(Feature::kJobEvents);
    co_return upstream.Unsupported(
        "events at the routes job_events and materialized_dataset_events: correct one of them in "
        "the gateway's configuration");
  }
  co_return select(co_await Try(std::move(events)));
}

Task<EventDetail> GetEvent(Upstream upstream, int64_t job_id, int64_t event_id) {
  absl::StatusOr<EventDetail> found = co_await Read<EventDetail>(
      upstream, EventRequest(upstream, job_id, event_id),
      [](json::Value reply, const std::string&) {
        const json::Value detail = reply["detail"];
        return EventDetail{DecodeWithError(reply, DecodeWholeJobError),
                           detail.present() ? detail.Json(controller::ScrubUrls) : ""};
      });
  if (!absl::IsUnimplemented(found.status())) co_return found;
  const std::vector<v1::JobEvent> events =
      co_await Try(ListEvents(upstream, job_id, [event_id](int64_t id) { return id == event_id; }));
  if (!events.empty()) co_return EventDetail{events.front(), ""};
  co_return upstream.Error(absl::StatusCode::kNotFound, reason::kEventNotFound,
                           absl::StrCat("job ", job_id, " has no event ", event_id));
}

Task<std::vector<v1::JobEvent>> WithErrors(Upstream upstream, int64_t job_id,
                                           std::vector<v1::JobEvent> events,
                                           Unreadable unreadable) {
  std::vector<Task<Shared<v1::JobEvent>>> lookups;
  for (const v1::JobEvent& event : events) {
    if (!IsFailure(event.status())) continue;
    lookups.push_back(Tolerating(unreadable, CachedFailure(upstream, job_id, event)));
  }
  const auto failures = co_await Try(async::AllOf(std::move(lookups), kRequestsPerCall));
  auto failure = failures.begin();
  for (v1::JobEvent& event : events) {
    if (!IsFailure(event.status())) continue;
    if (*failure && (*failure)->has_error()) *event.mutable_error() = (*failure)->error();
    ++failure;
  }
  co_return events;
}

Task<v1::Job> WithError(Upstream upstream, v1::Job job) {
  if (!IsFailure(job.status())) co_return job;
  const Shared<v1::JobEvent> failure = co_await Try(LastFailure(std::move(upstream), job));
  if (failure && failure->has_error()) *job.mutable_error() = failure->error();
  co_return job;
}

Task<std::string> GetFailureDetail(Upstream upstream, v1::Job job) {
  const Shared<v1::JobEvent> failure = co_await Try(LastFailure(upstream, job));
  if (!failure || !failure->has_error()) co_return "";
  co_return (co_await Try(GetEvent(upstream, job.id(), failure->id()))).detail_json;
}

Task<v1::Job> GetWholeJob(Upstream upstream, int64_t id) {
  v1::Job job = co_await Try(
      Read<v1::Job>(upstream, Request("GET", "/jobs/{id}", {{"id", id}}), DecodeWholeJob));
  job = co_await Try(NameComposite(upstream, std::move(job)));
  if (!IsFailure(job.status())) co_return job;
  const Shared<v1::JobEvent> failure = co_await Try(LastFailure(upstream, job));
  if (!failure || !failure->has_error()) co_return job;
  *job.mutable_error() = failure->error();
  if (!job.error().shortened()) co_return job;
  // If this fails, the error still says that it is shortened.
  absl::StatusOr<EventDetail> whole = co_await GetEvent(upstream, id, failure->id());
  if (whole.ok()) *job.mutable_error() = std::move(*whole->event.mutable_error());
  co_return job;
}

Task<std::vector<v1::Job>> WithErrors(Upstream upstream, std::vector<v1::Job> jobs) {
  std::vector<Task<v1::Job>> lookups;
  lookups.reserve(jobs.size());
  for (v1::Job& job : jobs) lookups.push_back(WithError(upstream, std::move(job)));
  return async::AllOf(std::move(lookups), kRequestsPerCall);
}

}  // namespace ampgw::amp
