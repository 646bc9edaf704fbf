#include "server/operations/deploy_guards.h"

#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/dependencies.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/rules/raw_tables.h"
#include "server/async/wait.h"
#include "server/call/reasons.h"
#include "server/diagnosis/start_problem.h"
#include "server/fleet/fan_out.h"
#include "server/operations/rights.h"

namespace ampgw::operations {
namespace {

// A worker claims a job's tables within a second of its deploy.
constexpr absl::Duration kLongestWaitForTables = absl::Seconds(10);
constexpr absl::Duration kTablesPollInterval = absl::Milliseconds(200);

// A static dataset's files are its tables. Null is one that the token may not read.
bool HasTablesToSync(const v1::Dataset* dataset) {
  return dataset != nullptr && dataset->kind() != amp::kStaticKind && !dataset->tables().empty();
}

Task<uint32_t> AttemptsOf(amp::Upstream upstream, v1::Job job) {
  const auto events = co_await amp::ListEvents(std::move(upstream), job.id());
  // A deploy is what mends a job that is in no deployment, and its own backoff has been checked.
  if (absl::IsNotFound(events.status()) ||
      call::HasReason(events.status(), reason::kNotMaterialized))
    co_return 0;
  co_await Try(events.status());
  co_return amp::CountAttempts(*events);
}

// False while a job that is just starting may still make them, until `give_up_at`.
Task<bool> HaveSourcesTables(Operation& operation, amp::Upstream upstream, v1::Dataset dataset,
                             absl::Time give_up_at) {
  if (dataset.kind() != amp::kDerivedKind) co_return true;
  const auto graph = co_await Try(
      amp::WalkDependencies(upstream, dataset, upstream.call.view(), {.max_depth = 1}));
  const auto refuse = [&](const amp::DependencyGraph::Edge& edge, absl::string_view problem) {
    return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kDependencyNotDeployed,
        absl::StrCat("dependency ", edge.reference, " (alias ", edge.alias, ") ", problem,
                     ". Amp would fail the job for good; force skips this check"));
  };
  const auto refuse_changed = [&](const diagnosis::StartProblem& problem) {
    return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kDependencyChanged,
                          absl::StrCat("Amp would fail the job for good, since ", problem.cause,
                                       "; force skips this check. ", problem.remedy,
                                       diagnosis::HowToRun(problem.actions)));
  };
  std::vector<amp::DependencyGraph::Edge> pending;
  for (const auto& edge : graph.edges) {
    const auto& source = graph.nodes[edge.source];
    if (absl::IsNotFound(source.status)) co_return refuse(edge, "is no longer registered");
    if (source.status.ok()) co_await Try(operation.CheckNotRetiring(upstream, source.pinned()));
    if (HasTablesToSync(source.dataset.get())) pending.push_back(edge);
  }
  const auto changed = co_await Try(diagnosis::FindChangedDependency(upstream, graph));
  if (changed.has_value()) co_return refuse_changed(*changed);
  std::vector<amp::DatasetRef> sources;
  sources.reserve(pending.size());
  for (const auto& edge : pending) sources.push_back(graph.nodes[edge.source].pinned());
  const auto deployments =
      co_await Try(operation.loader().FindDeployments(upstream, std::move(sources)));
  bool all = true;
  size_t index = 0;
  for (const auto& edge : pending) {
    const amp::Deployment& deployment = deployments[index++];
    // A worker claims the tables one by one.
    if (std::ssize(deployment.revisions) >= graph.nodes[edge.source].dataset->tables_size())
      continue;
    const bool starting = deployment.job() != nullptr && amp::IsActive(deployment.job()->status());
    if (starting && upstream.scheduler().Now() < give_up_at) {
      all = false;
    } else if (deployment.revisions.empty()) {
      co_return refuse(edge, starting
                                 ? "has a job that has not made its tables yet: try again shortly"
                                 : "has no tables yet: deploy it first");
    }
  }
  co_return all;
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
  if (!amp::IsStopping(job)) return absl::OkStatus();
  return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kJobStopping,
      absl::StrCat("job ", job.id(), " is still ", job.status_text(),
                   ", and a deploy now can end its worker: wait for STOPPED, or set force"));
}

Task<void> RequireSafeBackoff(amp::Upstream upstream, v1::Job earlier, amp::SyncOptions options) {
  // A release without strategies lets its database work out the wait.
  if (!amp::RetryOf(earlier).has_value()) co_return absl::OkStatus();
  co_return amp::CheckBackoff(options.retry.value_or(v1::RetryStrategy()),
                              co_await Try(AttemptsOf(upstream, earlier)));
}

Task<void> RequireRoomInBackoff(amp::Upstream upstream, v1::Job earlier, amp::SyncOptions options) {
  constexpr uint32_t kSpareAttempts = 10;
  const uint32_t attempts = co_await Try(AttemptsOf(upstream, earlier));
  for (uint32_t spare = 0; spare <= kSpareAttempts; ++spare) {
    if (amp::CheckBackoff(options.retry.value_or(v1::RetryStrategy()), attempts + spare).ok())
      continue;
    co_return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kBackoffTooLong,
        absl::StrCat("Amp counts ", attempts, " attempts of job ", earlier.id(),
                     ", and its backoff is close to overflowing, which ends the controller. Delete "
                     "the job and deploy it again, which keeps its data"));
  }
  co_return absl::OkStatus();
}

Task<Lock> RequireAbleToSync(Operation& operation, amp::Upstream upstream, v1::Dataset dataset) {
  co_await Try(amp::CheckTablesOfKind(dataset));
  const absl::Time give_up_at = std::min(upstream.scheduler().Now() + kLongestWaitForTables,
                                         fleet::Cutoff(upstream, fleet::Patience::kHalf));
  for (;;) {
    Lock addition = co_await Try(operation.BeginAddition(upstream));
    if (co_await Try(HaveSourcesTables(operation, upstream, dataset, give_up_at)))
      co_return addition;
    addition.reset();
    co_await Try(
        async::Sleep(upstream.scheduler(), upstream.call.cancellation, kTablesPollInterval));
  }
}

Task<void> RequireManifestUnused(Operation& operation, amp::Upstream upstream,
                                 amp::DatasetRef pinned) {
  for (const v1::Job& job : co_await Try(operation.loader().FindJobsFilling(upstream, pinned))) {
    if (job.dataset() == pinned.Dataset()) continue;
    co_return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kManifestInUse,
                             absl::StrCat(JobShownIn(upstream.call.view(), job),
                                          " is syncing the same manifest, and Amp would take the "
                                          "tables from it. They already serve both names; "
                                          "to move them anyway, set take_over"));
  }
  co_return absl::OkStatus();
}

Task<void> RequireOwnTables(amp::Upstream upstream, amp::DatasetRef pinned) {
  const amp::Deployment deployment = co_await Try(amp::FindDeployment(upstream, pinned));
  const auto& [own, writer, revisions, partly_denied, blinded_by] = deployment;
  if (!own || !writer || own->id() == writer->id() || own->status() != v1::JOB_STATUS_RUNNING ||
      deployment.MayBeClaimedBy(*own, upstream.controller->AmpTime())) {
    co_return absl::OkStatus();
  }
  co_return upstream.Error(
      absl::StatusCode::kFailedPrecondition, reason::kTakenOver,
      absl::StrCat("job ", own->id(), " is RUNNING, but ",
                   JobShownIn(upstream.call.view(), *writer), " has its tables: stop job ",
                   own->id(), ", then deploy again"));
}

}  // namespace ampgw::operations
