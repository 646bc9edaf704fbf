#include "server/operations/deploy_guards.h"

#include "server/amp/datasets.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/async/wait.h"
#include "server/call/reasons.h"
#include "server/fleet/fan_out.h"

namespace ampgw::operations {
namespace {

// A worker claims a job's tables within a second of its deploy.
constexpr absl::Duration kLongestWaitForTables = absl::Seconds(10);
constexpr absl::Duration kTablesPollInterval = absl::Milliseconds(200);

// Gives why the dependency cannot be read, or nothing if it can.
Task<std::string> AwaitTables(amp::Upstream upstream, amp::DatasetRef name, absl::Time give_up_at) {
  const auto dependency = co_await amp::Resolve(upstream, name);
  if (absl::IsNotFound(dependency.status())) co_return "is no longer registered";
  const v1::Dataset dataset = *co_await Try(dependency);
  // These have nothing to sync: a static dataset's files are its tables.
  if (dataset.kind() == amp::kStaticKind || dataset.tables().empty()) co_return "";
  for (;;) {
    const amp::Deployment deployment =
        co_await Try(amp::FindDeployment(upstream, amp::PinnedRef(dataset)));
    // A worker claims the tables one by one.
    if (std::ssize(deployment.revisions) >= dataset.tables_size()) co_return "";
    const bool starting = deployment.job() != nullptr && amp::IsActive(deployment.job()->status());
    if (!starting || upstream.scheduler().Now() >= give_up_at) {
      if (!deployment.revisions.empty()) co_return "";
      co_return starting ? "has a job that has not made its tables yet: try again shortly"
                         : "has no tables yet: deploy it first";
    }
    co_await Try(
        async::Sleep(upstream.scheduler(), upstream.call.cancellation, kTablesPollInterval));
  }
}

}  // namespace

absl::Status RequireSameOptions(const amp::Upstream& upstream, const v1::Job& job,
                                const amp::SyncOptions& options) {
  const std::string difference = amp::OptionsDifference(options, job);
  if (difference.empty()) return absl::OkStatus();
  return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kActiveJobConflict,
                        absl::StrCat("job ", job.id(), " already syncs ", job.dataset(),
                                     " with other options (", difference, "): stop it first"));
}

absl::Status RequireNotStopping(const amp::Upstream& upstream, const v1::Job& job) {
  if (job.status() != v1::JOB_STATUS_STOP_REQUESTED && job.status() != v1::JOB_STATUS_STOPPING) {
    return absl::OkStatus();
  }
  return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kJobStopping,
      absl::StrCat("job ", job.id(), " is still ", job.status_text(),
                   ", and a deploy now can end its worker: wait for STOPPED, or set force"));
}

Task<void> RequireDependencies(amp::Upstream upstream, v1::Dataset dataset) {
  if (dataset.kind() != amp::kDerivedKind) co_return absl::OkStatus();
  const absl::Time give_up_at = std::min(upstream.scheduler().Now() + kLongestWaitForTables,
                                         fleet::Cutoff(upstream, fleet::Patience::kHalf));
  const auto manifest = co_await Try(amp::ManifestOf(upstream, amp::PinnedRef(dataset)));
  for (const auto& [alias, reference] : manifest->dependencies) {
    const amp::DatasetRef name =
        co_await Try(amp::ParseDataset(reference, amp::RevisionRule::kRequired));
    const std::string problem = co_await Try(AwaitTables(upstream, name, give_up_at));
    if (problem.empty()) continue;
    co_return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kDependencyNotDeployed,
        absl::StrCat("dependency ", reference, " (alias ", alias, ") ", problem,
                     ". Amp would fail the job for good; force skips this check"));
  }
  co_return absl::OkStatus();
}

Task<void> RequireManifestUnused(amp::Upstream upstream, amp::DatasetRef pinned) {
  const std::vector<v1::Job> jobs =
      co_await Try(amp::ListAllJobs(upstream, amp::UnsettledStatuses()));
  for (const v1::Job& job : jobs) {
    if (!amp::IsSyncJob(job) || job.manifest_hash() != pinned.revision ||
        job.dataset() == pinned.Dataset()) {
      continue;
    }
    co_return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kManifestInUse,
        absl::StrCat("job ", job.id(), " is syncing the same manifest as ", job.dataset(),
                     ", and Amp would take the tables from it. They already serve both names; "
                     "to move them anyway, set take_over"));
  }
  co_return absl::OkStatus();
}

Task<void> RequireOwnTables(amp::Upstream upstream, amp::DatasetRef pinned) {
  const amp::Deployment deployment = co_await Try(amp::FindDeployment(upstream, pinned));
  const auto& [own, writer, revisions] = deployment;
  if (!own || !writer || own->id() == writer->id() || own->status() != v1::JOB_STATUS_RUNNING ||
      deployment.MayBeClaimedBy(*own, upstream.scheduler().WallTime())) {
    co_return absl::OkStatus();
  }
  co_return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kTakenOver,
                           absl::StrCat("job ", own->id(), " is RUNNING, but job ", writer->id(),
                                        " of ", writer->dataset(), " has its tables: stop job ",
                                        own->id(), ", then deploy again"));
}

}  // namespace ampgw::operations
