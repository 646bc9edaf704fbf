// Reading and deleting datasets.
#include "server/amp/datasets.h"

#include <algorithm>

#include "server/amp/jobs.h"
#include "server/amp/lineage.h"
#include "server/amp/manifests.h"
#include "server/amp/progress.h"
#include "server/amp/schema.h"
#include "server/amp/version.h"
#include "server/call/error.h"
#include "server/fleet/fan_out.h"
#include "server/services/lists.h"
#include "server/services/target.h"

namespace ampgw::services {
namespace {

using fleet::Subject;

Task<Rows> DatasetRows(const v1::ListDatasetsRequest& request, Upstream upstream, Window window) {
  const auto list = co_await Try(amp::ListDatasets(std::move(upstream)));
  const std::string& ns = request.namespace_();
  const auto key_of = [](const v1::DatasetSummary& dataset) {
    return fleet::JoinKey({dataset.namespace_(), dataset.name()});
  };
  // The list is in key order, so a page costs the same however long the list is.
  const auto end = list->datasets().end();
  auto at = std::partition_point(list->datasets().begin(), end, [&](const auto& dataset) {
    return dataset.namespace_() < ns || !window.Includes(key_of(dataset));
  });
  Rows rows;
  for (; at != end && rows.size() < window.limit && (ns.empty() || at->namespace_() == ns); ++at) {
    rows.push_back({key_of(*at), at->SerializeAsString()});
  }
  co_return rows;
}

Task<Wire> ListDatasets(Gateway& gateway, Call call, const v1::ListDatasetsRequest& request) {
  if (!request.namespace_().empty()) co_await Try(amp::CheckNamespace(request.namespace_()));
  co_return co_await ListFleet(gateway, std::move(call), request, Order::kByKey, DatasetRows);
}

Task<Rows> VersionRows(amp::Shared<v1::ListDatasetVersionsResponse> list, const Upstream&,
                       Window window) {
  co_return fleet::RowsIn(window, list->versions(), [](const v1::DatasetVersion& version) {
    return fleet::ReversedKey(amp::VersionSortKey(version.version()));
  });
}

Task<Wire> ListDatasetVersions(Gateway& gateway, Call call,
                               const v1::ListDatasetVersionsRequest& request) {
  const DatasetTarget target = co_await Try(ReadTarget(gateway, call, request, Subject::kVersions));
  const auto list = co_await Try(amp::ListVersions(target.upstream, target.dataset));
  v1::ListDatasetVersionsResponse heading = *list;
  heading.clear_versions();
  if (call.report->cache == call::CacheResult::kStale && target.upstream.controller->outage()) {
    *heading.add_unreachable() = fleet::ServedStale(target.upstream);
  }
  Wire page = co_await Try(fleet::ListPage({target.upstream}, request, Order::kKeyOnly,
                                           std::bind_front(VersionRows, list)));
  page.push_back(call::Serialize(heading));
  co_return page;
}

Task<Wire> GetDataset(Gateway& gateway, Call call, const v1::GetDatasetRequest& request) {
  auto [upstream, dataset] =
      co_await Try(ReadTarget(gateway, std::move(call), request, Subject::kDefinition));
  co_return Wire{(co_await Try(amp::GetDataset(std::move(upstream), std::move(dataset))))->bytes};
}

Task<Wire> GetDatasetManifest(Gateway& gateway, Call call,
                              const v1::GetDatasetManifestRequest& request) {
  auto [upstream, pinned] =
      co_await Try(Pinned(ReadTarget(gateway, std::move(call), request, Subject::kDefinition)));
  co_return Wire{(co_await Try(amp::ManifestOf(std::move(upstream), std::move(pinned))))->response};
}

Task<Wire> DescribeDataset(Gateway& gateway, Call call, const v1::DescribeDatasetRequest& request) {
  const auto [upstream, pinned] =
      co_await Try(Pinned(ReadTarget(gateway, std::move(call), request, Subject::kDefinition)));
  co_return Wire{(co_await Try(amp::DescribeDataset(upstream, pinned)))->bytes};
}

Task<v1::GetDatasetLineageResponse> GetDatasetLineage(Gateway& gateway, Call call,
                                                      const v1::GetDatasetLineageRequest& request) {
  if (!v1::LineageDirection_IsValid(request.direction())) {
    co_return call::InvalidRequest("direction must be UPSTREAM, DOWNSTREAM or BOTH");
  }
  amp::LineageQuery query;
  query.upstream = request.direction() != v1::LINEAGE_DIRECTION_DOWNSTREAM;
  query.downstream = !query.upstream || request.direction() == v1::LINEAGE_DIRECTION_BOTH;
  if (request.has_max_depth()) query.max_depth = request.max_depth();
  if (request.has_max_nodes()) query.max_nodes = request.max_nodes();
  const auto [upstream, dataset] =
      co_await Try(ReadTarget(gateway, std::move(call), request,
                              query.downstream ? Subject::kState : Subject::kDefinition));
  co_return co_await amp::GetLineage(upstream, dataset, query);
}

Task<v1::GetDatasetStatsResponse> GetDatasetStats(Gateway& gateway, Call call,
                                                  const v1::GetDatasetStatsRequest& request) {
  const auto [upstream, pinned] =
      co_await Try(Pinned(ReadTarget(gateway, std::move(call), request, Subject::kState)));
  co_return co_await amp::GetStats(upstream, pinned);
}

Task<Rows> DatasetJobRows(DatasetRef pinned, Upstream upstream, Window window) {
  std::vector<v1::Job> jobs = co_await Try(amp::ListDatasetJobs(upstream, std::move(pinned)));
  jobs = co_await Try(amp::WithErrors(upstream, std::move(jobs)));
  co_return fleet::RowsIn(window, jobs,
                          [](const v1::Job& job) { return fleet::AscendingKey(job.id()); });
}

Task<Wire> ListDatasetJobs(Gateway& gateway, Call call, const v1::ListDatasetJobsRequest& request) {
  const auto [upstream, pinned] =
      co_await Try(Pinned(ReadTarget(gateway, std::move(call), request, Subject::kState)));
  co_return co_await ListOne(upstream, request, std::bind_front(DatasetJobRows, pinned));
}

Task<void> DeleteDatasetVersion(Gateway& gateway, Call call,
                                const v1::DeleteDatasetVersionRequest& request) {
  const auto [upstream, dataset] =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kVersion));
  co_return co_await amp::DeleteVersion(upstream, dataset);
}

Task<void> DeleteDataset(Gateway& gateway, Call call, const v1::DeleteDatasetRequest& request) {
  const auto [upstream, dataset] =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kNone));
  co_return co_await amp::DeleteDataset(upstream, dataset);
}

}  // namespace

std::vector<Method> DatasetMethods() {
  return {
      Rpc(Role::kReader, ListDatasets),        Rpc(Role::kReader, ListDatasetVersions),
      Rpc(Role::kReader, GetDataset),          Rpc(Role::kReader, GetDatasetManifest),
      Rpc(Role::kReader, DescribeDataset),     Rpc(Role::kReader, GetDatasetLineage),
      Rpc(Role::kReader, GetDatasetStats),     Rpc(Role::kReader, ListDatasetJobs),
      Rpc(Role::kAdmin, DeleteDatasetVersion), Rpc(Role::kAdmin, DeleteDataset),
  };
}

}  // namespace ampgw::services
