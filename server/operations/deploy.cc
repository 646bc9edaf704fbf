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

Task<v1::DeployDatasetResponse> Deploy(DeployLocks& locks, amp::Upstream upstream,
                                       amp::DatasetRef named, DeployOptions options) {
  const v1::Dataset dataset = *co_await Try(amp::Resolve(upstream, named));
  const amp::DatasetRef pinned = amp::PinnedRef(dataset);
  co_await Try(RequireDeployRights(upstream, pinned));
  co_await Try(amp::CheckDeployOptions(options.sync, dataset));
  const amp::DeployRequest request =
      co_await Try(amp::PrepareDeploy(upstream, dataset, options.sync));

  std::optional<v1::Job> job = co_await Try(amp::FindOwnSyncJob(upstream, pinned));
  if (!job.has_value() || !amp::IsActive(job->status())) {
    if (!options.force && job.has_value()) co_await Try(RequireNotStopping(upstream, *job));
    if (job.has_value()) co_await Try(RequireSafeBackoff(upstream, *job, options.sync));
    if (!options.force) co_await Try(RequireAbleToSync(upstream, dataset));

    auto warnings = co_await Try(FindDeployWarnings(upstream, dataset, options.sync, nullptr));
    DeployLocks::Lock lock = co_await Try(locks.Acquire(upstream, pinned.revision));
    // The check of rights may have listed the jobs already, but not under the lock.
    if (!options.take_over) co_await Try(RequireManifestUnused(upstream, pinned));
    const absl::StatusOr<int64_t> id = co_await amp::Deploy(upstream, request, job);
    lock.reset();

    if (id.ok()) {
      auto response = co_await Try(DescribeStartedJob(upstream, pinned, options.sync, *id, job));
      AddDeployWarnings(std::move(warnings), response);
      co_return response;
    }
    if (!call::HasReason(id.status(), reason::kActiveJobConflict)) {
      co_return co_await amp::ExplainSchedulingFailure(upstream, options.sync.worker_id,
                                                       id.status());
    }
    // Someone else was quicker. Older releases say so even when the options are equal.
    job = co_await Try(amp::FindOwnSyncJob(upstream, pinned));
    if (!job.has_value()) co_return id.status();
  }

  co_await Try(RequireSameOptions(upstream, *job, options.sync));
  if (options.take_over) co_await Try(RequireOwnTables(upstream, pinned));
  auto response = co_await Try(DescribeRunningJob(upstream, pinned, *job));
  AddDeployWarnings(co_await Try(FindDeployWarnings(upstream, dataset, options.sync, &*job)),
                    response);
  co_return response;
}

}  // namespace ampgw::operations
