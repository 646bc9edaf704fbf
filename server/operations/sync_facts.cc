#include "server/operations/sync_facts.h"

#include <algorithm>
#include <iterator>

#include "server/amp/datasets.h"
#include "server/amp/dependencies.h"
#include "server/amp/jobs.h"
#include "server/amp/progress.h"
#include "server/amp/retry.h"
#include "server/amp/workers.h"
#include "server/operations/rights.h"

namespace ampgw::operations {
namespace {

Task<void> AddCurrentRun(amp::Upstream upstream, int64_t job_id, SyncFacts& facts) {
  const std::vector<v1::JobEvent> events = co_await Try(amp::ListEvents(upstream, job_id));
  facts.lifetime_attempts = amp::CountAttempts(events);
  std::vector<v1::JobEvent> last_failure;
  for (const v1::JobEvent& event : absl::MakeConstSpan(events).subspan(amp::StartOfRun(events))) {
    if (event.status() == v1::JOB_STATUS_SCHEDULED) ++facts.attempts;
    if (amp::IsFailure(event.status())) last_failure = {event};
  }
  for (const v1::JobEvent& event : co_await Try(amp::WithErrors(upstream, job_id, last_failure))) {
    if (event.has_error()) facts.last_error = event.error();
  }
  co_return absl::OkStatus();
}

Task<void> AddWorker(amp::Upstream upstream, std::string node_id, SyncFacts& facts) {
  auto workers = co_await amp::ListWorkers(std::move(upstream));
  // A token that is limited to namespaces sees no workers.
  if (absl::IsPermissionDenied(workers.status())) co_return absl::OkStatus();
  for (v1::Worker& worker : co_await Try(std::move(workers))) {
    if (worker.node_id() == node_id) facts.worker = std::move(worker);
  }
  co_return absl::OkStatus();
}

Task<TableFacts> TableFactsOf(amp::Upstream upstream, const v1::Dataset& dataset,
                              amp::Deployment deployment) {
  TableFacts facts;
  facts.names.assign(dataset.tables().begin(), dataset.tables().end());
  if (dataset.has_start_block()) facts.start_block = dataset.start_block();
  facts.deployment = std::move(deployment);
  ConcealWriter(upstream.call.caller(), facts.deployment);
  if (facts.deployment.job() == nullptr) co_return facts;
  absl::StatusOr<amp::ProgressReading> reading =
      co_await amp::GetProgress(upstream, facts.deployment.job()->id());
  if (reading.ok()) {
    facts.progress = std::move(reading->progress);
  } else if (absl::IsInternal(reading.status()) || absl::IsNotFound(reading.status())) {
    // Broken tables must not hide the job, which may well say what broke them.
    facts.progress = reading.status();
  } else {
    co_return reading.status();
  }
  co_return facts;
}

// The dependencies that could hold the dataset's job back: none, unless it is RUNNING.
Task<std::vector<v1::Dataset>> SourcesOfRunningJob(amp::Upstream upstream, v1::Dataset dataset) {
  std::vector<v1::Dataset> sources;
  if (dataset.kind() != amp::kDerivedKind) co_return sources;
  const auto job = co_await Try(amp::FindOwnSyncJob(upstream, amp::PinnedRef(dataset)));
  if (!job.has_value() || job->status() != v1::JOB_STATUS_RUNNING) co_return sources;
  const auto graph = co_await Try(amp::WalkDependencies(upstream, dataset, {.max_depth = 1}));
  for (const auto& edge : graph.edges) {
    const auto& source = graph.nodes[edge.source].dataset;
    if (source != nullptr && source->kind() != amp::kStaticKind) sources.push_back(*source);
  }
  co_return sources;
}

}  // namespace

const v1::TableProgress* TableFacts::Find(const std::string& table) const {
  if (!progress.ok()) return nullptr;
  for (const v1::TableProgress& listed : progress->tables()) {
    if (listed.name() == table) return &listed;
  }
  return nullptr;
}

std::optional<uint64_t> TableFacts::HeightOf(const std::string& table) const {
  const v1::TableProgress* found = Find(table);
  if (found == nullptr || !found->has_current_block()) return std::nullopt;
  // With several writers, a later part of the chain can be written first.
  if (found->start_block() > start_block.value_or(found->start_block())) return std::nullopt;
  return found->current_block();
}

std::optional<uint64_t> TableFacts::SyncedBlock() const {
  if (names.empty()) return std::nullopt;
  // An unset height is less than any other.
  std::optional<uint64_t> least = HeightOf(names.front());
  for (const std::string& name : names) least = std::min(least, HeightOf(name));
  return least;
}

Task<TableFacts> ReadTableFacts(amp::Upstream upstream, v1::Dataset dataset) {
  amp::Deployment deployment = co_await Try(amp::FindDeployment(upstream, amp::PinnedRef(dataset)));
  co_return co_await TableFactsOf(upstream, dataset, std::move(deployment));
}

Task<SyncFacts> ReadSyncFacts(amp::Upstream upstream, v1::Dataset dataset) {
  const absl::Time now = upstream.scheduler().WallTime();
  const std::vector<v1::Dataset> sources = co_await Try(SourcesOfRunningJob(upstream, dataset));
  std::vector<amp::DatasetRef> pinned;
  std::transform(sources.begin(), sources.end(), std::back_inserter(pinned), amp::PinnedRef);
  pinned.push_back(amp::PinnedRef(dataset));
  const auto deployments = co_await Try(amp::FindDeployments(upstream, pinned));
  SyncFacts facts{pinned.back().Dataset(),
                  co_await Try(TableFactsOf(upstream, dataset, deployments.back()))};
  facts.at = now + upstream.controller->clock_offset();
  std::optional<v1::Job>& job = facts.tables.deployment.own;
  if (!job.has_value()) co_return facts;

  const absl::Status run = co_await AddCurrentRun(upstream, job->id(), facts);
  if (!absl::IsNotFound(run)) co_await Try(run);
  if (amp::IsFailure(job->status()) && facts.last_error.has_value()) {
    *job->mutable_error() = *facts.last_error;
  }
  co_await Try(AddWorker(upstream, job->node_id(), facts));
  for (size_t index = 0; index < sources.size(); ++index) {
    TableFacts tables = co_await Try(TableFactsOf(upstream, sources[index], deployments[index]));
    facts.dependencies.push_back(
        {pinned[index].At(sources[index].revision()).ToString(), std::move(tables)});
  }
  co_return facts;
}

}  // namespace ampgw::operations
