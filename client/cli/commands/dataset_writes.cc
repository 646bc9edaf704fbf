#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/request_builder.h"
#include "client/cli/views/dataset_views.h"

namespace ampgw::cli {
namespace {

Action SayRegistered() {
  return Say(
      "Registered {dataset.namespace}/{dataset.name}@{dataset.revision} on {dataset.controller}: "
      "manifest {dataset.manifest_hash}");
}

absl::Status Register(Invocation& run) {
  std::string dataset = run.As<v1::RegisterDatasetRequest>().dataset();
  if (const auto tag = run.extras.find("--tag"); tag != run.extras.end()) {
    if (absl::StrContains(dataset, '@')) {
      return absl::InvalidArgumentError("give the version after @ or with --tag, not both");
    }
    absl::StrAppend(&dataset, "@", tag->second);
  }
  const std::string& manifest = run.extras["MANIFEST"];
  const bool is_hash =
      manifest.size() == 64 && std::all_of(manifest.begin(), manifest.end(), absl::ascii_isxdigit);
  absl::Status status = SetField(run.request, "dataset", dataset, run.console.in());
  status.Update(SetField(run.request, is_hash ? "manifest_hash" : "manifest_json", manifest,
                         run.console.in()));
  return status.ok() ? SayRegistered()(run) : status;
}

Lines AnalysisView(const v1::AnalyzeSchemaResponse& response) {
  return SchemasView(response.schemas());
}

Lines RestoredView(const v1::RestoreDatasetResponse& response) {
  if (response.has_total_files()) return {{FillIn("Restored {total_files} files.", {&response})}};
  return TableView(response, "tables",
                   {{"TABLE", "table_name"}, {"REVISION", "location_id"}, {"URL", "url"}});
}

}  // namespace

std::vector<Command> DatasetWriteCommands() {
  const Argument version = {"DATASET", "dataset", "namespace/name@version; without one, only dev"};
  const Argument revision = {"DATASET", "dataset", "namespace/name@revision"};
  const Argument tables = Required("--table", "tables", "NAME=SQL or NAME=@FILE; repeatable");
  const Argument dependencies = {"--dependency", "dependencies",
                                 "ALIAS=namespace/name@version; repeatable"};
  const Argument functions = {"--functions", "functions_json", "JavaScript functions, as JSON"};
  const Argument network = {"--network", "network", "The chain of the new tables' rows"};
  const Argument replace = Switch("--replace", "replace", "Move a version that already exists");
  return {
      {.names = {"register"},
       .summary = "Store a manifest as a version of a dataset",
       .request = v1::RegisterDatasetRequest::descriptor(),
       .arguments = {version,
                     {"MANIFEST", "", "A file, - for standard input, or a stored manifest's hash"},
                     {"--tag", "", "The version, as ampctl takes it"},
                     replace},
       .examples = {"acme/eth@1.0.0 eth.json", "acme/eth eth.json --tag 1.0.1 --controller eu"},
       .action = Register},
      {.names = {"derive"},
       .summary = "Register a dataset whose tables are SQL over other datasets",
       .request = v1::RegisterDerivedDatasetRequest::descriptor(),
       .arguments = {version,
                     tables,
                     dependencies,
                     functions,
                     {"--table-options", "table_options_json",
                      "A JSON file of each table's further keys, such as sorted_by"},
                     network,
                     replace},
       .examples = {"acme/gas@1.0.0 --dependency eth=acme/eth@1.0.0 --table gas=@gas.sql"},
       .action = SayRegistered()},
      {.names = {"add-tables"},
       .summary = "Register a new version of a derived dataset, with more tables",
       .request = v1::AddTablesRequest::descriptor(),
       .arguments = {revision,
                     {"NEW_VERSION", "new_version", "The version to register"},
                     tables,
                     dependencies,
                     network,
                     replace},
       .examples = {"acme/gas@1.0.0 1.1.0 --table fees=@fees.sql"},
       .action = SayRegistered()},
      {.names = {"analyze"},
       .summary = "Show the columns that SQL would produce, and store nothing",
       .request = v1::AnalyzeSchemaRequest::descriptor(),
       .arguments = {tables, dependencies, functions},
       .examples = {"--dependency eth=acme/eth@1.0.0 --table gas=@gas.sql"},
       .action = Show(AnalysisView)},
      {.names = {"restore"},
       .summary = "Restore every table of a revision from the files in storage",
       .request = v1::RestoreDatasetRequest::descriptor(),
       .arguments = {revision},
       .examples = {"acme/eth@1.0.0 --timeout 10m"},
       .action = Show(RestoredView)},
      {.names = {"restore-table"},
       .summary = "Restore one table from the files in storage",
       .request = v1::RestoreTableRequest::descriptor(),
       .arguments = {revision,
                     {"TABLE", "table_name", "The table"},
                     {"--revision", "location_id", "The table revision to activate"}},
       .examples = {"acme/eth@1.0.0 logs"},
       .action = Say("Restored table {table_name} of {dataset}.")},
      {.names = {"delete-version"},
       .summary = "Remove one version, which breaks its readers at once; jobs and data stay",
       .request = v1::DeleteDatasetVersionRequest::descriptor(),
       .arguments = {{"DATASET", "dataset", "namespace/name@version"}},
       .examples = {"acme/eth@0.9.0", "acme/eth@0.9.0 --validate-only"},
       .question = "Delete the version {dataset}",
       .action = Say("{dataset} is gone, if it ever existed.")},
      {.names = {"delete", "rm"},
       .summary = "Remove every version, which breaks their readers at once; jobs and data stay",
       .request = v1::DeleteDatasetRequest::descriptor(),
       .arguments = {{"DATASET", "dataset", "namespace/name"}},
       .examples = {"acme/eth"},
       .question = "Delete every version of {dataset}",
       .action = Say("{dataset} is gone, if it ever existed.")},
  };
}

}  // namespace ampgw::cli
