// Jobs and their events. Load tests poll these routes, so the replies are written as text.

#include <algorithm>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "sim/deployment.h"
#include "sim/lifecycle.h"
#include "sim/route.h"
#include "sim/text.h"

namespace ampsim {
namespace {

constexpr int64_t kDefaultJobPage = 50;
constexpr int64_t kMaxJobPage = 1000;

const std::map<std::string, std::vector<std::string>> kBulkDeleteFilters = {
    {"terminal", {kCompleted, kStopped, kError, kFatal, kCancelled}},
    {"completed", {kCompleted}},
    {"stopped", {kStopped}},
    {"error", {kError, kFatal}}};

// Starts an element of the array that `json` has open.
void SeparateElement(std::string& json) {
  if (json.back() != '[') json += ',';
}

void AppendJob(std::string& json, const Call& call, const Job& job, const std::string& created_at) {
  absl::StrAppend(&json, R"({"id":)", job.id, R"(,"created_at":")", created_at,
                  R"(","updated_at":")", job.updated_at, R"(","node_id":")", job.node,
                  R"(","status":")", job.status, R"(","descriptor":)", job.descriptor);
  if (call.features().idempotency_key) {
    absl::StrAppend(&json, R"(,"idempotency_key":")", job.key, R"(")");
  }
  json += '}';
}

void AppendEventFields(std::string& json, const JobEvent& event) {
  absl::StrAppend(&json, R"("created_at":")", event.created_at, R"(","node_id":")", event.node,
                  R"(","event_type":")", event.status, R"(")");
}

// A word that is not a status matches nothing.
std::set<std::string> StatusFilter(const Call& call) {
  const std::string filter = absl::AsciiStrToUpper(call.QueryOr("status", "active"));
  if (filter == "ALL") return call.db().jobs.StatusesInUse();
  if (filter == "ACTIVE") return {kScheduled, kRunning, kStopRequested, kStopping};
  return absl::StrSplit(filter, ',');
}

Reply ListJobs(Call& call) {
  const int64_t limit = call.QueryInteger("limit").value_or(kDefaultJobPage);
  const int64_t before =
      call.QueryInteger("last_job_id", 1).value_or(std::numeric_limits<int64_t>::max());
  if (limit == 0) throw ApiError(400, "LIMIT_INVALID", "limit must be greater than 0");
  if (limit > kMaxJobPage) {
    throw ApiError(400, "LIMIT_TOO_LARGE",
                   absl::StrCat("limit ", limit, " exceeds maximum allowed limit of 1000"));
  }
  JobTable& jobs = call.db().jobs;
  std::vector<int64_t> ids = jobs.Newest(StatusFilter(call), before, limit + 1);
  const bool has_more = std::ssize(ids) > limit;
  if (has_more) ids.pop_back();

  std::string json = R"({"jobs":[)";
  for (const int64_t id : ids) {
    const Job& job = *jobs.Find(id);
    SeparateElement(json);
    AppendJob(json, call, job, job.created_at);
  }
  json += ']';
  if (call.features().exact_cursor ? has_more : !ids.empty()) {
    absl::StrAppend(&json, R"(,"next_cursor":)", ids.back());
  }
  return JsonTextReply(std::move(json) + "}");
}

// At first Amp listed a job once for each time that it was scheduled.
Reply ListDatasetJobs(Call& call) {
  const Reference reference = call.PathDataset();
  const Reference by_hash = Pinned(reference, *call.Resolve(reference));
  std::string json = R"({"jobs":[)";
  for (const Job* job : JobsOfDataset(call.db().jobs, by_hash)) {
    for (const JobEvent& event : job->events) {
      if (event.status != kScheduled) continue;
      SeparateElement(json);
      AppendJob(json, call, *job, event.created_at);
      if (call.features().unique_dataset_jobs) break;
    }
  }
  return JsonTextReply(std::move(json) + "]}");
}

Reply GetJob(Call& call) {
  const Job& job = call.PathJob();
  std::string json;
  AppendJob(json, call, job, job.created_at);
  return JsonTextReply(std::move(json));
}

Reply StopJob(Call& call) {
  Job& job = call.PathJob();
  if (job.spec.kind != kCompositeJob) {
    RequestStop(call.world, job);
  } else if (job.IsUnderway()) {
    StopDeployment(call.world, FindDeployment(call.db().jobs, job.spec.dataset));
  }
  return EmptyReply(200);
}

Reply DeleteJob(Call& call) {
  const int64_t id = call.PathId("INVALID_JOB_ID");
  const Job* job = call.db().jobs.Find(id);
  if (job != nullptr && job->IsActive()) {
    throw ApiError(
        409, "JOB_CONFLICT",
        absl::StrCat("job '", id, "' cannot be deleted from current state: ", job->status));
  }
  if (job != nullptr) DeleteJobs(call.world, {id});
  return EmptyReply(204);
}

Reply DeleteJobsByStatus(Call& call) {
  const auto filter = kBulkDeleteFilters.find(absl::AsciiStrToLower(call.QueryOr("status", "")));
  if (filter == kBulkDeleteFilters.end()) {
    throw ApiError(400, "INVALID_QUERY_PARAM",
                   "invalid query parameters: status: expected one of: "
                   "terminal, completed, stopped, error");
  }
  for (const std::string& status : filter->second) {
    DeleteJobs(call.world, call.db().jobs.WithStatus(status));
  }
  return EmptyReply(204);
}

Reply ListEvents(Call& call) {
  const Job& job = call.PathJob();
  std::string json = absl::StrCat(R"({"job_id":)", job.id, R"(,"events":[)");
  for (const JobEvent& event : VisibleEvents(call.world, job)) {
    SeparateElement(json);
    absl::StrAppend(&json, R"({"id":)", event.id, ",");
    AppendEventFields(json, event);
    json += '}';
  }
  return JsonTextReply(std::move(json) + "]}");
}

Reply GetEvent(Call& call) {
  const std::optional<int64_t> id = ParseInteger(call.path.at("event_id"));
  if (!id) throw ApiError(400, "INVALID_JOB_ID", "invalid path: the event ID is not an i64");
  const Job& job = call.PathJob();
  const auto event = std::partition_point(job.events.begin(), job.events.end(),
                                          [&id](const JobEvent& other) { return other.id < *id; });
  if (event == job.events.end() || event->id != *id) {
    throw ApiError(404, "EVENT_NOT_FOUND",
                   absl::StrCat("event '", *id, "' not found for job '", job.id, "'"));
  }
  std::string json = absl::StrCat(R"({"id":)", *id, R"(,"job_id":)", job.id, ",");
  AppendEventFields(json, *event);
  if (!event->detail.empty()) absl::StrAppend(&json, R"(,"detail":)", event->detail);
  return JsonTextReply(std::move(json) + "}");
}

}  // namespace

std::vector<Route> JobRoutes() {
  return {
      {"GET", "/jobs", ListJobs, "LIST_JOBS_ERROR"},
      {"DELETE", "/jobs", DeleteJobsByStatus, "DELETE_JOBS_BY_STATUS_ERROR"},
      {"GET", "/jobs/{id}", GetJob, "GET_JOB_ERROR"},
      {"DELETE", "/jobs/{id}", DeleteJob, "GET_JOB_ERROR"},
      {"PUT", "/jobs/{id}/stop", StopJob, "STOP_JOB_ERROR", nullptr, &Features::job_stop},
      {"GET", "/jobs/{id}/events", ListEvents, "GET_JOB_ERROR", nullptr, &Features::job_events},
      {"GET", "/jobs/{id}/events/{event_id}", GetEvent, "GET_JOB_ERROR", nullptr,
       &Features::job_events},
      {"GET", "/datasets/{namespace}/{name}/versions/{revision}/jobs", ListDatasetJobs,
       "RESOLVE_REVISION_ERROR"},
  };
}

}  // namespace ampsim
