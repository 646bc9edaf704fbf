// ManifestService.
#include "server/amp/manifests.h"

#include <algorithm>

#include "server/amp/version.h"
#include "server/fleet/fan_out.h"
#include "server/operations/registration.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

Task<Rows> ManifestRows(const v1::ListManifestsRequest&, Upstream upstream, Window window) {
  const auto list = co_await Try(amp::ListManifests(std::move(upstream)));
  co_return fleet::RowsIn(window, list->manifests(), std::mem_fn(&v1::ManifestSummary::hash));
}

Task<Wire> ListManifests(Gateway& gateway, Call call, const v1::ListManifestsRequest& request) {
  return ListFleet(gateway, std::move(call), request, Order::kByKey, ManifestRows);
}

Task<Wire> GetManifest(Gateway& gateway, Call call, const v1::GetManifestRequest& request) {
  const std::string hash = co_await Try(amp::ParseHash(request.hash()));
  const Upstream upstream = co_await Try(
      fleet::RouteManifestRead(gateway.fleet, std::move(call), request.controller(), hash));
  co_return Wire{(co_await Try(amp::GetManifest(upstream, hash)))->response};
}

Task<Rows> HolderRows(const v1::ListManifestDatasetsRequest& request, Upstream upstream,
                      Window window) {
  const std::string hash = co_await Try(amp::ParseHash(request.hash()));
  const auto list = co_await Try(amp::ListManifestDatasets(std::move(upstream), hash));
  co_return fleet::RowsIn(window, list->datasets(), [](const v1::ManifestDataset& dataset) {
    return fleet::JoinKey(
        {dataset.namespace_(), dataset.name(), amp::VersionSortKey(dataset.version())});
  });
}

Task<Wire> ListManifestDatasets(Gateway& gateway, Call call,
                                const v1::ListManifestDatasetsRequest& request) {
  return ListFleet(gateway, std::move(call), request, Order::kByKey, HolderRows);
}

Task<v1::RegisterManifestResponse> RegisterManifest(Gateway& gateway, Call call,
                                                    const v1::RegisterManifestRequest& request) {
  const Upstream upstream = co_await Try(gateway.fleet.One(call, request.controller()));
  v1::RegisterManifestResponse response;
  response.set_controller(upstream.name());
  response.set_hash(co_await Try(operations::StoreChecked(upstream, request.manifest_json())));
  co_return response;
}

Task<void> DeleteManifest(Gateway& gateway, Call call, const v1::DeleteManifestRequest& request) {
  const Upstream upstream = co_await Try(gateway.fleet.One(call, request.controller()));
  co_return co_await amp::DeleteManifest(upstream, co_await Try(amp::ParseHash(request.hash())));
}

Task<v1::PruneManifestsResponse> PruneManifests(Gateway& gateway, Call call,
                                                const v1::PruneManifestsRequest& request) {
  const Upstream upstream = co_await Try(gateway.fleet.One(call, request.controller()));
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
      Rpc(Role::kReader, ListManifests),        Rpc(Role::kReader, GetManifest),
      Rpc(Role::kReader, ListManifestDatasets), Rpc(Role::kOperator, RegisterManifest),
      Rpc(Role::kAdmin, DeleteManifest),        Rpc(Role::kAdmin, PruneManifests),
  };
}

}  // namespace ampgw::services
