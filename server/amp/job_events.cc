// A job's events, and the errors that they hold.
#include <algorithm>

#include "server/amp/job_decoding.h"
#include "server/amp/jobs.h"
#include "server/async/when_all.h"
#include "server/call/proto_time.h"
#include "server/controller/scrub.h"

namespace ampgw::amp {
namespace {

int64_t MicrosOf(const google::protobuf::Timestamp& time) {
  return absl::ToUnixMicros(call::FromProto(time));
}

Request EventRequest(int64_t job_id, int64_t event_id) {
  return {"GET", "/jobs/{id}/events/{event_id}", {{"id", job_id}, {"event_id", event_id}}};
}

v1::JobEvent DecodeWithError(json::Value reply, v1::JobError (*decode_error)(json::Value)) {
  v1::JobEvent event = DecodeEvent(reply);
  if (IsFailure(event.status()) && reply["detail"].present()) {
    *event.mutable_error() = decode_error(reply["detail"]);
  }
  return event;
}

Task<v1::JobEvent> FetchFailure(const Upstream& upstream, int64_t job_id, int64_t event_id) {
  return Read<v1::JobEvent>(
      upstream, EventRequest(job_id, event_id),
      [](json::Value reply, const std::string&) { return DecodeWithError(reply, DecodeJobError); });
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
  if (absl::IsNotFound(failure.status()) || absl::IsInternal(failure.status())) {
    co_return Shared<v1::JobEvent>();
  }
  co_return failure;
}

}  // namespace

Task<std::vector<v1::JobEvent>> ListEvents(Upstream upstream, int64_t job_id,
                                           std::function<bool(int64_t event_id)> wanted,
                                           size_t limit) {
  return Read<std::vector<v1::JobEvent>>(
      upstream, Request("GET", "/jobs/{id}/events", {{"id", job_id}}),
      [wanted = std::move(wanted), limit](json::Value reply, const std::string&) {
        std::vector<v1::JobEvent> events;
        for (const json::Value event : reply["events"].Items()) {
          events.push_back(DecodeEvent(event));
          if (events.size() > 1 && events.back().id() <= events[events.size() - 2].id()) {
            event["id"].Fail("an id above the previous one");
          }
        }
        if (wanted) std::erase_if(events, [&](const auto& event) { return !wanted(event.id()); });
        events.resize(std::min(events.size(), limit));
        events.shrink_to_fit();
        return events;
      });
}

Task<EventDetail> GetEvent(Upstream upstream, int64_t job_id, int64_t event_id) {
  return Read<EventDetail>(
      upstream, EventRequest(job_id, event_id), [](json::Value reply, const std::string&) {
        const json::Value detail = reply["detail"];
        return EventDetail{DecodeWithError(reply, DecodeWholeJobError),
                           detail.present() ? detail.Json(controller::ScrubUrls) : ""};
      });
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

Task<v1::Job> GetWholeJob(Upstream upstream, int64_t id) {
  v1::Job job = co_await Try(
      Read<v1::Job>(upstream, Request("GET", "/jobs/{id}", {{"id", id}}), DecodeWholeJob));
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
