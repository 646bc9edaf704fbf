#include "server/operations/restart.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/deploy_request.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/workers.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/diagnosis/commands.h"
#include "server/fleet/fan_out.h"
#include "server/operations/deploy.h"
#include "server/operations/deploy_guards.h"
#include "server/operations/rights.h"

namespace ampgw::operations {
namespace {

constexpr absl::Duration kLongestWaitForStop = absl::Seconds(30);
constexpr absl::Duration kStopPollInterval = absl::Milliseconds(200);

Task<v1::Job> SyncJobFor(amp::Upstream upstream, int64_t id) {
  const v1::Job job = co_await Try(amp::GetJob(upstream, id));
  if (amp::IsSyncJob(job)) co_return job;
  std::optional<v1::Job> part;
  if (amp::IsComposite(job)) {
    part = co_await Try(amp::FindOwnSyncJob(upstream, co_await Try(amp::PinnedRefOf(job))));
  }
  if (part.has_value()) co_return *part;
  co_return call::InvalidRequest(absl::StrCat("job ", id, " is of kind ", call::Quoted(job.kind()),
                                              ": only a job that fills tables can be restarted"));
}

// The selector to deploy with.
Task<std::string> ChooseWorker(amp::Upstream upstream, v1::Job job, std::string selector) {
  const auto workers = co_await amp::ListWorkers(upstream);
  // A token that is limited to namespaces sees no workers.
  if (absl::IsPermissionDenied(workers.status())) co_return selector;
  bool any = false;
  for (const v1::Worker& worker : co_await Try(workers)) {
    if (!worker.live() || !amp::SelectorFits(selector, worker.node_id())) continue;
    if (selector.empty() && worker.node_id() == job.node_id()) co_return job.node_id();
    any = true;
  }
  if (any) co_return selector;
  co_return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kNoLiveWorker,
      absl::StrCat("no live worker", selector.empty() ? "" : " matches " + call::Quoted(selector),
                   ": start one, and try again"));
}

// Whether no worker will finish the stop: it is dead, or has started anew since the stop.
Task<bool> IsAbandoned(amp::Upstream upstream, v1::Job job) {
  const auto worker = co_await amp::GetWorker(upstream, job.node_id());
  if (absl::IsPermissionDenied(worker.status())) co_return false;
  if (absl::IsNotFound(worker.status()) || !(co_await Try(worker)).live()) co_return true;
  // A worker that has been up since the job last changed can still be stopping it.
  if (job.status() != v1::JOB_STATUS_STOPPING) co_return false;
  absl::Time stopped_at = absl::InfiniteFuture();
  for (const v1::JobEvent& event : co_await Try(amp::ListEvents(upstream, job.id()))) {
    if (event.status() == v1::JOB_STATUS_STOP_REQUESTED)
      stopped_at = call::FromProto(event.created_at());
  }
  co_return stopped_at < call::FromProto(worker->registered_at());
}

// Gives the job once it is safe to deploy.
Task<v1::Job> StopAndWait(amp::Upstream upstream, v1::Job job, bool force) {
  if (amp::IsActive(job.status())) co_await Try(amp::StopDeployment(upstream, job));
  const absl::Time give_up_at = upstream.scheduler().Now() + kLongestWaitForStop;
  for (const v1::Job before = job;;) {
    job = co_await Try(amp::GetJob(upstream, job.id()));
    // A replica of Amp may not show the stop yet.
    const bool unchanged =
        call::FromProto(job.updated_at()) == call::FromProto(before.updated_at());
    if (!amp::IsStopping(job) && !(amp::IsActive(job.status()) && unchanged)) co_return job;
    if (amp::IsStopping(job) && co_await Try(IsAbandoned(upstream, job))) co_return job;
    if (upstream.scheduler().Now() >= give_up_at) break;
    co_await Try(
        async::Sleep(upstream.scheduler(), upstream.controller->retired(), kStopPollInterval));
  }
  if (force && amp::IsStopping(job)) co_return job;
  co_return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kJobStopping,
      absl::StrCat("job ", job.id(), " was asked to stop and is still ", job.status_text(),
                   ", and a deploy now can end its worker: restart it again later, or set force"));
}

// What Deploy would refuse only after the job has been stopped.
Task<void> RequireDeployable(amp::Upstream upstream, v1::Job job, amp::DatasetRef pinned,
                             DeployOptions options) {
  const v1::Dataset dataset = *co_await Try(amp::Resolve(upstream, pinned));
  co_await Try(RequireDeployRights(upstream, pinned));
  co_await Try(amp::CheckDeployOptions(options.sync, dataset));
  co_await Try(amp::RehearseDeploy(upstream, dataset, options.sync));
  co_await Try(RequireSafeBackoff(upstream, job, options.sync));
  if (!options.force) co_await Try(RequireAbleToSync(upstream, dataset));
  co_return co_await RequireManifestUnused(upstream, pinned);
}

}  // namespace

Task<v1::RestartJobResponse> Restart(DeployLocks& locks, amp::Upstream upstream, int64_t job_id,
                                     RestartOptions options) {
  v1::Job job = co_await Try(SyncJobFor(upstream, job_id));
  const amp::DatasetRef pinned = co_await Try(amp::PinnedRefOf(job));
  v1::RestartJobResponse response;
  *response.mutable_job() = amp::RefOf(job);
  response.set_dataset(pinned.ToString());
  response.set_previous_node_id(job.node_id());
  response.set_node_id(job.node_id());
  const auto has_nothing_left = [&] {
    return job.status() == v1::JOB_STATUS_COMPLETED && job.has_end_block() && !options.clear_end;
  };
  response.set_completed(has_nothing_left());
  if (response.completed()) co_return response;

  if (job.shortened() || job.descriptor_json().empty()) {
    co_return call::InvalidRequest(
        absl::StrCat("the options of job ", job.id(), " cannot be read: stop it, and deploy it"));
  }
  DeployOptions deploy{amp::OptionsOf(job), options.force};
  if (auto& retry = deploy.sync.retry; retry && retry->strategy() == v1::RETRY_MODE_NONE)
    retry->clear_backoff();
  if (options.clear_end) deploy.sync.end_block = deploy.sync.behind_head = std::nullopt;
  deploy.sync.worker_id = co_await Try(ChooseWorker(upstream, job, options.worker_id));
  absl::Status deployable = co_await RequireDeployable(upstream, job, pinned, deploy);
  if (absl::IsUnimplemented(deployable) && deploy.sync.worker_id != options.worker_id) {
    // Staying on its worker is only a preference, which an Amp may not take.
    deploy.sync.worker_id.clear();
    deployable = co_await RequireDeployable(upstream, job, pinned, deploy);
  }
  co_await Try(deployable);

  // A caller that leaves now must not leave the job stopped.
  const amp::Upstream detached = upstream.With(upstream.call.Detached());
  job = co_await Try(StopAndWait(detached, job, options.force));
  response.set_completed(has_nothing_left());
  if (response.completed()) co_return response;
  deploy.force = true;
  if (!deploy.sync.worker_id.empty()) {
    deploy.sync.worker_id =
        (co_await ChooseWorker(detached, job, options.worker_id)).value_or(options.worker_id);
  }
  const auto deployed = co_await Deploy(locks, detached, pinned, deploy);
  if (!deployed.ok()) {
    co_return call::Error(
        deployed.status().code(), call::InfoOf(deployed.status()),
        absl::StrCat("job ", job.id(), " may be left stopped: ", deployed.status().message(),
                     ". To go on: ", diagnosis::JobCommand("restart", job)));
  }
  response.set_resume_token(deployed->resume_token());
  *response.mutable_warnings() = deployed->warnings();
  const call::Subcall follow_up = fleet::FollowUp(upstream);
  response.set_node_id((co_await amp::GetJob(upstream.With(follow_up.call()), job.id()))
                           .value_or(v1::Job())
                           .node_id());
  co_return response;
}

}  // namespace ampgw::operations
