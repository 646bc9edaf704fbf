#include "server/amp/detect.h"

#include <vector>

#include "server/async/when_all.h"

namespace ampgw::amp {
namespace {

Task<void> DetectRoute(Upstream upstream, Feature feature, Request probe) {
  if (upstream.controller->features().Known(feature, upstream.scheduler().Now()).has_value()) {
    co_return absl::OkStatus();
  }
  const absl::Status outcome = (co_await upstream.controller->Read(upstream.call, probe)).status();
  RouteIsMissing(upstream, feature, outcome);
  co_return absl::OkStatus();
}

}  // namespace

Task<void> DetectRoutes(Upstream upstream) {
  const controller::InferredRoutes& routes = upstream.controller->options().routes;
  const DatasetRef invalid{"_", "x", "x"};
  std::vector<Task<void>> probes;
  probes.push_back(
      DetectRoute(upstream, Feature::kJobStatus, Request("GET", routes.job_status, {{"id", 0}})));
  probes.push_back(
      DetectRoute(upstream, Feature::kLineage, RevisionRequest("GET", invalid, "/lineage")));
  probes.push_back(
      DetectRoute(upstream, Feature::kStats, DatasetRequest("GET", routes.dataset_stats, invalid)));
  probes.push_back(DetectRoute(upstream, Feature::kConfigMaps,
                               DatasetRequest("GET", routes.config_map_list, invalid)));
  probes.push_back(DetectRoute(upstream, Feature::kMaterializedDatasets,
                               DatasetRequest("GET", routes.materialized_dataset, invalid)));
  co_return (co_await async::WhenAll(std::move(probes))).status();
}

}  // namespace ampgw::amp
