// Every RPC, aimed at another team's things. An RPC with no case here fails the test.
#include <map>
#include <vector>

#include "absl/strings/str_replace.h"
#include "tests/core/fleet_teams_fixture.h"

namespace ampgw::test {
namespace {

enum class Expect {
  kDenied,
  // It succeeds, and an admin's same call shows the other team.
  kFiltered,
  // It succeeds, and has nothing of any team.
  kHarmless,
};

struct TeamCase {
  Expect expect;
  // In protobuf's text format. $JOB, $REVISION, $FILE and $HASH are the other team's.
  std::string request;
};

const std::multimap<std::string, TeamCase>& TeamCases() {
  using enum Expect;
  static const auto cases = [] {
    const std::string dataset = R"(dataset: "rival/eth@1.0.0" )";
    const std::string table = R"(table_name: "blocks" )";
    const std::string own = R"(dataset: "payments/eth@1.0.0" )";
    const std::string job = "job { id: $JOB } ";
    const std::string sql = R"(tables { key: "t" value: "SELECT block_num FROM src.blocks" } )";
    const std::string reads = sql + R"(dependencies { key: "src" value: "rival/eth@1.0.0" } )";
    const std::string config_map = R"(namespace: "rival" name: "m" )";
    const std::string manifest = "manifest_json: " + Literal(RawManifest(9));
    std::multimap<std::string, TeamCase> all;
    const auto add = [&all](Expect expect, const std::string& request,
                            std::initializer_list<const char*> methods) {
      for (const char* method : methods) all.insert({method, {expect, request}});
    };
    add(kDenied, dataset,
        {"GetDataset", "GetDatasetManifest", "DescribeDataset", "GetDatasetLineage",
         "GetDatasetStats", "ListDatasetJobs", "DeployDataset", "RestoreDataset",
         "DeleteDatasetVersion", "CompareDataset", "DiagnoseSync", "WatchSync"});
    add(kDenied, R"(dataset: "rival/eth")", {"ListDatasetVersions", "DeleteDataset"});
    add(kDenied, dataset + "until_block: 5", {"WaitSync"});
    add(kDenied, "sync_job { id: $JOB } until_block: 5", {"WatchSync", "WaitSync"});
    add(kDenied, dataset + table, {"RestoreTable", "DeactivateRevision"});
    add(kDenied, own + table + "location_id: $REVISION", {"RestoreTable"});
    add(kDenied, dataset + table + R"(path: "payments/x")", {"CreateRevision"});
    add(kDenied, own + table + R"(path: "rival/eth/blocks/x")", {"CreateRevision"});
    add(kDenied, own + table + R"(path: "payments/../rival/eth")", {"CreateRevision"});
    add(kDenied, own + table + "id: $REVISION", {"ActivateRevision"});
    add(kDenied, "id: $REVISION",
        {"GetRevision", "PruneRevision", "TruncateRevision", "RestoreRevision", "DeleteRevision"});
    add(kDenied, "id: $FILE", {"GetFile"});
    add(kDenied, job,
        {"GetJob", "GetJobProgress", "ListJobEvents", "StopJob", "DeleteJob", "WatchJob",
         "WaitJob"});
    add(kDenied, job + "event_id: 1", {"GetJobEvent"});
    add(kDenied, dataset + "replace: true " + manifest, {"RegisterDataset"});
    add(kDenied, R"(dataset: "payments/x@1.0.0" manifest_hash: "$HASH")", {"RegisterDataset"});
    add(kDenied,
        R"(dataset: "payments/x@1.0.0" manifest_json: )" +
            Literal(DerivedManifest("rival/eth@1.0.0")),
        {"RegisterDataset"});
    add(kDenied, R"(dataset: "payments/x@1.0.0" )" + reads, {"RegisterDerivedDataset"});
    add(kDenied, own + R"(new_version: "2.0.0" )" + reads, {"AddTables"});
    add(kDenied, R"(dataset: "rival/gas@1.0.0" new_version: "2.0.0" )" + sql, {"AddTables"});
    add(kDenied, reads, {"AnalyzeSchema"});
    add(kDenied, reads + R"(dependencies { key: "a" value: "chain/eth@1.0.0" })",
        {"AnalyzeSchema"});
    add(kDenied, "descriptor_json: " + Literal(R"({"kind": "gc", "location_id": $REVISION})"),
        {"CreateJob"});
    add(kDenied,
        "descriptor_json: " + Literal(R"({"kind": "materialize-raw", "dataset_namespace": "rival",
                                          "dataset_name": "eth", "manifest_hash": "$HASH"})"),
        {"CreateJob"});
    add(kDenied, R"(hash: "$HASH")", {"GetManifest", "ListManifestDatasets", "DeleteManifest"});
    add(kDenied, manifest, {"RegisterManifest"});
    add(kDenied, R"(namespace: "rival")",
        {"ListDatasets", "ListSyncStates", "ListDatasetHealth", "ListConfigMaps"});
    add(kDenied, R"(namespace: "rival")", {"ExportProject"});
    add(kDenied, R"(project { namespace: "rival" })",
        {"PlanProject", "CompileProject", "ApplyProject", "GetProjectChecks"});
    add(kDenied, dataset + "delete_data: true", {"RetireDataset"});
    add(kDenied, config_map, {"GetConfigMap", "DeleteConfigMap"});
    add(kDenied, config_map + R"(kind: "k" data_json: "{}")", {"PutConfigMap", "UpdateConfigMap"});
    add(kDenied, "", {"PruneManifests", "ListProviders", "ListWorkers"});
    add(kDenied, R"(name: "p")", {"GetProvider", "DeleteProvider"});
    add(kDenied, R"(name: "p" kind: "evm-rpc")", {"PutProvider"});
    add(kDenied, R"(node_id: "worker-1")", {"GetWorker", "DrainWorker"});
    add(kDenied, job, {"RestartJob"});
    add(kDenied, R"(dataset: "rival/eth")", {"ListRevisions"});
    add(kDenied, R"(dataset: "rival/eth" validate_only: true)", {"DeleteDataset"});
    add(kDenied, "id: $REVISION validate_only: true", {"TruncateRevision"});

    add(kFiltered, "",
        {"ListDatasets", "ListJobs", "ListRevisions", "ListManifests", "ListSyncStates",
         "ListControllers", "WatchJobs", "WatchDatasets"});
    add(kFiltered, "wait { seconds: 2 }", {"ListDatasetHealth"});
    add(kFiltered, "include_settled: true", {"ListJobs", "WatchJobs"});
    add(kFiltered, R"(dataset: "chain/eth@1.0.0" direction: LINEAGE_DIRECTION_BOTH)",
        {"GetDatasetLineage"});
    add(kHarmless, "statuses: [JOB_STATUS_COMPLETED, JOB_STATUS_STOPPED]", {"DeleteJobs"});
    add(kHarmless, "", {"WhoAmI"});
    return all;
  }();
  return cases;
}

TEST_P(TwoTeams, NoRpcShowsOrChangesAnythingOfTheOtherTeam) {
  OptionsOf("eu").namespaces = {"chain", "payments", "rival"};
  eu.End(eu.Deploy("rival/gas@1.0.0"), "STOPPED");
  const int64_t revision = RevisionIn("rival");
  int64_t file = 1;
  while (Get(StrCat("/files/", file))["location_id"] != revision) ++file;
  eu.Set(R"({"manual": true})");
  const auto state = [this] {
    return StrCat(eu.Do("GET", "/datasets"), eu.Do("GET", "/datasets/rival/eth/versions"),
                  eu.Do("GET", "/jobs?status=all"), eu.Do("GET", "/revisions"),
                  eu.Do("GET", "/manifests"), eu.Do("GET", "/providers"));
  };
  const std::string before = state();
  // Gives all that the caller was told. A stream is left after a while.
  const auto run = [this](const google::protobuf::Message& request, const CallOptions& options,
                          absl::Status& status) {
    const std::shared_ptr<RawCall> call = gateway().StartRaw(request, options);
    clock.Advance(Seconds(3));
    status = call->done() ? call->status() : absl::OkStatus();
    call->Cancel();
    std::string told(status.message());
    for (const std::string& response : call->bytes()) told += response;
    return told;
  };

  for (const services::Method& method : services::AllMethods()) {
    const auto [first, end] = TeamCases().equal_range(std::string(method.descriptor->name()));
    EXPECT_NE(first, end) << method.descriptor->name() << " has no case";
    for (auto at = first; at != end; ++at) {
      const auto& [expect, pattern] = at->second;
      const std::string text = absl::StrReplaceAll(pattern, {{"$JOB", StrCat(rival_job)},
                                                             {"$REVISION", StrCat(revision)},
                                                             {"$FILE", StrCat(file)},
                                                             {"$HASH", rival_hash}});
      SCOPED_TRACE(StrCat(at->first, " ", text));
      const auto request = RequestFor(*method.descriptor->output_type(), text);
      const auto shows = [&](const std::string& told, const std::string& secret) {
        return absl::StrContains(told, secret) && !absl::StrContains(text, secret);
      };
      absl::Status status;
      // The admin goes first, and so fills the cache and the pollers.
      if (expect == Expect::kFiltered) {
        const std::string told = run(*request, {}, status);
        EXPECT_TRUE(shows(told, "rival") || shows(told, rival_hash)) << status;
      } else if (!method.kind.writes) {
        run(*request, {}, status);
      }
      const std::string told = run(*request, payments, status);
      if (expect == Expect::kDenied) {
        EXPECT_THAT(status, IsDenied());
      } else {
        EXPECT_THAT(status, IsOk());
      }
      EXPECT_FALSE(shows(told, "rival") || shows(told, rival_hash)) << told;
      ASSERT_EQ(state(), before);
    }
  }
}

}  // namespace
}  // namespace ampgw::test
