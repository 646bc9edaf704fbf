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
#include "server/diagnosis/actions.h"
#include "server/fleet/fan_out.h"
#include "server/operations/deploy.h"
#include "server/operations/deploy_guards.h"
#include "server/operations/rights.h"
#include "server/operations/stop.h"

namespace ampgw::operations {
namespace {

constexpr absl::Duration kLongestWaitForStop = absl::Seconds(30);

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

absl::Status CheckUnchanged(const amp::Upstream& upstream, const v1::Job& job,
                            const RestartOptions& options) {
  const absl::Time updated_at = call::FromProto(job.updated_at());
  if (options.if_updated_at.value_or(updated_at) == updated_at) return absl::OkStatus();
  return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kJobChanged,
      absl::StrCat("job ", job.id(), " has changed, and is now ", job.status_text()));
}

Task<bool> HasAllTables(Operation& operation, amp::Upstream upstream, amp::DatasetRef pinned) {
  const auto dataset = co_await Try(amp::ResolveForJob(upstream, pinned));
  const auto found =
      co_await Try(operation.loader().FindDeployments(upstream, std::vector{pinned}));
  co_return std::ssize(found.front().revisions) >= dataset->tables_size();
}

// Gives the job once it is safe to deploy.
Task<v1::Job> StopAndWait(amp::Upstream upstream, v1::Job job, bool force) {
  if (amp::IsActive(job.status())) co_await Try(amp::StopDeployment(upstream, job));
  const absl::StatusOr<v1::Job> stopped =
      co_await AwaitStop(upstream, job, upstream.scheduler().Now() + kLongestWaitForStop);
  if (!call::HasReason(stopped.status(), reason::kJobStopping)) co_return stopped;
  if (force) co_return co_await amp::GetJob(upstream, job.id());
  co_return call::Error(
      stopped.status().code(), call::InfoOf(stopped.status()),
      absl::StrCat(stopped.status().message(),
                   ", and a deploy now can end its worker: restart it again later, or set force"));
}

// `asked` is the worker that the caller named. Staying on the job's own is only a preference, which
// an Amp may not take.
Task<amp::DeployRequest> Rehearse(amp::Upstream upstream, v1::Dataset dataset, v1::Job job,
                                  amp::SyncOptions sync, std::string asked) {
  sync.worker_id = co_await Try(ChooseWorker(upstream, job, asked));
  co_await Try(amp::CheckDeployOptions(sync, dataset));
  const auto request = co_await amp::RehearseDeploy(upstream, dataset, sync);
  if (!absl::IsUnimplemented(request.status()) || sync.worker_id == asked) co_return request;
  sync.worker_id = asked;
  co_return co_await amp::RehearseDeploy(upstream, dataset, sync);
}

}  // namespace

Task<v1::RestartJobResponse> Restart(Operation& operation, amp::Upstream upstream, int64_t job_id,
                                     RestartOptions options) {
  v1::Job job = co_await Try(SyncJobFor(upstream, job_id));
  const amp::DatasetRef pinned = co_await Try(amp::PinnedRefOf(job));
  v1::RestartJobResponse response;
  *response.mutable_job() = amp::RefOf(job);
  response.set_dataset(pinned.ToString());
  response.set_previous_node_id(job.node_id());
  response.set_node_id(job.node_id());
  const auto has_nothing_left = [&] {
    return job.status() == v1::JOB_STATUS_COMPLETED && job.has_end_block() && !options.clear_end &&
           (!options.sync || options.sync->end_block == job.end_block());
  };
  const bool was_complete = has_nothing_left();
  if (was_complete) response.set_completed(co_await Try(HasAllTables(operation, upstream, pinned)));
  if (response.completed()) co_return response;
  if (!options.sync && (job.shortened() || job.descriptor_json().empty())) {
    co_return call::InvalidRequest(
        absl::StrCat("the options of job ", job.id(), " cannot be read: stop it, and deploy it"));
  }
  amp::SyncOptions sync = options.sync.value_or(amp::OptionsOf(job));
  if (options.clear_end) sync.end_block = sync.behind_head = std::nullopt;

  // All that could refuse the deploy comes before the stop.
  const v1::Dataset dataset = *co_await Try(amp::Resolve(upstream, pinned));
  co_await Try(RequireDeployRights(operation, upstream, pinned));
  const Lock manifest = co_await Try(operation.LockManifest(upstream, pinned.revision));
  job = co_await Try(amp::GetJob(upstream, job.id()));
  co_await Try(CheckUnchanged(upstream, job, options));
  if (options.unattended) co_await Try(RequireRoomInBackoff(upstream, job, sync));
  amp::DeployRequest request =
      co_await Try(Rehearse(upstream, dataset, job, sync, options.worker_id));
  co_await Try(CheckDeploy(operation, upstream, dataset, {sync, options.force}, job));
  // Those checks can take seconds.
  if (options.if_updated_at) {
    co_await Try(CheckUnchanged(upstream, co_await Try(amp::ReadJob(upstream, job.id())), options));
  }

  // A caller that leaves now must not leave the job stopped.
  const amp::Upstream detached = upstream.With(upstream.call.Detached());
  job = co_await Try(StopAndWait(detached, job, options.force));
  response.set_completed(!was_complete && has_nothing_left());
  if (response.completed()) co_return response;

  // Its worker may have ended meanwhile.
  if (const auto worker = co_await ChooseWorker(detached, job, options.worker_id);
      worker.ok() && *worker != request.options.worker_id && !request.options.worker_id.empty()) {
    request =
        (co_await Rehearse(detached, dataset, job, sync, options.worker_id)).value_or(request);
  }
  const auto deployed = co_await SendDeploy(operation, detached, request, job);
  if (!deployed.ok()) {
    call::ErrorInfo info = call::InfoOf(deployed.status());
    info.stopped_at = absl::FormatTime(absl::RFC3339_full, call::FromProto(job.updated_at()),
                                       absl::UTCTimeZone());
    co_return call::Error(
        deployed.status().code(), info,
        absl::StrCat("job ", job.id(), " may be left stopped: ", deployed.status().message(),
                     ". To go on: ", advice::CommandFor(diagnosis::Restart(job))));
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
