// DeployDataset: safe to repeat, and the same on every release.
#include "server/amp/deploy.h"

#include <algorithm>
#include <optional>

#include "server/amp/datasets.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/workers.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/fleet/fan_out.h"
#include "server/services/deploy_guards.h"
#include "server/services/target.h"
#include "server/watch/resume_token.h"

namespace ampgw::services {
namespace {

bool IsActive(const std::optional<v1::Job>& job) { return job && amp::IsActive(job->status()); }

bool IsStopping(const std::optional<v1::Job>& job) {
  return job.has_value() && (job->status() == v1::JOB_STATUS_STOP_REQUESTED ||
                             job->status() == v1::JOB_STATUS_STOPPING);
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

// Where a deploy makes several jobs, Amp names their composite.
Task<void> FindComposite(Upstream upstream, v1::Job sync_job, v1::DeployDatasetResponse& response) {
  if (!amp::HasIdempotentDeploys(sync_job)) co_return absl::OkStatus();
  const std::vector<v1::Job> jobs =
      co_await Try(amp::ListAllJobs(upstream, amp::UnsettledStatuses()));
  for (const v1::Job& job : jobs) {
    if (job.kind() == "composite" && job.dataset() == sync_job.dataset() &&
        job.manifest_hash() == sync_job.manifest_hash()) {
      *response.mutable_job() = amp::RefOf(job);
    }
  }
  co_return absl::OkStatus();
}

absl::Status OtherOptions(const Upstream& upstream, const v1::Job& job,
                          const v1::DeployDatasetRequest& request) {
  const std::string difference = amp::OptionsDifference(request, job);
  if (difference.empty()) return absl::OkStatus();
  return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kActiveJobConflict,
                        absl::StrCat("job ", job.id(), " already syncs ", job.dataset(),
                                     " with other options (", difference, "): stop it first"));
}

Task<void> FillInRun(Upstream upstream, DatasetRef pinned, std::optional<v1::Job> earlier,
                     const v1::DeployDatasetRequest& request, v1::DeployDatasetResponse& response) {
  const bool just_deployed = response.outcome() != v1::DEPLOY_OUTCOME_ALREADY_RUNNING;
  std::optional<v1::Job> sync_job = earlier;
  if (just_deployed) sync_job = co_await Try(amp::FindOwnSyncJob(upstream, pinned));
  if (!sync_job.has_value()) co_return absl::OkStatus();
  // Newer releases accept a deploy that lost a race, and keep the winner's options. Of those, only
  // a numbered end is sure to come back in the descriptor as it was sent.
  if (just_deployed && IsActive(sync_job) && amp::HasIdempotentDeploys(*sync_job) &&
      sync_job->has_end_block() && request.has_end_block() &&
      sync_job->end_block() != request.end_block()) {
    co_return OtherOptions(upstream, *sync_job, request);
  }
  *response.mutable_sync_job() = amp::RefOf(*sync_job);
  // The earlier job was deleted just before the deploy.
  if (earlier.has_value() && earlier->id() != sync_job->id()) {
    response.set_outcome(v1::DEPLOY_OUTCOME_CREATED);
  }
  // A dataset's list of jobs does not give every release's true `created_at`, which a token holds.
  const v1::Job job = co_await Try(amp::GetJob(upstream, sync_job->id()));
  std::vector<v1::JobEvent> events;
  if (response.outcome() != v1::DEPLOY_OUTCOME_CREATED) {
    events = co_await Try(amp::ListEvents(upstream, job.id()));
  }
  const bool revived = response.outcome() == v1::DEPLOY_OUTCOME_RESTARTED;
  response.set_resume_token(watch::ResumeTokenBeforeRun(
      job, revived ? LastEventBeforeRevival(events, *earlier) : LastEventBeforeRun(events)));
  if (!just_deployed) co_await Try(FindComposite(upstream, job, response));
  co_return absl::OkStatus();
}

// Amp has accepted the deploy, so no read from here on may fail the call or outlast its deadline.
Task<v1::DeployDatasetResponse> Respond(DatasetTarget target,
                                        const v1::DeployDatasetRequest& request,
                                        v1::DeployOutcome outcome, int64_t job_id,
                                        std::optional<v1::Job> earlier) {
  const Upstream& upstream = target.upstream;
  v1::DeployDatasetResponse response;
  response.set_outcome(outcome);
  response.mutable_job()->set_controller(upstream.name());
  response.mutable_job()->set_id(job_id);
  response.set_manifest_hash(target.dataset.revision);
  const call::Subcall bounded = fleet::FollowUp(upstream);
  const absl::Status filled = co_await FillInRun(upstream.With(bounded.call()), target.dataset,
                                                 std::move(earlier), request, response);
  if (call::HasReason(filled, reason::kActiveJobConflict)) co_return filled;
  co_return response;
}

Task<v1::DeployDatasetResponse> AlreadyRunning(DatasetTarget target, v1::Job job,
                                               const v1::DeployDatasetRequest& request) {
  co_await Try(OtherOptions(target.upstream, job, request));
  if (request.take_over()) co_await Try(RequireOwnTables(target.upstream, target.dataset));
  co_return co_await Respond(std::move(target), request, v1::DEPLOY_OUTCOME_ALREADY_RUNNING,
                             job.id(), job);
}

Task<v1::DeployDatasetResponse> DeployDataset(Gateway& gateway, Call call,
                                              const v1::DeployDatasetRequest& request) {
  const auto [upstream, named] =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kRequired));
  const v1::Dataset dataset = *co_await Try(amp::Resolve(upstream, named));
  const DatasetTarget target{upstream, amp::PinnedRef(dataset)};
  co_await Try(amp::CheckDeployOptions(request, dataset));
  const std::string body = co_await Try(amp::DeployBody(upstream, dataset, request));

  const std::optional<v1::Job> earlier =
      co_await Try(amp::FindOwnSyncJob(upstream, target.dataset));
  if (IsActive(earlier)) co_return co_await AlreadyRunning(target, *earlier, request);
  if (IsStopping(earlier) && !request.force()) {
    co_return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kJobStopping,
        absl::StrCat("job ", earlier->id(), " is still ", earlier->status_text(),
                     ", and a deploy now can end its worker: wait for STOPPED, or set force"));
  }
  if (!request.force()) co_await Try(RequireDependencies(upstream, dataset));
  if (!request.take_over()) co_await Try(RequireManifestUnused(upstream, target.dataset));

  const absl::StatusOr<int64_t> job_id = co_await amp::Deploy(upstream, target.dataset, body);
  if (job_id.ok()) {
    const auto outcome = earlier ? v1::DEPLOY_OUTCOME_RESTARTED : v1::DEPLOY_OUTCOME_CREATED;
    co_return co_await Respond(target, request, outcome, *job_id, earlier);
  }
  // Someone else was quicker. Older releases say so even when the options are equal.
  if (call::HasReason(job_id.status(), reason::kActiveJobConflict)) {
    const std::optional<v1::Job> rival =
        co_await Try(amp::FindOwnSyncJob(upstream, target.dataset));
    if (rival.has_value()) co_return co_await AlreadyRunning(target, *rival, request);
  }
  co_return co_await amp::ExplainSchedulingFailure(upstream, request.worker_id(), job_id.status());
}

}  // namespace

std::vector<Method> DeployMethods() { return {Rpc(Role::kOperator, DeployDataset)}; }

}  // namespace ampgw::services
