// Reading and deleting datasets.
#include "server/amp/datasets.h"

#include <algorithm>

#include "server/amp/jobs.h"
#include "server/amp/lineage.h"
#include "server/amp/manifests.h"
#include "server/amp/progress.h"
#include "server/amp/rules/version.h"
#include "server/amp/schema.h"
#include "server/call/error.h"
#include "server/fleet/fan_out.h"
#include "server/operations/rights.h"
#include "server/operations/versions.h"
#include "server/services/guard.h"
#include "server/services/lists.h"
#include "server/services/target.h"
#include "server/watch/progress/reading.h"

namespace ampgw::services {
namespace {

using fleet::Subject;

Task<Rows> DatasetRows(const v1::ListDatasetsRequest& request, Upstream upstream, Window window) {
  const auto list = co_await Try(amp::ListDatasets(upstream));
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
    if (window.Shows(*at)) rows.push_back({key_of(*at), at->SerializeAsString()});
  }
  co_return rows;
}

Task<Wire> ListDatasets(const Context& context, const v1::ListDatasetsRequest& request) {
  return ListRows(context, request, Order::kByKey, DatasetRows);
}

Task<Rows> VersionRows(amp::Shared<v1::ListDatasetVersionsResponse> list, const Upstream&,
                       Window window) {
  co_return fleet::RowsIn(window, list->versions(), [](const v1::DatasetVersion& version) {
    return fleet::ReversedKey(amp::VersionSortKey(version.version()));
  });
}

Task<Wire> ListDatasetVersions(const Context& context,
                               const v1::ListDatasetVersionsRequest& request) {
  const Upstream& upstream = context.upstream();
  const auto list = co_await Try(amp::ListVersions(upstream, context.target.dataset));
  v1::ListDatasetVersionsResponse heading = *list;
  heading.clear_versions();
  if (context.call.report->cache == call::CacheResult::kStale && upstream.controller->outage()) {
    *heading.add_unreachable() = fleet::ServedStale(upstream);
  }
  Wire page = co_await Try(
      fleet::ListPage({upstream}, request, Order::kKeyOnly, std::bind_front(VersionRows, list)));
  page.push_back(call::Serialize(heading));
  co_return page;
}

Task<Wire> GetDataset(const Context& context, const v1::GetDatasetRequest&) {
  co_return Wire{
      (co_await Try(amp::GetDataset(context.upstream(), context.target.dataset)))->bytes};
}

Task<Wire> GetDatasetManifest(const Context& context, const v1::GetDatasetManifestRequest&) {
  DatasetRef pinned = co_await Try(Pinned(context));
  co_return Wire{(co_await Try(amp::ManifestOf(context.upstream(), std::move(pinned))))->response};
}

Task<Wire> DescribeDataset(const Context& context, const v1::DescribeDatasetRequest&) {
  DatasetRef pinned = co_await Try(Pinned(context));
  co_return Wire{
      (co_await Try(amp::DescribeDataset(context.upstream(), std::move(pinned))))->bytes};
}

absl::StatusOr<Target> OnLineage(const v1::GetDatasetLineageRequest& request) {
  if (!v1::LineageDirection_IsValid(request.direction())) {
    return call::InvalidRequest("direction must be UPSTREAM, DOWNSTREAM or BOTH");
  }
  const bool readers = request.direction() == v1::LINEAGE_DIRECTION_DOWNSTREAM ||
                       request.direction() == v1::LINEAGE_DIRECTION_BOTH;
  return OnHeldDataset(readers ? Subject::kState : Subject::kDefinition)(request);
}

Task<v1::GetDatasetLineageResponse> GetDatasetLineage(const Context& context,
                                                      const v1::GetDatasetLineageRequest& request) {
  amp::LineageQuery query;
  query.upstream = request.direction() != v1::LINEAGE_DIRECTION_DOWNSTREAM;
  query.downstream = !query.upstream || request.direction() == v1::LINEAGE_DIRECTION_BOTH;
  if (request.has_max_depth()) query.max_depth = request.max_depth();
  if (request.has_max_nodes()) query.max_nodes = request.max_nodes();
  return amp::GetLineage(context.upstream(), context.target.dataset, context.call.view(), query);
}

Task<v1::GetDatasetStatsResponse> GetDatasetStats(const Context& context,
                                                  const v1::GetDatasetStatsRequest&) {
  DatasetRef pinned = co_await Try(Pinned(context));
  v1::GetDatasetStatsResponse stats =
      co_await Try(amp::GetStats(context.upstream(), std::move(pinned)));
  if (!stats.has_job()) co_return stats;
  // Another team's job may fill the tables.
  const absl::Status shown =
      co_await operations::RequireJobRole(context.upstream(), stats.job().id(), Role::kReader, "");
  if (!shown.ok()) watch::HideJob(stats);
  co_return stats;
}

Task<Rows> DatasetJobRows(DatasetRef pinned, Upstream upstream, Window window) {
  std::vector<v1::Job> jobs = co_await Try(amp::ListDatasetJobs(upstream, std::move(pinned)));
  jobs = co_await Try(amp::WithErrors(upstream, std::move(jobs)));
  jobs = co_await Try(operations::WithVersions(upstream, std::move(jobs)));
  co_return fleet::RowsIn(window, jobs,
                          [](const v1::Job& job) { return fleet::AscendingKey(job.id()); });
}

Task<Wire> ListDatasetJobs(const Context& context, const v1::ListDatasetJobsRequest& request) {
  DatasetRef pinned = co_await Try(Pinned(context));
  co_return co_await fleet::ListPage(context.upstreams, request, Order::kByController,
                                     std::bind_front(DatasetJobRows, pinned));
}

// For the audit line: what the version holds now, or `dev` if there is no version. Empty if that
// cannot be read, which must not stop the write.
Task<std::string> HashBefore(const Context& context, DatasetRef dataset) {
  if (dataset.revision.empty()) dataset.revision = std::string(amp::kDev);
  const call::Subcall bounded = fleet::FollowUp(context.upstream(), fleet::Patience::kHalf);
  co_return (co_await amp::HashOfVersion(context.upstream().With(bounded.call()), dataset))
      .value_or("");
}

// `assess` and `remove` each end with a controller and the target's dataset.
template <typename Response, typename Request, typename Assess, typename Remove>
Task<Response> DeleteTarget(const Context& context, const Request& request, Assess assess,
                            Remove remove) {
  const DatasetRef& dataset = context.target.dataset;
  const auto cleared = co_await Try(Guarded<Response>(context, request, [&](Upstream upstream) {
    return assess(context.operation.loader(), std::move(upstream), dataset);
  }));
  if (request.validate_only()) co_return cleared.response;
  context.hashes.before = co_await Try(HashBefore(context, dataset));
  co_await Try(remove(context.upstream(), dataset));
  co_return cleared.response;
}

Task<v1::DeleteDatasetVersionResponse> DeleteDatasetVersion(
    const Context& context, const v1::DeleteDatasetVersionRequest& request) {
  return DeleteTarget<v1::DeleteDatasetVersionResponse>(
      context, request, operations::ImpactOfDeletingVersion, amp::DeleteVersion);
}

Task<v1::DeleteDatasetResponse> DeleteDataset(const Context& context,
                                              const v1::DeleteDatasetRequest& request) {
  return DeleteTarget<v1::DeleteDatasetResponse>(
      context, request, operations::ImpactOfDeletingDataset, amp::DeleteDataset);
}

}  // namespace

std::vector<Method> DatasetMethods() {
  return {
      Rpc(kRead, Role::kReader, OnNamespaces, ListDatasets),
      Rpc(kRead, Role::kReader, OnHeldDataset(Subject::kVersions), ListDatasetVersions),
      Rpc(kRead, Role::kReader, OnHeldDataset(Subject::kDefinition), GetDataset),
      Rpc(kRead, Role::kReader, OnHeldDataset(Subject::kDefinition), GetDatasetManifest),
      Rpc(kRead, Role::kReader, OnHeldDataset(Subject::kDefinition), DescribeDataset),
      Rpc(kRead, Role::kReader, OnLineage, GetDatasetLineage),
      Rpc(kRead, Role::kReader, OnHeldDataset(Subject::kState), GetDatasetStats),
      Rpc(kRead, Role::kReader, OnHeldDataset(Subject::kState), ListDatasetJobs),
      Rpc(kWrite, Role::kAdmin, OnOwnedDataset(RevisionRule::kVersion), DeleteDatasetVersion),
      Rpc(kWrite, Role::kAdmin, OnOwnedDataset(RevisionRule::kNone), DeleteDataset),
  };
}

}  // namespace ampgw::services
