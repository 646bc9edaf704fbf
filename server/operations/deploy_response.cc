#include "server/operations/deploy_response.h"

#include <algorithm>
#include <vector>

#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/call/proto_time.h"
#include "server/fleet/fan_out.h"
#include "server/operations/deploy_guards.h"
#include "server/operations/jobs.h"
#include "server/watch/resume_token.h"

namespace ampgw::operations {
namespace {

v1::DeployDatasetResponse ResponseFor(const amp::Upstream& upstream, const amp::DatasetRef& pinned,
                                      v1::DeployOutcome outcome, int64_t job_id) {
  v1::DeployDatasetResponse response;
  response.set_outcome(outcome);
  response.mutable_job()->set_controller(upstream.name());
  response.mutable_job()->set_id(job_id);
  response.set_manifest_hash(pinned.revision);
  return response;
}

// The event before the current run, or null if it is the first.
const v1::JobEvent* LastEventBeforeRun(const std::vector<v1::JobEvent>& events) {
  const size_t start = amp::StartOfRun(events);
  return start == 0 ? nullptr : &events[start - 1];
}

// The same for the run that revived `earlier`. By now a retry or another deploy may have followed
// it, or a replica that lags may not have logged it yet.
const v1::JobEvent* LastEventBeforeRevival(const std::vector<v1::JobEvent>& events,
                                           const v1::Job& earlier) {
  const auto run = std::find_if(events.begin(), events.end(), [&earlier](const auto& event) {
    return event.status() == v1::JOB_STATUS_SCHEDULED &&
           call::FromProto(event.created_at()) > call::FromProto(earlier.updated_at());
  });
  return run == events.begin() ? nullptr : &run[-1];
}

// `revived` is the job as it was before this deploy started it again, or null.
Task<v1::Job> AddSyncJob(amp::Upstream upstream, v1::JobRef sync_job, const v1::Job* revived,
                         v1::DeployDatasetResponse& response) {
  *response.mutable_sync_job() = sync_job;
  // A token holds the job's `created_at`, which some releases give wrongly in a dataset's list.
  v1::Job job = co_await Try(amp::GetJob(upstream, sync_job.id()));
  std::vector<v1::JobEvent> events;
  if (response.outcome() != v1::DEPLOY_OUTCOME_CREATED) {
    events = co_await Try(amp::ListEvents(upstream, job.id()));
  }
  response.set_resume_token(
      watch::ResumeTokenBeforeRun(job, revived != nullptr ? LastEventBeforeRevival(events, *revived)
                                                          : LastEventBeforeRun(events)));
  co_return job;
}

// Where a deploy makes several jobs, Amp names their composite.
Task<void> AddComposite(amp::Upstream upstream, v1::Job sync_job,
                        v1::DeployDatasetResponse& response) {
  if (!amp::HasIdempotentDeploys(sync_job)) co_return absl::OkStatus();
  const std::vector<v1::Job> jobs =
      co_await Try(amp::ListAllJobs(upstream, amp::UnsettledStatuses()));
  for (const v1::Job& job : jobs) {
    if (IsComposite(job) && job.dataset() == sync_job.dataset() &&
        job.manifest_hash() == sync_job.manifest_hash()) {
      *response.mutable_job() = amp::RefOf(job);
    }
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<v1::DeployDatasetResponse> DescribeStartedJob(amp::Upstream upstream, amp::DatasetRef pinned,
                                                   amp::SyncOptions options, int64_t job_id,
                                                   std::optional<v1::Job> earlier) {
  const call::Subcall follow_up = fleet::FollowUp(upstream);
  upstream = upstream.With(follow_up.call());
  const auto job = (co_await amp::FindOwnSyncJob(upstream, pinned)).value_or(std::nullopt);
  // The earlier job may have been deleted just before the deploy.
  const bool revived = earlier.has_value() && (!job.has_value() || job->id() == earlier->id());
  v1::DeployDatasetResponse response =
      ResponseFor(upstream, pinned,
                  revived ? v1::DEPLOY_OUTCOME_RESTARTED : v1::DEPLOY_OUTCOME_CREATED, job_id);
  if (!job.has_value()) co_return response;
  // Newer releases accept a deploy that lost a race, and keep the winner's options. Of those, only
  // a numbered end is sure to come back in the descriptor as it was sent.
  if (amp::IsActive(job->status()) && amp::HasIdempotentDeploys(*job) && job->has_end_block() &&
      options.end_block.value_or(job->end_block()) != job->end_block()) {
    co_await Try(RequireSameOptions(upstream, *job, options));
  }
  (co_await AddSyncJob(upstream, amp::RefOf(*job), revived ? &*earlier : nullptr, response))
      .IgnoreError();
  co_return response;
}

Task<v1::DeployDatasetResponse> DescribeRunningJob(amp::Upstream upstream, amp::DatasetRef pinned,
                                                   v1::Job sync_job) {
  const call::Subcall follow_up = fleet::FollowUp(upstream);
  upstream = upstream.With(follow_up.call());
  v1::DeployDatasetResponse response =
      ResponseFor(upstream, pinned, v1::DEPLOY_OUTCOME_ALREADY_RUNNING, sync_job.id());
  const absl::StatusOr<v1::Job> job =
      co_await AddSyncJob(upstream, amp::RefOf(sync_job), nullptr, response);
  if (job.ok()) (co_await AddComposite(upstream, *job, response)).IgnoreError();
  co_return response;
}

}  // namespace ampgw::operations
