#include "server/project/usage.h"

#include <set>
#include <utility>

#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/call/proto_time.h"

namespace ampgw::project {
namespace {

// `job` is null for a reader that was found through a version.
Task<void> AddReader(amp::Upstream upstream, Reader reader, const v1::Job* job,
                     const Observed& observed, Usage& usage) {
  const auto manifest = co_await amp::ManifestOf(std::move(upstream), reader.pinned);
  if (absl::IsNotFound(manifest.status())) co_return absl::OkStatus();
  co_await Try(manifest.status());
  for (const auto& [alias, reference] : (*manifest)->dependencies) {
    const auto source = amp::ParseDataset(reference, amp::RevisionRule::kRequired);
    if (!source.ok()) continue;
    reader.declared_revision = source->revision;
    const std::string hash = observed.HashOf(*source);
    if (!hash.empty()) usage.readers[source->At(hash).ToString()].push_back(reader);
    const v1::DatasetVersion* version = observed.FindVersion(*source);
    if (job != nullptr && job->status() == v1::JOB_STATUS_RUNNING && version != nullptr &&
        call::FromProto(version->updated_at()) > call::FromProto(job->updated_at())) {
      usage.readers[source->Dataset()].push_back(reader);
    }
  }
  co_return absl::OkStatus();
}

Task<void> AddVersionsAsReaders(amp::Upstream upstream, amp::DatasetRef dataset,
                                const Observed& observed, Usage& usage) {
  const auto list = co_await amp::ListVersions(upstream, dataset);
  if (absl::IsNotFound(list.status())) co_return absl::OkStatus();
  co_await Try(list.status());
  std::set<std::string> seen;
  for (const v1::DatasetVersion& version : (*list)->versions()) {
    if (!amp::IsHash(version.manifest_hash()) || !seen.insert(version.manifest_hash()).second) {
      continue;
    }
    const Reader reader{dataset.At(version.manifest_hash()), version.version(), ""};
    co_await Try(AddReader(upstream, reader, nullptr, observed, usage));
  }
  co_return absl::OkStatus();
}

}  // namespace

const std::vector<Reader>& Usage::ReadersOf(const amp::DatasetRef& pinned) const {
  static const std::vector<Reader> none;
  const auto found = readers.find(pinned.ToString());
  return found == readers.end() ? none : found->second;
}

Task<void> AddDeployedReaders(amp::Upstream upstream, const Observed& observed, Usage& usage) {
  std::vector<Task<void>> reads;
  for (const auto& [hash, jobs] : observed.jobs_by_hash) {
    for (const v1::Job& job : jobs) {
      if (!amp::IsSyncJob(job) || job.kind() == "materialize-raw") continue;
      const Reader reader{*amp::PinnedRefOf(job), "", "", /*deployed=*/true};
      reads.push_back(AddReader(upstream, reader, &job, observed, usage));
    }
  }
  return RunReads(std::move(reads));
}

Task<void> AddPublishedReaders(amp::Upstream upstream, std::set<std::string> skipped,
                               const Observed& observed, Usage& usage) {
  // These are only shown, so they need not be fresh.
  upstream.call.fresh = false;
  const auto catalog = co_await amp::ListDatasets(upstream);
  if (absl::IsPermissionDenied(catalog.status())) co_return absl::OkStatus();
  co_await Try(catalog.status());
  std::vector<Task<void>> reads;
  for (const v1::DatasetSummary& summary : (*catalog)->datasets()) {
    const amp::DatasetRef named{summary.namespace_(), summary.name(), ""};
    const auto dataset = amp::ParseDataset(named.Dataset(), amp::RevisionRule::kNone);
    if (dataset.ok() && !skipped.contains(named.Dataset())) {
      reads.push_back(AddVersionsAsReaders(upstream, *dataset, observed, usage));
    }
  }
  co_return co_await RunReads(std::move(reads));
}

Task<void> AddHolders(amp::Upstream upstream, std::string hash, Usage& usage) {
  const auto list = co_await amp::ListManifestDatasets(std::move(upstream), hash);
  if (absl::IsNotFound(list.status())) co_return absl::OkStatus();
  co_await Try(list.status());
  for (const v1::ManifestDataset& holder : (*list)->datasets()) {
    usage.holders[hash].push_back(
        amp::DatasetRef{holder.namespace_(), holder.name(), ""}.Dataset());
  }
  co_return absl::OkStatus();
}

}  // namespace ampgw::project
