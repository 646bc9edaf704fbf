// Creating, stopping and deleting jobs.
#include <set>

#include "server/amp/deploy.h"
#include "server/amp/jobs.h"
#include "server/controller/errors.h"

namespace ampgw::amp {
namespace {

// Deletes a job if it still has `status`: a redeploy may have revived it since it was listed.
Task<void> DeleteIfStill(Upstream upstream, int64_t id, v1::JobStatus status, bool& begun) {
  const absl::StatusOr<v1::Job> job = co_await GetJob(upstream, id);
  if (!job.ok()) co_return absl::IsNotFound(job.status()) ? absl::OkStatus() : job.status();
  if (job->status() != status) co_return absl::OkStatus();
  const absl::Status deleted = co_await DeleteJob(upstream, id);
  begun = begun || deleted.ok();
  co_return absl::IsFailedPrecondition(deleted) ? absl::OkStatus() : deleted;
}

// Sets `begun` once Amp has accepted a deletion.
Task<void> DeleteInSteps(Upstream upstream, std::vector<v1::JobStatus> statuses, bool& begun) {
  std::set<v1::JobStatus> left(statuses.begin(), statuses.end());
  // Amp's bulk filters are groups of statuses. Which of them takes CANCELLED jobs too is not known,
  // so they are used only while there are none.
  const JobQuery cancelled{.statuses = {v1::JOB_STATUS_CANCELLED}, .limit = 1};
  if ((co_await Try(ListJobsPage(upstream, cancelled))).empty()) {
    const std::vector<std::pair<const char*, std::set<v1::JobStatus>>> filters = {
        {"completed", {v1::JOB_STATUS_COMPLETED}},
        {"stopped", {v1::JOB_STATUS_STOPPED}},
        {"error", {v1::JOB_STATUS_ERROR, v1::JOB_STATUS_FATAL}}};
    for (const auto& [filter, group] : filters) {
      if (!std::includes(left.begin(), left.end(), group.begin(), group.end())) continue;
      co_await Try(Write(upstream, Request("DELETE", "/jobs").Query("status", filter)));
      begun = true;
      for (const v1::JobStatus status : group) left.erase(status);
    }
  }
  if (left.empty()) co_return absl::OkStatus();
  const std::vector<v1::Job> jobs = co_await Try(ListAllJobs(upstream, {left.begin(), left.end()}));
  for (const v1::Job& job : jobs) {
    if (left.contains(job.status()))
      co_await Try(DeleteIfStill(upstream, job.id(), job.status(), begun));
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<int64_t> CreateJob(Upstream upstream, std::string descriptor_json) {
  co_await Try(CheckDescriptor(upstream, descriptor_json));
  const absl::StatusOr<int64_t> id = co_await Write<int64_t>(
      upstream, Request("POST", "/jobs").Body(std::move(descriptor_json)), {},
      [](json::Value reply, const std::string&) { return reply["job_id"].Int64(); });
  if (RouteIsMissing(upstream, Feature::kCreateJob, id.status())) {
    co_return upstream.Unsupported("creating a job from a descriptor; use DeployDataset");
  }
  co_return id;
}

Task<void> StopJob(Upstream upstream, int64_t id) {
  return Write(std::move(upstream), Request("PUT", "/jobs/{id}/stop", {{"id", id}}));
}

Task<void> DeleteJob(Upstream upstream, int64_t id) {
  return Write(std::move(upstream), Request("DELETE", "/jobs/{id}", {{"id", id}}));
}

Task<void> DeleteJobs(Upstream upstream, std::vector<v1::JobStatus> statuses) {
  bool begun = false;
  const absl::Status outcome = co_await DeleteInSteps(upstream, std::move(statuses), begun);
  const bool says_unsent = absl::IsUnavailable(outcome) || absl::IsResourceExhausted(outcome);
  if (begun && says_unsent) co_return controller::OutcomeUnknown(outcome);
  co_return outcome;
}

}  // namespace ampgw::amp
