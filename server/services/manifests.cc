// ManifestService.
#include "server/amp/manifests.h"

#include <algorithm>
#include <map>
#include <set>

#include "server/amp/datasets.h"
#include "server/amp/rules/version.h"
#include "server/async/when_all.h"
#include "server/fleet/fan_out.h"
#include "server/operations/registration.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

using Routing = Target::Routing;

constexpr auto OnManifest(Routing routing, Target::Scope scope = Target::Scope::kManifest) {
  return [=](const auto& request) {
    return WithHash(In(scope, {routing, request.controller()}), request.hash());
  };
}

// How many of the datasets that the caller may read hold each manifest.
Task<std::map<std::string, uint64_t>> CountReadableHolders(Upstream upstream, Window window) {
  const auto datasets = co_await Try(amp::ListDatasets(upstream));
  std::vector<Task<amp::Shared<v1::ListDatasetVersionsResponse>>> lookups;
  for (const v1::DatasetSummary& dataset : datasets->datasets()) {
    if (!window.Shows(dataset)) continue;
    lookups.push_back(amp::ListVersions(upstream, {dataset.namespace_(), dataset.name(), ""}));
  }
  std::map<std::string, uint64_t> counts;
  for (const auto& list : co_await Try(async::WhenAll(std::move(lookups), amp::kRequestsPerCall))) {
    if (absl::IsNotFound(list.status())) continue;
    co_await Try(list.status());
    std::set<std::string> hashes;
    for (const auto& version : (*list)->versions()) hashes.insert(version.manifest_hash());
    for (const std::string& hash : hashes) ++counts[hash];
  }
  co_return counts;
}

Task<Rows> ManifestRows(const v1::ListManifestsRequest&, Upstream upstream, Window window) {
  const auto list = co_await Try(amp::ListManifests(upstream));
  const auto key_of = std::mem_fn(&v1::ManifestSummary::hash);
  if (window.view.whole()) co_return fleet::RowsIn(window, list->manifests(), key_of);
  const std::map<std::string, uint64_t> counts =
      co_await Try(CountReadableHolders(upstream, window));
  std::vector<v1::ManifestSummary> readable;
  for (const v1::ManifestSummary& manifest : list->manifests()) {
    const auto count = counts.find(manifest.hash());
    if (count != counts.end()) readable.emplace_back(manifest).set_dataset_count(count->second);
  }
  co_return fleet::RowsIn(window, readable, key_of);
}

Task<Wire> ListManifests(const Context& context, const v1::ListManifestsRequest& request) {
  return ListRows(context, request, Order::kByKey, ManifestRows);
}

Task<Wire> GetManifest(const Context& context, const v1::GetManifestRequest&) {
  co_return Wire{
      (co_await Try(amp::GetManifest(context.upstream(), context.target.dataset.revision)))
          ->response};
}

Task<Rows> HolderRows(const v1::ListManifestDatasetsRequest& request, Upstream upstream,
                      Window window) {
  const std::string hash = co_await Try(amp::ParseHash(request.hash()));
  const auto list = co_await Try(amp::ListManifestDatasets(upstream, hash));
  co_return fleet::RowsIn(window, list->datasets(), [](const v1::ManifestDataset& dataset) {
    return fleet::JoinKey(
        {dataset.namespace_(), dataset.name(), amp::VersionSortKey(dataset.version())});
  });
}

Task<Wire> ListManifestDatasets(const Context& context,
                                const v1::ListManifestDatasetsRequest& request) {
  return ListRows(context, request, Order::kByKey, HolderRows);
}

Task<v1::RegisterManifestResponse> RegisterManifest(const Context& context,
                                                    const v1::RegisterManifestRequest& request) {
  const Upstream& upstream = context.upstream();
  v1::RegisterManifestResponse response;
  response.set_controller(upstream.name());
  response.set_hash(co_await Try(operations::StoreChecked(upstream, request.manifest_json())));
  context.hashes.after = response.hash();
  co_return response;
}

Task<void> DeleteManifest(const Context& context, const v1::DeleteManifestRequest&) {
  return amp::DeleteManifest(context.upstream(), context.target.dataset.revision);
}

Task<v1::PruneManifestsResponse> PruneManifests(const Context& context,
                                                const v1::PruneManifestsRequest&) {
  const Upstream& upstream = context.upstream();
  v1::PruneManifestsResponse response;
  response.set_controller(upstream.name());
  response.set_deleted_count(co_await Try(amp::PruneManifests(upstream)));
  const call::Subcall bounded = fleet::FollowUp(upstream);
  const auto left = co_await amp::ListManifests(upstream.With(bounded.call()));
  if (left.ok()) {
    response.set_remaining_count(std::count_if(
        (*left)->manifests().begin(), (*left)->manifests().end(),
        [](const v1::ManifestSummary& manifest) { return manifest.dataset_count() == 0; }));
  }
  co_return response;
}

}  // namespace

std::vector<Method> ManifestMethods() {
  return {
      Rpc(kRead, Role::kReader, OnRows, ListManifests),
      Rpc(kRead, Role::kReader, OnManifest(Routing::kManifestHolder), GetManifest),
      Rpc(kRead, Role::kReader, OnManifest(Routing::kEvery), ListManifestDatasets),
      Rpc(kWrite, Role::kOperator, OnController, RegisterManifest),
      Rpc(kWrite, Role::kAdmin, OnManifest(Routing::kOnly, Target::Scope::kNoNamespace),
          DeleteManifest),
      Rpc(kWrite, Role::kAdmin, OnController, PruneManifests),
  };
}

}  // namespace ampgw::services
