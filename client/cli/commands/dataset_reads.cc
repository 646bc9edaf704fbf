#include "absl/strings/str_cat.h"
#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/follow.h"
#include "client/cli/views/dataset_views.h"
#include "client/cli/views/fleet_views.h"
#include "client/cli/views/health_view.h"

namespace ampgw::cli {
namespace {

Lines DatasetsView(const v1::ListDatasetsResponse& response) {
  Lines rows;
  for (const v1::DatasetSummary& dataset : response.datasets()) {
    rows.push_back({absl::StrCat(dataset.namespace_(), "/", dataset.name()), dataset.controller(),
                    dataset.highest_version(), absl::StrCat(dataset.versions_size())});
  }
  return TitledTable({"DATASET", "CONTROLLER", "HIGHEST", "VERSIONS"}, rows);
}

Lines StatsView(const v1::GetDatasetStatsResponse& stats) {
  Lines lines = {{FillIn("Job {job} is ", {&stats}), StatusSpan(stats.job_status_text())}};
  Append(lines, TableView(stats, "tables",
                          {{"TABLE", "name"},
                           {"BLOCKS", "synced_ranges"},
                           {"ROWS", "row_count"},
                           {"SYNCED THROUGH", "data_synced_through"},
                           {"LAG", "data_lag"}}));
  return lines;
}

absl::Status ShowLineage(Invocation& run) {
  if (run.json && run.extras.contains("--dot")) {
    return absl::InvalidArgumentError("--dot and --json exclude each other");
  }
  return Present(run, [&](const Message& response) {
    const auto& lineage = dynamic_cast<const v1::GetDatasetLineageResponse&>(response);
    if (lineage.truncated()) run.console.Warn("a limit cut the graph short");
    if (!lineage.cycles().empty()) run.console.Warn(FillIn("in a cycle: {cycles}", {&lineage}));
    return run.extras.contains("--dot") ? LineageDot(lineage) : LineageTree(lineage);
  });
}

}  // namespace

std::vector<Command> DatasetReadCommands() {
  const Argument dataset = {"DATASET", "dataset", "namespace/name@revision; by default @latest"};
  return {
      {.names = {"list", "ls"},
       .summary = "List the datasets of every controller",
       .request = v1::ListDatasetsRequest::descriptor(),
       .arguments = {{"--namespace", "namespace", "Only this namespace"}},
       .examples = {"", "--controller eu --namespace acme"},
       .action = Show(DatasetsView)},
      {.names = {"versions"},
       .summary = "List a dataset's versions",
       .request = v1::ListDatasetVersionsRequest::descriptor(),
       .arguments = {{"DATASET", "dataset", "namespace/name"}},
       .examples = {"acme/eth"},
       .action = Show(VersionsView)},
      {.names = {"watch"},
       .summary = "Print the catalog, then each change with what differs in the schema",
       .request = v1::WatchDatasetsRequest::descriptor(),
       .arguments = {{"[DATASET]", "datasets", "Only these, each namespace/name"},
                     {"--namespace", "namespace", "Only this namespace"}},
       .examples = {"--namespace acme", "acme/eth acme/gas"},
       .action = FollowDatasets},
      {.names = {"get", "inspect"},
       .summary = "Show what a revision resolves to",
       .request = v1::GetDatasetRequest::descriptor(),
       .arguments = {dataset},
       .examples = {"acme/eth@1.0.0"},
       .action = ShowDetails()},
      {.names = {"describe"},
       .summary = "Show a revision's tables and columns",
       .request = v1::DescribeDatasetRequest::descriptor(),
       .arguments = {dataset},
       .examples = {"acme/eth"},
       .action = Show(DescriptionView)},
      {.names = {"manifest"},
       .summary = "Print a revision's manifest",
       .request = v1::GetDatasetManifestRequest::descriptor(),
       .arguments = {dataset},
       .examples = {"acme/eth@1.0.0"},
       .action = ShowDocument("manifest_json")},
      {.names = {"lineage"},
       .summary = "Draw what a dataset reads, or what reads it",
       .request = v1::GetDatasetLineageRequest::descriptor(),
       .arguments = {dataset,
                     {"--direction", "direction", "Default upstream: what it reads"},
                     {"--max-depth", "max_depth", "Steps to follow"},
                     {"--max-nodes", "max_nodes", "Datasets to show in each direction"},
                     Switch("--dot", "", "Print Graphviz instead of a tree")},
       .examples = {"acme/gas", "acme/eth --direction both --dot"},
       .action = ShowLineage},
      {.names = {"stats"},
       .summary = "Show how far each table has synced",
       .request = v1::GetDatasetStatsRequest::descriptor(),
       .arguments = {dataset},
       .examples = {"acme/eth"},
       .action = Show(StatsView)},
      {.names = {"jobs"},
       .summary = "List a revision's jobs",
       .request = v1::ListDatasetJobsRequest::descriptor(),
       .arguments = {dataset},
       .examples = {"acme/eth@1.0.0"},
       .action = ShowJobTable()},
      {.names = {"health"},
       .summary = "List what readers get of each dataset, as one call reports it",
       .request = v1::ListDatasetHealthRequest::descriptor(),
       .arguments = {{"--namespace", "namespace", "Only this namespace"},
                     {"--max-lag", "max_lag",
                      "Data this far behind, and not gaining, is stale; default 30m"},
                     {"--max-age", "max_age", "Accept progress this old; default 0"},
                     {"--wait", "wait", "Spend this long on reading progress; default 20s"}},
       .examples = {"--namespace acme", "--wait 0s"},
       .action = Show(HealthView)},
      {.names = {"compare"},
       .summary = "Say whether the controllers agree about a revision",
       .request = v1::CompareDatasetRequest::descriptor(),
       .arguments = {dataset},
       .examples = {"acme/eth@1.0.0"},
       .action = Show(ComparisonView)},
  };
}

}  // namespace ampgw::cli
