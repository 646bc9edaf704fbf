#include "server/diagnosis/sync_facts.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/match.h"
#include "server/amp/datasets.h"
#include "server/amp/dependencies.h"
#include "server/amp/jobs.h"
#include "server/amp/progress.h"
#include "server/amp/providers.h"
#include "server/amp/ranges.h"
#include "server/amp/rules/raw_tables.h"
#include "server/amp/rules/retry.h"
#include "server/amp/schema.h"
#include "server/amp/workers.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/diagnosis/actions.h"
#include "server/inventory/loader.h"
#include "server/inventory/sql_use.h"
#include "server/watch/progress/reading.h"

namespace ampgw::diagnosis {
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
    facts.last_error_at = call::FromProto(event.created_at());
  }
  co_return absl::OkStatus();
}

Task<void> AddWorkers(amp::Upstream upstream, SyncFacts& facts) {
  auto workers = co_await amp::ListWorkers(std::move(upstream));
  // A token that is limited to namespaces sees no workers.
  if (absl::IsPermissionDenied(workers.status())) co_return absl::OkStatus();
  for (const v1::Worker& worker : co_await Try(std::move(workers))) {
    if (worker.node_id() == facts.tables.deployment.own->node_id()) facts.worker = worker;
    for (DependencyFacts& source : facts.dependencies) {
      const v1::Job* job = source.tables.deployment.job();
      if (job != nullptr && job->node_id() == worker.node_id())
        source.worker_is_dead = !worker.live();
    }
  }
  co_return absl::OkStatus();
}

Task<ProviderFacts> ReadProviderFacts(amp::Upstream upstream, amp::DatasetRef pinned,
                                      std::string node_id, absl::Time failed_at) {
  const auto manifest = co_await Try(amp::ManifestOf(upstream, pinned));
  ProviderFacts facts{manifest->kind, manifest->network};
  // Providers belong to no namespace.
  if (!upstream.call.view().whole()) co_return facts;
  const auto providers = co_await amp::ListProviders(upstream, amp::Secrets::kRedact);
  if (!providers.ok()) co_return facts;
  facts.listed = "";
  for (const v1::Provider& provider : *providers) {
    if (provider.kind() == facts.kind && provider.network() == facts.network)
      facts.listed = provider.name();
  }
  const auto worker = co_await amp::GetWorker(upstream, node_id);
  facts.worker_restarted_since =
      worker.ok() && call::FromProto(worker->registered_at()) > failed_at;
  co_return facts;
}

// Keeps of a writer outside the view only what verdicts go by.
void HideWriter(const call::View& view, TableFacts& facts) {
  std::optional<v1::Job>& writer = facts.deployment.writer;
  if (!writer || view.Shows(writer->dataset())) return;
  const v1::Job whole = *std::exchange(writer, v1::Job());
  writer->set_status(whole.status());
  *writer->mutable_updated_at() = whole.updated_at();
  facts.writer_hidden = true;
  if (facts.progress.ok()) {
    watch::HideJob(*facts.progress);
  } else {
    facts.progress = call::Unnamed(facts.progress.status());
  }
}

Task<TableFacts> TableFactsOf(amp::Upstream upstream, const v1::Dataset& dataset,
                              amp::Deployment deployment) {
  TableFacts facts;
  facts.names.assign(dataset.tables().begin(), dataset.tables().end());
  if (dataset.has_start_block()) facts.start_block = dataset.start_block();
  facts.deployment = std::move(deployment);

  if (facts.deployment.job() == nullptr) co_return facts;
  absl::StatusOr<amp::ProgressReading> reading =
      co_await amp::GetProgress(upstream, *facts.deployment.job());
  if (reading.ok()) {
    facts.progress = std::move(reading->progress);
  } else if (absl::IsInternal(reading.status()) || absl::IsNotFound(reading.status()) ||
             call::HasReason(reading.status(), reason::kNotMaterialized)) {
    // Broken tables must not hide the job, which may well say what broke them.
    facts.progress = reading.status();
  } else {
    co_return reading.status();
  }
  HideWriter(upstream.call.view(), facts);
  co_return facts;
}

// The readable dependencies that have tables, each with only those that the SQL names.
std::vector<v1::Dataset> SourcesRead(const amp::Content& reader,
                                     const amp::DependencyGraph& graph) {
  std::vector<v1::Dataset> sources;
  for (const auto& edge : graph.edges) {
    const auto& whole = graph.nodes[edge.source].dataset;
    if (whole == nullptr || whole->kind() == amp::kStaticKind) continue;
    v1::Dataset source = *whole;
    source.clear_tables();
    for (const std::string& table : whole->tables()) {
      if (inventory::ReadsTable(reader, edge.alias, table)) source.add_tables(table);
    }
    if (!source.tables().empty()) sources.push_back(std::move(source));
  }
  return sources;
}

// `latest` and `dev` could move before a command is run.
std::string LastingName(const v1::Dataset& dataset) {
  const amp::DatasetRef pinned = amp::PinnedRef(dataset);
  const bool moves = dataset.revision() == amp::kLatest || dataset.revision() == amp::kDev;
  return (moves ? pinned : pinned.At(dataset.revision())).ToString();
}

// A job fails at its start if a table that it reads has no active revision.
std::optional<StartProblem> FindMissingTable(const v1::Dataset& source,
                                             const amp::Deployment& deployment) {
  const auto& revisions = deployment.revisions;
  const v1::Job* job = deployment.own ? &*deployment.own : nullptr;
  if (job != nullptr && job->status() == v1::JOB_STATUS_SCHEDULED) return std::nullopt;
  for (const std::string& table : source.tables()) {
    // A token that is limited to namespaces is shown no metadata.
    const auto is_it = [&table](const v1::Revision& revision) {
      return !revision.has_metadata() || revision.metadata().table_name() == table;
    };
    if (std::any_of(revisions.begin(), revisions.end(), is_it)) continue;
    const bool runs = job != nullptr && amp::IsActive(job->status());
    return StartProblem{
        absl::StrCat("table ", table, " of ", LastingName(source), " has no active revision"),
        "Have that dataset fill it.",
        {runs ? Restart(*job)
              : OnDataset(v1::ACTION_KIND_DEPLOY_DATASET, source.controller(),
                          LastingName(source))}};
  }
  return std::nullopt;
}

Task<std::optional<StartProblem>> FindWrongTables(amp::Upstream upstream, v1::Dataset dataset) {
  if (amp::CheckTablesOfKind(dataset).ok()) co_return std::nullopt;
  // `dataset` may list only the tables that were asked about.
  const auto whole = co_await Try(amp::ResolveForJob(upstream, amp::PinnedRef(dataset)));
  const absl::Status fits = amp::CheckTablesOfKind(*whole);
  if (fits.ok()) co_return std::nullopt;
  co_return StartProblem{
      std::string(fits.message()),
      "Register a manifest with those tables, and deploy that. Columns may be left out.",
      {}};
}

Task<SyncFacts> ReadFacts(amp::Upstream upstream, v1::Dataset dataset,
                          std::optional<TableFacts> known) {
  const absl::Time now = upstream.scheduler().WallTime();
  const amp::DatasetRef own = amp::PinnedRef(dataset);
  SyncFacts facts{own.Dataset(), {}};
  facts.reference = LastingName(dataset);
  facts.controller = upstream.name();
  facts.derived = dataset.kind() == amp::kDerivedKind;
  std::vector<v1::Dataset> sources;
  if (facts.derived) {
    const auto graph = co_await Try(
        amp::WalkDependencies(upstream, dataset, upstream.call.view(), {.max_depth = 1}));
    for (const auto& node : graph.nodes)
      facts.has_hidden_dependency |= absl::IsPermissionDenied(node.status);
    facts.start_problem = co_await Try(FindChangedDependency(upstream, graph));
    const auto content = co_await Try(inventory::ContentOf(upstream, own));
    sources = SourcesRead(*content, graph);
    facts.some_tables_only = dataset.tables_size() < std::ssize(content->sql_by_table);
  }
  std::vector<amp::DatasetRef> pinned;
  std::transform(sources.begin(), sources.end(), std::back_inserter(pinned), amp::PinnedRef);
  if (!known.has_value()) pinned.push_back(own);
  const auto deployments = co_await Try(amp::FindDeployments(upstream, pinned));
  if (!known.has_value()) known = co_await Try(TableFactsOf(upstream, dataset, deployments.back()));
  facts.tables = *std::move(known);

  facts.clock_offset = upstream.controller->clock_offset();
  facts.at = now + facts.clock_offset;
  for (size_t index = 0; index < sources.size() && !facts.start_problem.has_value(); ++index) {
    facts.start_problem = FindMissingTable(sources[index], deployments[index]);
  }

  if (!facts.derived) facts.start_problem = co_await Try(FindWrongTables(upstream, dataset));
  std::optional<v1::Job>& job = facts.tables.deployment.own;
  if (!job.has_value()) co_return facts;
  const absl::Status run = co_await AddCurrentRun(upstream, job->id(), facts);
  if (!absl::IsNotFound(run) && !call::HasReason(run, reason::kNotMaterialized)) co_await Try(run);
  if (amp::IsFailure(job->status()) && facts.last_error.has_value()) {
    *job->mutable_error() = *facts.last_error;
    if (amp::IsMissingProvider(*facts.last_error)) {
      facts.provider =
          co_await Try(ReadProviderFacts(upstream, own, job->node_id(), facts.last_error_at));
    }
  }
  for (size_t index = 0; job->status() == v1::JOB_STATUS_RUNNING && index < sources.size();
       ++index) {
    TableFacts tables = co_await Try(TableFactsOf(upstream, sources[index], deployments[index]));
    facts.dependencies.push_back(
        {LastingName(sources[index]), std::move(tables), false, sources[index]});
  }
  co_await Try(AddWorkers(upstream, facts));
  co_return facts;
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

std::optional<uint64_t> TableFacts::LevelOf(const std::string& table) const {
  const v1::TableProgress* found = Find(table);
  if (found == nullptr || !amp::HasOnlyWatermark(*found)) return HeightOf(table);
  return static_cast<uint64_t>(found->watermark().seconds());
}

std::optional<absl::Time> TableFacts::SyncedWatermark() const {
  std::optional<absl::Time> least;
  for (const std::string& name : names) {
    const v1::TableProgress* table = Find(name);
    if (table == nullptr || !amp::HasOnlyWatermark(*table)) return std::nullopt;
    least = std::min(least.value_or(absl::InfiniteFuture()), call::FromProto(table->watermark()));
  }
  return least;
}

Task<TableFacts> ReadTableFacts(amp::Upstream upstream, v1::Dataset dataset) {
  amp::Deployment deployment = co_await Try(amp::FindDeployment(upstream, amp::PinnedRef(dataset)));
  co_return co_await TableFactsOf(upstream, dataset, std::move(deployment));
}

Task<SyncFacts> ReadSyncFacts(amp::Upstream upstream, v1::Dataset dataset) {
  return ReadFacts(std::move(upstream), std::move(dataset), std::nullopt);
}

Task<SyncFacts> ReadSourceFacts(amp::Upstream upstream, DependencyFacts source) {
  return ReadFacts(std::move(upstream), std::move(source.dataset), std::move(source.tables));
}

}  // namespace ampgw::diagnosis
