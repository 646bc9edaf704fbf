// A team's reads and streams. Only `team-sees-its-own` judges their answers.
#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/fleet_service.pb.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "amp/gateway/v1/manifest_service.pb.h"
#include "amp/gateway/v1/project_service.pb.h"
#include "amp/gateway/v1/table_service.pb.h"
#include "google/protobuf/text_format.h"
#include "tests/simulation/teams/callers.h"

namespace ampgw::simulation::teams {
namespace {

template <typename Request, typename Response>
void Look(Cluster& cluster, const std::string& text) {
  Request request;
  if (!google::protobuf::TextFormat::ParseFromString(text, &request))
    throw std::runtime_error(text);
  const call::Caller team = {
      kNamespaces[0], call::Role::kNone, std::nullopt, {{kNamespaces[0], call::Role::kAdmin}}};
  Rpc& rpc = cluster.Stream<Response>(
      cluster.AnyReplica(), User::kAlice, request, {.caller = team}, [](const Response&) {},
      [](const Rpc&) {});
  cluster.Later(cluster.random.Millis(2000, 15000), [&cluster, &rpc] { cluster.Cancel(rpc); });
}

}  // namespace

void Callers::LookAround() {
  std::vector<Reference> own;
  for (const Reference& link : ledger_.now().links) {
    if (NamespaceOf(link.first) == kNamespaces[0]) own.push_back(link);
  }
  if (own.empty()) return;
  const auto& [name, hash] = random_.Pick(own);
  const std::string dataset = absl::StrCat("dataset: '", name, "@", hash, "' ");
  const std::vector<std::pair<void (*)(Cluster&, const std::string&), std::string>> looks = {
      {Look<v1::WatchJobsRequest, v1::WatchJobsResponse>,
       "include_settled: true include_progress: true"},
      {Look<v1::WatchDatasetsRequest, v1::WatchDatasetsResponse>, ""},
      {Look<v1::WatchSyncRequest, v1::WatchSyncResponse>,
       dataset + "until_block: 500 stall_timeout { seconds: 2 }"},
      {Look<v1::WatchSyncRequest, v1::WatchSyncResponse>,
       dataset + "until_completed: true max_failures: 1"},
      {Look<v1::DiagnoseSyncRequest, v1::DiagnoseSyncResponse>, dataset},
      {Look<v1::GetDatasetStatsRequest, v1::GetDatasetStatsResponse>, dataset},
      {Look<v1::CompareDatasetRequest, v1::CompareDatasetResponse>, dataset},
      {Look<v1::GetDatasetLineageRequest, v1::GetDatasetLineageResponse>,
       dataset + "direction: LINEAGE_DIRECTION_BOTH"},
      {Look<v1::ListDatasetJobsRequest, v1::ListDatasetJobsResponse>, dataset},
      {Look<v1::ListJobsRequest, v1::ListJobsResponse>, "include_settled: true"},
      {Look<v1::ListSyncStatesRequest, v1::ListSyncStatesResponse>, ""},
      {Look<v1::ListDatasetHealthRequest, v1::ListDatasetHealthResponse>, ""},
      {Look<v1::ListRevisionsRequest, v1::ListRevisionsResponse>,
       random_.Percent(50) ? dataset : ""},
      {Look<v1::ListManifestDatasetsRequest, v1::ListManifestDatasetsResponse>,
       "hash: '" + hash + "'"},
      {Look<v1::ExportProjectRequest, v1::ExportProjectResponse>,
       absl::StrCat("namespace: '", kNamespaces[0], "'")},
      {Look<v1::DeleteDatasetRequest, v1::DeleteDatasetResponse>,
       "dataset: '" + name + "' validate_only: true"},
  };
  for (int count = 0; count < 3; ++count) {
    const auto& [look, request] = random_.Pick(looks);
    look(cluster_, request);
  }
}

}  // namespace ampgw::simulation::teams
