#include "server/operations/readers.h"

#include <algorithm>
#include <map>
#include <memory>

#include "server/amp/datasets.h"
#include "server/amp/dependencies.h"
#include "server/amp/jobs.h"
#include "server/amp/revisions.h"
#include "server/amp/schema.h"
#include "server/call/proto_time.h"
#include "server/fleet/fan_out.h"
#include "server/inventory/sql_use.h"

namespace ampgw::operations {
namespace {

amp::Upstream ReadingEveryNamespace(amp::Upstream upstream) {
  auto caller = std::make_shared<call::Caller>(upstream.call.caller());
  caller->role = std::max(caller->role, call::Role::kReader);
  auto origin = std::make_shared<call::Origin>(*upstream.call.origin);
  origin->caller = std::move(caller);
  upstream.call.origin = std::move(origin);
  return upstream;
}

// Whether the version that the reader names may have held another manifest when its job started.
Task<bool> SourceMovedSinceStart(amp::Upstream upstream, const Reader& reader) {
  if (amp::IsHash(reader.source.revision)) co_return false;
  if (reader.source_hash.empty()) co_return true;
  const auto list = co_await Try(amp::ListVersions(upstream, reader.source));
  co_return std::any_of(list->versions().begin(), list->versions().end(), [&](const auto& version) {
    return version.version() == reader.source.revision &&
           call::FromProto(version.updated_at()) > call::FromProto(reader.job->updated_at());
  });
}

// Amp keys tables by manifest, so any dataset's version serves them.
Task<bool> IsServed(amp::Upstream upstream, const v1::Revision& revision) {
  if (!revision.active()) co_return false;
  const amp::DatasetRef pinned =
      co_await Try(amp::ParseDataset(MadeFor(revision).ToString(), amp::RevisionRule::kRequired));
  const auto own = co_await amp::ListVersions(upstream, pinned);
  if (!absl::IsNotFound(own.status()) && (co_await Try(own))->dev_hash() == pinned.revision) {
    co_return true;
  }
  const auto holders = co_await amp::ListManifestDatasets(upstream, pinned.revision);
  if (absl::IsNotFound(holders.status())) co_return false;
  co_return !(co_await Try(holders))->datasets().empty();
}

Task<bool> IsUsed(amp::Upstream upstream, const v1::Revision& revision, const Usage& usage,
                  const std::vector<v1::Revision>& active) {
  for (const v1::Job& job : usage.jobs) {
    if (revision.has_writer() && job.id() == revision.writer()) co_return true;
  }
  for (const Reader& reader : usage.readers) {
    if (co_await Try(MayHaveOpen(upstream, reader, revision, active))) co_return true;
  }
  co_return co_await IsServed(upstream, revision);
}

}  // namespace

amp::DatasetRef MadeFor(const v1::Revision& revision) {
  const v1::RevisionMetadata& table = revision.metadata();
  return {table.dataset_namespace(), table.dataset_name(), table.manifest_hash()};
}

Task<Usage> ReadUsage(amp::Upstream upstream, Readers which) {
  upstream = ReadingEveryNamespace(std::move(upstream));
  Usage usage{co_await Try(amp::ListAllJobs(upstream, amp::UnsettledStatuses())), {}};
  std::erase_if(usage.jobs, [](const v1::Job& job) { return !amp::IsSyncJob(job); });
  std::vector<amp::DatasetRef> with_jobs;
  std::map<std::string, const v1::Job*> job_of;
  for (const v1::Job& job : usage.jobs) {
    const auto pinned = amp::PinnedRefOf(job);
    if (!pinned.ok() || job.kind() != "materialize-derived") continue;
    with_jobs.push_back(*pinned);
    job_of[pinned->ToString()] = &job;
  }
  const amp::DependencyGraph graph =
      co_await Try(amp::WalkReaders(upstream, std::move(with_jobs), which == Readers::kAll));
  usage.readers.reserve(graph.edges.size());
  for (const auto& edge : graph.edges) {
    const auto& node = graph.nodes[edge.reader];
    Reader reader{node.name,
                  node.pinned(),
                  edge.alias,
                  co_await Try(amp::ParseDataset(edge.reference, amp::RevisionRule::kRequired)),
                  graph.nodes[edge.source].hash,
                  std::nullopt};
    const auto job = job_of.find(reader.pinned.ToString());
    if (job != job_of.end()) reader.job = *job->second;
    usage.readers.push_back(std::move(reader));
  }
  co_return usage;
}

Task<bool> MayHaveOpen(amp::Upstream upstream, const Reader& reader, const v1::Revision& revision,
                       const std::vector<v1::Revision>& active) {
  if (!reader.job.has_value()) co_return false;
  const v1::RevisionMetadata& table = revision.metadata();
  const bool running = reader.job->status() == v1::JOB_STATUS_RUNNING;
  if (reader.source_hash != table.manifest_hash() &&
      reader.source.revision != table.manifest_hash()) {
    if (!running || reader.source.Dataset() != MadeFor(revision).Dataset()) co_return false;
    if (!co_await Try(SourceMovedSinceStart(upstream, reader))) co_return false;
  }
  const auto replaced_before_start = [&](const v1::Revision& other) {
    const std::optional<absl::Time> made_at = amp::CreationTimeOf(other);
    return other.metadata().manifest_hash() == table.manifest_hash() &&
           other.metadata().table_name() == table.table_name() && other.id() > revision.id() &&
           made_at.has_value() && *made_at < call::FromProto(reader.job->updated_at());
  };
  if (!revision.active() &&
      (!running || std::any_of(active.begin(), active.end(), replaced_before_start))) {
    co_return false;
  }
  const auto described = co_await Try(amp::DescribeDataset(upstream, reader.pinned));
  co_return inventory::ReadsTable(described->message, reader.alias, table.table_name());
}

Task<void> MarkUnused(amp::Upstream upstream, std::vector<v1::Revision>& revisions) {
  std::vector<v1::Revision*> doubtful;
  for (v1::Revision& revision : revisions) {
    if (revision.active() && !revision.versions().empty()) {
      revision.set_unused(false);
    } else {
      doubtful.push_back(&revision);
    }
  }
  if (doubtful.empty()) co_return absl::OkStatus();
  const call::Subcall part = fleet::FollowUp(upstream, fleet::Patience::kHalf);
  upstream = upstream.With(part.call());
  const Usage usage = co_await Try(ReadUsage(upstream, Readers::kWithJobs));
  std::vector<v1::Revision> active;
  if (!usage.readers.empty()) active = co_await Try(amp::ListActiveRevisions(upstream));
  for (v1::Revision* revision : doubtful) {
    const absl::StatusOr<bool> used = co_await IsUsed(upstream, *revision, usage, active);
    if (used.ok()) revision->set_unused(!*used);
  }
  co_return absl::OkStatus();
}

}  // namespace ampgw::operations
