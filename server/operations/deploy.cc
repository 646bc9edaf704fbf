#include "server/operations/deploy.h"

#include <optional>

#include "server/amp/datasets.h"
#include "server/amp/deploy_request.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/workers.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/operations/deploy_guards.h"
#include "server/operations/deploy_response.h"
#include "server/operations/deploy_warnings.h"
#include "server/operations/rights.h"

namespace ampgw::operations {

namespace {

Task<v1::DeployDatasetResponse> LeaveRunning(Operation& operation, amp::Upstream upstream,
                                             amp::DeployRequest request, v1::Job job) {
  co_await Try(RequireSameOptions(upstream, job, request.options));
  auto response = co_await Try(DescribeRunningJob(upstream, amp::PinnedRef(request.dataset), job));
  AddDeployWarnings(
      co_await Try(FindDeployWarnings(operation, upstream, request.dataset, request.options, &job)),
      response);
  co_return response;
}

}  // namespace

Task<Lock> CheckDeploy(Operation& operation, amp::Upstream upstream, v1::Dataset dataset,
                       DeployOptions options, std::optional<v1::Job> earlier) {
  if (earlier) co_await Try(RequireSafeBackoff(upstream, *earlier, options.sync));
  Task<Lock> checks = options.force ? operation.BeginAddition(upstream)
                                    : RequireAbleToSync(operation, upstream, dataset);
  Lock addition = co_await Try(std::move(checks));
  if (!options.take_over)
    co_await Try(RequireManifestUnused(operation, upstream, amp::PinnedRef(dataset)));
  co_return addition;
}

Task<v1::DeployDatasetResponse> SendDeploy(Operation& operation, amp::Upstream upstream,
                                           amp::DeployRequest request,
                                           std::optional<v1::Job> earlier) {
  const amp::DatasetRef pinned = amp::PinnedRef(request.dataset);
  const amp::SyncOptions& sync = request.options;
  auto warnings =
      co_await Try(FindDeployWarnings(operation, upstream, request.dataset, sync, nullptr));
  const absl::StatusOr<int64_t> id = co_await amp::Deploy(upstream, request, earlier);
  if (id.ok()) {
    auto response = co_await Try(DescribeStartedJob(upstream, pinned, sync, *id, earlier));
    AddDeployWarnings(std::move(warnings), response);
    co_return response;
  }
  if (!call::HasReason(id.status(), reason::kActiveJobConflict)) {
    co_return co_await amp::ExplainSchedulingFailure(upstream, sync.worker_id, id.status());
  }
  // Someone else was quicker. Older releases say so even when the options are equal.
  const std::optional<v1::Job> job = co_await Try(amp::FindOwnSyncJob(upstream, pinned));
  if (!job.has_value()) co_return id.status();
  co_return co_await LeaveRunning(operation, upstream, request, *job);
}

Task<v1::DeployDatasetResponse> Deploy(Operation& operation, amp::Upstream upstream,
                                       amp::DatasetRef named, DeployOptions options) {
  const v1::Dataset dataset = *co_await Try(amp::Resolve(upstream, named));
  const amp::DatasetRef pinned = amp::PinnedRef(dataset);
  co_await Try(RequireDeployRights(operation, upstream, pinned));
  co_await Try(amp::CheckDeployOptions(options.sync, dataset));
  const amp::DeployRequest request =
      co_await Try(amp::PrepareDeploy(upstream, dataset, options.sync));

  const Lock manifest = co_await Try(operation.LockManifest(upstream, pinned.revision));
  const std::optional<v1::Job> job = co_await Try(amp::FindOwnSyncJob(upstream, pinned));
  if (job.has_value() && amp::IsActive(job->status())) {
    if (options.take_over) co_await Try(RequireOwnTables(upstream, pinned));
    co_return co_await LeaveRunning(operation, upstream, request, *job);
  }
  if (!options.force && job.has_value()) co_await Try(RequireNotStopping(upstream, *job));
  const Lock addition = co_await Try(CheckDeploy(operation, upstream, dataset, options, job));
  co_return co_await SendDeploy(operation, upstream, request, job);
}

}  // namespace ampgw::operations
