// Drain, which restart.h declares.
#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/dependencies.h"
#include "server/amp/jobs.h"
#include "server/amp/workers.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/diagnosis/commands.h"
#include "server/fleet/fan_out.h"
#include "server/operations/restart.h"

namespace ampgw::operations {
namespace {

// Sorting by this puts dependencies first: a reader has more datasets upstream than any of them.
Task<size_t> CountUpstream(amp::Upstream upstream, v1::Job job) {
  const auto dataset =
      co_await Try(amp::ResolveForJob(upstream, co_await Try(amp::PinnedRefOf(job))));
  co_return (co_await Try(amp::WalkDependencies(upstream, *dataset))).nodes.size();
}

// Empty for a job that is to be moved.
std::string WhyItStays(const v1::Job& job) {
  if (!amp::IsSyncJob(job))
    return absl::StrCat("a job of kind ", call::Quoted(job.kind()), " fills no tables");
  if (amp::IsMeantToRun(job)) return "";
  return absl::StrCat("it is ", job.status_text(),
                      "; to run it again: ", diagnosis::JobCommand("restart", job));
}

}  // namespace

Task<v1::DrainWorkerResponse> Drain(DeployLocks& locks, amp::Upstream upstream, std::string node_id,
                                    RestartOptions options) {
  co_await Try(amp::GetWorker(upstream, node_id));
  std::map<std::string, int> load;
  for (const v1::Worker& worker : co_await Try(amp::ListWorkers(upstream))) {
    if (worker.live() && worker.node_id() != node_id &&
        amp::SelectorFits(options.worker_id, worker.node_id())) {
      load[worker.node_id()] = 0;
    }
  }
  std::map<std::pair<size_t, int64_t>, v1::Job> in_order;
  for (const v1::Job& job : co_await Try(amp::ListAllJobs(upstream, amp::UnsettledStatuses()))) {
    if (amp::IsSyncJob(job) && load.contains(job.node_id())) ++load[job.node_id()];
    // A composite moves with the job that fills its tables.
    if (job.node_id() != node_id || amp::IsComposite(job)) continue;
    if (load.empty() && WhyItStays(job).empty()) {
      co_return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kNoLiveWorker,
                               "no other live worker can take the jobs: start one, and try again");
    }
    const size_t rank = (co_await CountUpstream(upstream, job)).value_or(SIZE_MAX);
    in_order[{rank, job.id()}] = job;
  }

  v1::DrainWorkerResponse response;
  // With time left for the last restart, and for the answer.
  const absl::Time now = upstream.scheduler().Now();
  const absl::Time stop_at = now + (upstream.call.deadline - now) * 0.8;
  for (const auto& [order, job] : in_order) {
    co_await Try(upstream.call.cancellation.status());
    v1::DrainedJob& row = *response.add_jobs();
    *row.mutable_job() = amp::RefOf(job);
    row.set_dataset(job.dataset());
    row.set_message(WhyItStays(job));
    row.set_outcome(row.message().empty() ? v1::DRAIN_OUTCOME_FAILED : v1::DRAIN_OUTCOME_SKIPPED);
    if (!row.message().empty()) continue;
    if (upstream.scheduler().Now() >= stop_at) {
      row.set_message("there was no time left: drain the worker again");
      continue;
    }
    // Someone may have stopped or moved it while the others were taken.
    const auto current = co_await amp::GetJob(upstream, job.id());
    if (current.ok() && (current->node_id() != node_id || !WhyItStays(*current).empty())) {
      row.set_outcome(v1::DRAIN_OUTCOME_SKIPPED);
      row.set_message(
          absl::StrCat("it is now ", current->status_text(), " on ", current->node_id()));
      continue;
    }
    auto& [target, jobs] = *std::min_element(
        load.begin(), load.end(),
        [](const auto& left, const auto& right) { return left.second < right.second; });
    const auto restarted = co_await Restart(locks, upstream, job.id(), {target, options.force});
    if (!restarted.ok()) {
      row.set_message(std::string(restarted.status().message()));
    } else if (restarted->completed()) {
      row.set_outcome(v1::DRAIN_OUTCOME_SKIPPED);
      row.set_message("it has completed");
    } else {
      row.set_outcome(v1::DRAIN_OUTCOME_MOVED);
      row.set_node_id(target);
      if (!restarted->warnings().empty()) row.set_message(restarted->warnings(0).message());
      ++jobs;
    }
  }
  co_return response;
}

}  // namespace ampgw::operations
