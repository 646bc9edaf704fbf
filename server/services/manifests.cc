// ManifestService.
#include "server/amp/manifests.h"

#include <algorithm>

#include "server/amp/version.h"
#include "server/fleet/fan_out.h"
#include "server/operations/registration.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

using Routing = Target::Routing;

constexpr auto OnManifest(Routing routing) {
  return [routing](const auto& request) {
    return WithHash({routing, request.controller()}, request.hash());
  };
}

Task<Rows> ManifestRows(const v1::ListManifestsRequest&, Upstream upstream, Window window) {
  const auto list = co_await Try(amp::ListManifests(std::move(upstream)));
  co_return fleet::RowsIn(window, list->manifests(), std::mem_fn(&v1::ManifestSummary::hash));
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
  const auto list = co_await Try(amp::ListManifestDatasets(std::move(upstream), hash));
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
      Rpc(kRead, Role::kReader, OnControllers, ListManifests),
      Rpc(kRead, Role::kReader, OnManifest(Routing::kManifestHolder), GetManifest),
      Rpc(kRead, Role::kReader, OnManifest(Routing::kEvery), ListManifestDatasets),
      Rpc(kWrite, Role::kOperator, OnController, RegisterManifest),
      Rpc(kWrite, Role::kAdmin, OnManifest(Routing::kOnly), DeleteManifest),
      Rpc(kWrite, Role::kAdmin, OnController, PruneManifests),
  };
}

}  // namespace ampgw::services
