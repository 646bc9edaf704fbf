// Reading and stopping a materialized dataset. routes_schedule.cc starts one.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "sim/deployment.h"
#include "sim/lifecycle.h"
#include "sim/route.h"

namespace ampsim {
namespace {

// It has a leader.
Deployment PathDeployment(const Call& call) {
  const Reference reference = call.PathDataset();
  const Reference by_hash = Pinned(reference, *call.Resolve(reference));
  const Deployment deployment = FindDeployment(call.db().jobs, by_hash);
  if (deployment.Leader(call.features()) == nullptr) {
    throw ApiError(404, "MATERIALIZED_DATASET_NOT_FOUND",
                   absl::StrCat("dataset '", reference.Text(), "' has not been deployed"));
  }
  return deployment;
}

Json NetworkProgress(const Call& call, const Revision& table, const BlockRange& range) {
  if (call.features().hosted) return table.network;
  Json network = Json::object();
  if (!table.network.empty()) network["network"] = table.network;
  network["start_block"] = range.first;
  network["current_block"] = range.last;
  return network;
}

Json MaterializationProgress(const Call& call, const Job& job) {
  Json tables = Json::object();
  std::optional<int64_t> delay;
  for (const auto& [name, table] : TablesWrittenBy(call.world, call.db().storage, job)) {
    const BlockRange* range = table->SyncedRange();
    tables[name] = {
        {"files_count", range ? range->files : 0},
        {"total_size_bytes", range ? range->Bytes() : 0},
        {"watermark_timestamp", range ? Json(absl::ToUnixSeconds(range->last_block_time)) : Json()},
        {"networks", range ? Json::array({NetworkProgress(call, *table, *range)}) : Json::array()}};
    if (range == nullptr) continue;
    delay =
        std::max(delay.value_or(0), absl::ToInt64Seconds(call.world.now - range->last_block_time));
  }
  return {{"tables", std::move(tables)}, {"delay_seconds", delay ? Json(*delay) : Json()}};
}

Reply GetDeployment(Call& call) {
  const bool basic = call.query.contains("view");
  if (basic && call.query.at("view") != "basic") {
    throw BadQuery("view: unknown variant `" + call.query.at("view") + "`");
  }
  const Deployment deployment = PathDeployment(call);
  const Job& leader = *deployment.Leader(call.features());
  Json materialization;
  if (const Job* job = deployment.materialize) {
    materialization = {{"job_id", job->id}, {"status", job->status}};
    if (!basic) materialization["progress"] = MaterializationProgress(call, *job);
  }
  return JsonReply({{"id", leader.id},
                    {"status", leader.status},
                    {"materialization", std::move(materialization)}});
}

Reply ListDeploymentEvents(Call& call) {
  const Deployment deployment = PathDeployment(call);
  Json jobs = Json::array();
  std::map<int64_t, Json> by_id;
  for (const Job* job : {deployment.composite, deployment.materialize, deployment.gc}) {
    if (job == nullptr) continue;
    jobs.push_back({{"job_id", job->id}, {"kind", job->spec.kind}, {"idempotency_key", job->key}});
    for (const JobEvent& event : VisibleEvents(call.world, *job)) {
      by_id[event.id] = {{"id", event.id},
                         {"job_id", job->id},
                         {"created_at", event.created_at},
                         {"node_id", event.node},
                         {"event_type", event.status}};
    }
  }
  Json events = Json::array();
  for (auto& [id, event] : by_id) events.push_back(std::move(event));
  return JsonReply({{"jobs", std::move(jobs)}, {"events", std::move(events)}});
}

Reply DeleteDeployment(Call& call) {
  StopDeployment(call.world, PathDeployment(call));
  return EmptyReply(204);
}

}  // namespace

std::vector<Route> DeploymentRoutes() {
  return {
      {"GET", "/materialized-datasets/{namespace}/{name}/versions/{revision}", GetDeployment,
       "RESOLVE_REVISION_ERROR", nullptr, &Features::materialized_datasets},
      {"DELETE", "/materialized-datasets/{namespace}/{name}/versions/{revision}", DeleteDeployment,
       "RESOLVE_REVISION_ERROR", nullptr, &Features::materialized_datasets},
      {"GET", "/materialized-datasets/{namespace}/{name}/versions/{revision}/events",
       ListDeploymentEvents, "RESOLVE_REVISION_ERROR", nullptr, &Features::materialized_datasets},
  };
}

}  // namespace ampsim
