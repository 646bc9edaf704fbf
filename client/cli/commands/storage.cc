#include "absl/strings/str_cat.h"
#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"

namespace ampgw::cli {
namespace {

Lines PrunedManifestsView(const v1::PruneManifestsResponse& pruned) {
  return {{FillIn("Deleted {deleted_count} manifests on {controller}; ", {&pruned}),
           pruned.has_remaining_count()
               ? FillIn("{remaining_count} unlinked ones remain.", {&pruned})
               : "Amp did not say how many unlinked ones remain."}};
}

Lines RevisionsView(const v1::ListRevisionsResponse& response) {
  Lines rows;
  rows.reserve(response.revisions_size());
  for (const v1::Revision& revision : response.revisions()) {
    const v1::RevisionMetadata& table = revision.metadata();
    rows.push_back({FieldText(revision, "id"), revision.controller(), table.dataset_namespace(),
                    table.dataset_name(), FormatVersions(revision, table.manifest_hash()),
                    table.table_name(), FieldText(revision, "active"),
                    FieldText(revision, "writer"),
                    revision.unused() ? Span("unused", Style::kWarning)
                                      : Span(revision.has_unused() ? "used" : ""),
                    revision.path()});
  }
  return TitledTable({"REVISION", "CONTROLLER", "NAMESPACE", "NAME", "VERSIONS", "TABLE", "ACTIVE",
                      "WRITER", "USE", "PATH"},
                     rows);
}

}  // namespace

CommandGroup ManifestCommands() {
  const Argument hash = {"HASH", "hash", "The hash, or its first digits"};
  const std::string example = "2dbf16e8a4d1c526e3893341d1945040d51ea1b68d1c420e402be59b0646fcfa";
  std::vector<Command> commands = {
      {.names = {"list", "ls"},
       .summary = "List the stored manifests",
       .request = v1::ListManifestsRequest::descriptor(),
       .examples = {""},
       .action = ShowTable("manifests", {{"HASH", "hash"},
                                         {"CONTROLLER", "controller"},
                                         {"KIND", "kind"},
                                         {"DATASETS", "dataset_count"}})},
      {.names = {"get", "inspect"},
       .summary = "Print a manifest",
       .request = v1::GetManifestRequest::descriptor(),
       .arguments = {hash},
       .examples = {example},
       .action = ShowDocument("manifest_json")},
      {.names = {"datasets"},
       .summary = "List the versions that hold a manifest",
       .request = v1::ListManifestDatasetsRequest::descriptor(),
       .arguments = {hash},
       .examples = {example},
       .action = ShowTable("datasets", {{"NAMESPACE", "namespace"},
                                        {"NAME", "name"},
                                        {"VERSION", "version"},
                                        {"CONTROLLER", "controller"}})},
      {.names = {"register"},
       .summary = "Store a manifest without naming it, and print its hash",
       .request = v1::RegisterManifestRequest::descriptor(),
       .arguments = {{"MANIFEST", "manifest_json", "A file, or - for standard input"}},
       .examples = {"eth.json --controller eu"},
       .action = Say("{hash}")},
      {.names = {"delete", "rm"},
       .summary = "Delete a manifest that no dataset links",
       .request = v1::DeleteManifestRequest::descriptor(),
       .arguments = {hash},
       .examples = {example},
       .question = "Delete manifest {hash}",
       .action = Say("Manifest {hash} is gone, if it ever existed.")},
      {.names = {"prune"},
       .summary = "Delete every manifest that no dataset links",
       .request = v1::PruneManifestsRequest::descriptor(),
       .examples = {"--controller eu"},
       .question = "Delete every unlinked manifest",
       .action = Show(PrunedManifestsView)},
  };
  return {{"manifests", "manifest"}, "Stored definitions, by hash", commands};
}

CommandGroup RevisionCommands() {
  const Argument id = {"REVISION", "id", "The table revision's id"};
  const Argument dataset = {"DATASET", "dataset", "namespace/name@revision"};
  const Argument table = {"TABLE", "table_name", "The table"};
  std::vector<Command> commands = {
      {.names = {"list", "ls"},
       .summary = "List table revisions",
       .request = v1::ListRevisionsRequest::descriptor(),
       .arguments = {{"--dataset", "dataset", "Only those of this namespace/name[@revision]"},
                     Switch("--active", "active", "Only those that queries read"),
                     {"--inactive", "active", "Only the others", "false"},
                     {"--last-id", "last_id", "Only revisions with a lower id"}},
       .examples = {"--active", "--dataset acme/eth"},
       .action = Show(RevisionsView)},
      {.names = {"get", "inspect", "describe"},
       .summary = "Show a table revision",
       .request = v1::GetRevisionRequest::descriptor(),
       .arguments = {id},
       .examples = {"7 --controller eu"},
       .action = ShowDetails()},
      {.names = {"create", "register"},
       .summary = "Register a path in storage as an inactive revision of a table",
       .request = v1::CreateRevisionRequest::descriptor(),
       .arguments = {dataset, table, {"PATH", "path", "Relative to Amp's data directory"}},
       .examples = {"acme/eth@1.0.0 logs backups/logs"},
       .action = Say("{path} is revision {location_id} on {controller}.")},
      {.names = {"activate"},
       .summary = "Make a revision the one that a table's queries read",
       .request = v1::ActivateRevisionRequest::descriptor(),
       .arguments = {id, dataset, table},
       .examples = {"7 acme/eth@1.0.0 logs"},
       .action = Say("Table {table_name} of {dataset} now reads revision {id}.")},
      {.names = {"deactivate"},
       .summary = "Leave a table with no active revision",
       .request = v1::DeactivateRevisionRequest::descriptor(),
       .arguments = {dataset, table},
       .examples = {"acme/eth@1.0.0 logs"},
       .question = "Take table {table_name} of {dataset} away from its queries",
       .action = Say("Table {table_name} of {dataset} has no active revision.")},
      {.names = {"restore"},
       .summary = "Register the files that are in a revision's folder",
       .request = v1::RestoreRevisionRequest::descriptor(),
       .arguments = {id},
       .examples = {"7"},
       .action = Say("Revision {id} has {total_files} files.")},
      {.names = {"prune"},
       .summary = "Schedule a revision's non-canonical files for deletion",
       .request = v1::PruneRevisionRequest::descriptor(),
       .arguments = {id,
                     {"--before-block", "before_block", "Only files that end before it"},
                     {"--gc-delay-secs", "gc_delay_secs", "Until they go; Amp's default is 3600"}},
       .examples = {"7 --before-block 1000"},
       .question = "Delete the non-canonical files of revision {id}",
       .action = Say("{files_scheduled} files will be deleted in {gc_delay_secs} seconds.")},
      {.names = {"truncate"},
       .summary = "Delete an inactive revision and its files now",
       .request = v1::TruncateRevisionRequest::descriptor(),
       .arguments = {id, {"--concurrency", "concurrency", "Files to delete at once"}},
       .examples = {"7 --timeout 10m"},
       .question = "Delete revision {id} and all its files",
       .action = Say("Deleted revision {id} and its {files_deleted} files.")},
      {.names = {"delete", "rm"},
       .summary = "Delete an inactive revision's record; its files stay",
       .request = v1::DeleteRevisionRequest::descriptor(),
       .arguments = {id},
       .examples = {"7"},
       .question = "Delete revision {id}",
       .action = Say("Deleted the record of revision {id}. Its files stay in storage.")},
  };
  return {{"revisions", "revision", "tables", "table"},
          "Table revisions: the places in storage that hold a table's files",
          commands};
}

CommandGroup FileCommands() {
  std::vector<Command> commands = {
      {.names = {"get", "inspect", "describe"},
       .summary = "Show a file's record",
       .request = v1::GetFileRequest::descriptor(),
       .arguments = {{"FILE", "id", "The file's id"}},
       .examples = {"12 --controller eu"},
       .action = ShowDetails()},
  };
  return {{"files", "file"}, "The Parquet files of table revisions", commands};
}

}  // namespace ampgw::cli
