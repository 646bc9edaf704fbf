// Creating, stopping and deleting jobs.
#include <algorithm>
#include <set>

#include "server/amp/composites.h"
#include "server/amp/descriptor.h"
#include "server/amp/jobs.h"
#include "server/amp/materialized.h"
#include "server/amp/rules/sync_options.h"
#include "server/amp/size_limits.h"
#include "server/async/when_all.h"
#include "server/controller/errors.h"

namespace ampgw::amp {
namespace {

// Whether Amp starts the job again by itself after each run, until someone stops it. The `gc` that
// a deploy makes names its dataset; one from CreateJob that names a location runs once.
bool Recurs(const v1::Job& job) {
  if (job.status() == v1::JOB_STATUS_STOPPED || job.status() == v1::JOB_STATUS_CANCELLED) {
    return false;
  }
  const absl::StatusOr<json::Document> descriptor = json::Document::Parse(job.descriptor_json());
  if (descriptor.ok() && descriptor->root()["trigger"].present()) {
    return descriptor->root()["trigger"]["type"].StringOrEmpty() != "one_shot";
  }
  return job.kind() == "gc" && !job.dataset().empty();
}

// What the deletes of one call have done so far.
struct Deletes {
  bool any_accepted = false;
  // The OUTCOME_UNKNOWN of the first whose reply was lost.
  absl::Status lost;
};

// Deletes a job if it still has `status`: a redeploy may have revived it since it was listed.
Task<void> DeleteIfStill(Upstream upstream, int64_t id, v1::JobStatus status, Deletes& deletes) {
  const absl::StatusOr<v1::Job> job = co_await GetJob(upstream, id);
  if (!job.ok()) co_return absl::IsNotFound(job.status()) ? absl::OkStatus() : job.status();
  if (job->status() != status || Recurs(*job)) co_return absl::OkStatus();
  const absl::Status deleted = co_await DeleteJob(upstream, id);
  deletes.any_accepted |= deleted.ok();
  if (absl::IsUnknown(deleted)) deletes.lost.Update(deleted);
  co_return absl::IsFailedPrecondition(deleted) ? absl::OkStatus() : deleted;
}

Task<void> DeleteInSteps(Upstream upstream, std::vector<v1::JobStatus> statuses,
                         const call::View& view, Deletes& deletes) {
  std::set<v1::JobStatus> left(statuses.begin(), statuses.end());
  std::vector<v1::Job> jobs = co_await Try(ListAllJobs(upstream, {}));
  // Amp's bulk filters are groups of statuses. They take a recurring job too, even one that was
  // running a moment ago, and which of them takes CANCELLED jobs is not known.
  const auto at_risk = [](const v1::Job& job) {
    return job.status() == v1::JOB_STATUS_CANCELLED || Recurs(job);
  };
  if (view.whole() && std::none_of(jobs.begin(), jobs.end(), at_risk)) {
    const std::vector<std::pair<const char*, std::set<v1::JobStatus>>> filters = {
        {"completed", {v1::JOB_STATUS_COMPLETED}},
        {"stopped", {v1::JOB_STATUS_STOPPED}},
        {"error", {v1::JOB_STATUS_ERROR, v1::JOB_STATUS_FATAL}}};
    for (const auto& [filter, group] : filters) {
      if (!std::includes(left.begin(), left.end(), group.begin(), group.end())) continue;
      co_await Try(Write(upstream, Request("DELETE", "/jobs").Query("status", filter)));
      deletes.any_accepted = true;
      for (const v1::JobStatus status : group) left.erase(status);
    }
  }
  if (!view.whole()) co_await Try(NameComposites(upstream, jobs));
  std::vector<Task<void>> deletions;
  for (const v1::Job& job : jobs) {
    if (!left.contains(job.status()) || Recurs(job) || !view.Shows(job.dataset())) continue;
    deletions.push_back(DeleteIfStill(upstream, job.id(), job.status(), deletes));
  }
  const std::vector<absl::Status> outcomes =
      co_await Try(async::WhenAll(std::move(deletions), kRequestsPerCall));
  for (const absl::Status& outcome : outcomes) co_await Try(outcome);
  co_return absl::OkStatus();
}

}  // namespace

Task<int64_t> CreateJob(Upstream upstream, std::string descriptor_json) {
  co_await Try(CheckDescriptor(upstream, descriptor_json));
  // A list of jobs has it in `{"jobs": [{"descriptor": ...}]}`.
  co_await Try(ParseStoredDocument(upstream, "descriptor_json", descriptor_json, 3));
  const absl::StatusOr<int64_t> id = co_await Write<int64_t>(
      upstream, Request("POST", "/jobs").Body(std::move(descriptor_json)), {},
      [](json::Value reply, const std::string&) { return reply["job_id"].Int64(); });
  if (RouteIsMissing(upstream, Feature::kCreateJob, id.status())) {
    co_return upstream.Unsupported("creating a job from a descriptor; use DeployDataset");
  }
  co_return id;
}

Task<void> StopJob(Upstream upstream, int64_t id) {
  const Request request("PUT", upstream.controller->options().routes.job_stop, {{"id", id}});
  const absl::Status outcome = co_await Write(upstream, request);
  if (!RouteIsMissing(upstream, Feature::kJobStop, outcome)) co_return outcome;
  const v1::Job job = co_await Try(GetJob(upstream, id));
  // As that route would answer.
  if (!IsMeantToRun(job)) co_return absl::OkStatus();
  const bool stopped = co_await Try(StopMaterialized(upstream, job));
  co_return stopped ? absl::OkStatus()
                    : upstream.Unsupported("stopping a job that no running deployment leads to");
}

Task<void> StopDeployment(Upstream upstream, v1::Job sync_job) {
  if (HasIdempotentDeploys(sync_job)) {
    const absl::StatusOr<bool> stopped = co_await StopMaterialized(upstream, sync_job);
    if (!absl::IsUnimplemented(stopped.status())) co_await Try(stopped.status());
    if (stopped.value_or(false)) co_return absl::OkStatus();
  }
  co_return co_await StopJob(upstream, sync_job.id());
}

Task<void> DeleteJob(Upstream upstream, int64_t id) {
  return Write(std::move(upstream), Request("DELETE", "/jobs/{id}", {{"id", id}}));
}

Task<void> DeleteJobs(Upstream upstream, std::vector<v1::JobStatus> statuses, call::View view) {
  Deletes deletes;
  const absl::Status outcome = co_await DeleteInSteps(upstream, std::move(statuses), view, deletes);
  co_await Try(deletes.lost);
  co_return deletes.any_accepted ? controller::AfterEarlierWrite(outcome) : outcome;
}

}  // namespace ampgw::amp
