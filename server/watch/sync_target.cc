#include "server/watch/sync_target.h"

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/dependencies.h"
#include "server/amp/jobs.h"
#include "server/amp/raw_tables.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::watch {
namespace {

// A hash's tables never change, so the cache will do, unless it predates the registration.
Task<amp::Shared<v1::Dataset>> DatasetOfHash(amp::Upstream upstream, amp::DatasetRef pinned) {
  auto dataset = co_await amp::ResolveForJob(upstream, pinned);
  if (!absl::IsNotFound(dataset.status())) co_return dataset;
  co_return co_await amp::ResolveForJob(upstream.Fresh(), pinned);
}

Task<amp::Shared<v1::Dataset>> DatasetFilledBy(amp::Upstream upstream, int64_t id) {
  const v1::Job job = co_await Try(amp::GetJob(upstream, id));
  const absl::StatusOr<amp::DatasetRef> pinned = amp::PinnedRefOf(job);
  if (!amp::IsSyncJob(job) || !pinned.ok()) {
    co_return upstream.Error(absl::StatusCode::kInvalidArgument, reason::kInvalidRequest,
                             absl::StrCat("job ", id, " (kind ", call::Quoted(job.kind()),
                                          ") fills no tables: use the deploy's sync_job"));
  }
  co_return co_await DatasetOfHash(std::move(upstream), *pinned);
}

// The raw datasets that a dataset is or reads.
struct Sources {
  std::set<std::string> networks;
  bool has_solana = false;
  // False if one is deleted, or hidden from this token.
  bool complete = true;
};

Task<Sources> SourcesOf(amp::Upstream upstream, v1::Dataset dataset) {
  const amp::DependencyGraph graph =
      co_await Try(amp::WalkDependencies(std::move(upstream), std::move(dataset)));
  Sources sources;
  for (const amp::DependencyGraph::Node& node : graph.nodes) {
    sources.complete &= node.status.ok();
    if (!node.status.ok()) continue;
    if (!node.manifest->network.empty()) sources.networks.insert(node.manifest->network);
    sources.has_solana |= amp::SkipsSlots(node.manifest->kind);
  }
  co_return sources;
}

}  // namespace

Task<SyncTarget> ResolveSyncTarget(amp::Upstream upstream, const v1::WatchSyncRequest& request,
                                   bool any_hash) {
  amp::Shared<v1::Dataset> dataset;
  if (request.has_sync_job()) {
    dataset = co_await Try(DatasetFilledBy(upstream, request.sync_job().id()));
  } else {
    const amp::DatasetRef named =
        co_await Try(amp::ParseDataset(request.dataset(), amp::RevisionRule::kLatestByDefault));
    dataset = co_await Try(any_hash ? DatasetOfHash(upstream, named)
                                    : amp::Resolve(upstream.Fresh(), named));
  }
  const std::string& network = request.network();
  if (dataset->kind() != amp::kDerivedKind && network.empty()) {
    co_return SyncTarget{upstream.controller, dataset, amp::SkipsSlots(dataset->kind())};
  }
  const amp::DatasetRef pinned = amp::PinnedRef(*dataset);
  const absl::StatusOr<Sources> read = co_await SourcesOf(upstream, *dataset);
  // The name has just resolved, so a replica lags or the dataset has changed. Both need another
  // look.
  if (absl::IsNotFound(read.status()) && !request.has_sync_job() && !any_hash) {
    co_return absl::UnavailableError(read.status().message());
  }
  const Sources sources = co_await Try(read);
  // Older releases report no network with a range, so only the manifests can expose a wrong one.
  if (!network.empty() && sources.complete && !sources.networks.empty() &&
      !sources.networks.contains(network)) {
    co_return call::InvalidRequest(absl::StrCat(pinned.Dataset(), " is on the network \"",
                                                absl::StrJoin(sources.networks, "\" and \""),
                                                "\", not ", call::Quoted(network)));
  }
  co_return SyncTarget{upstream.controller, dataset, sources.has_solana};
}

}  // namespace ampgw::watch
