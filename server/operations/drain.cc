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
#include "server/diagnosis/actions.h"
#include "server/fleet/fan_out.h"
#include "server/operations/restart.h"

namespace ampgw::operations {
namespace {

// Each job after those of the datasets that it reads.
Task<std::vector<v1::Job>> InDependencyOrder(inventory::Loader& loader, amp::Upstream upstream,
                                             std::vector<v1::Job> jobs) {
  std::vector<amp::DatasetRef> pinned;
  for (const v1::Job& job : jobs) {
    if (const auto one = amp::PinnedRefOf(job); one.ok()) pinned.push_back(*one);
  }
  // With these read once, no restart reads a list again.
  co_await Try(loader.ReadJobs(upstream));
  co_await Try(loader.ReadTables(upstream));
  co_await Try(loader.ReadSources(upstream, pinned));
  std::map<std::string, size_t> rank;
  for (const amp::DatasetRef& one : loader.held().SourcesFirst(pinned)) {
    rank.emplace(one.revision, rank.size());
  }
  std::stable_sort(jobs.begin(), jobs.end(), [&rank](const v1::Job& left, const v1::Job& right) {
    return rank[left.manifest_hash()] < rank[right.manifest_hash()];
  });
  co_return jobs;
}

// Empty for a job that is to be moved.
std::string WhyItStays(const v1::Job& job) {
  if (!amp::IsSyncJob(job))
    return absl::StrCat("a job of kind ", call::Quoted(job.kind()), " fills no tables");
  if (amp::IsMeantToRun(job)) return "";
  return absl::StrCat("it is ", job.status_text(),
                      "; to run it again: ", advice::CommandFor(diagnosis::Restart(job)));
}

}  // namespace

Task<v1::DrainWorkerResponse> Drain(Operation& operation, amp::Upstream upstream,
                                    std::string node_id, RestartOptions options) {
  co_await Try(amp::GetWorker(upstream, node_id));
  std::map<std::string, int> load;
  for (const v1::Worker& worker : co_await Try(amp::ListWorkers(upstream))) {
    if (worker.live() && worker.node_id() != node_id &&
        amp::SelectorFits(options.worker_id, worker.node_id())) {
      load[worker.node_id()] = 0;
    }
  }
  std::vector<v1::Job> in_order;
  for (const v1::Job& job : co_await Try(amp::ListAllJobs(upstream, amp::UnsettledStatuses()))) {
    if (amp::IsSyncJob(job) && load.contains(job.node_id())) ++load[job.node_id()];
    // A composite moves with the job that fills its tables.
    if (job.node_id() != node_id || amp::IsComposite(job)) continue;
    if (load.empty() && WhyItStays(job).empty()) {
      co_return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kNoLiveWorker,
                               "no other live worker can take the jobs: start one, and try again");
    }
    in_order.push_back(job);
  }
  std::reverse(in_order.begin(), in_order.end());
  in_order = co_await Try(InDependencyOrder(operation.loader(), upstream, std::move(in_order)));

  v1::DrainWorkerResponse response;
  // With time left for the last restart, and for the answer.
  const absl::Time now = upstream.scheduler().Now();
  const absl::Time stop_at = now + (upstream.call.deadline - now) * 0.8;
  for (const v1::Job& job : in_order) {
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
    const auto restarted = co_await Restart(operation, upstream, job.id(), {target, options.force});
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
