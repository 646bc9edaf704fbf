#include "client/cli/views/catalog_view.h"

#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace ampgw::cli {
namespace {

std::string VersionAndHash(const std::string& version, const std::string& hash) {
  return absl::StrCat(version, version.empty() ? "(" : " (", ShortHash(hash), ")");
}

std::string DatasetEventText(const v1::DatasetEvent& event) {
  const std::string now = VersionAndHash(event.version(), event.manifest_hash());
  switch (event.kind()) {
    case v1::DATASET_EVENT_KIND_VERSION_ADDED:
      return "added " + now;
    case v1::DATASET_EVENT_KIND_VERSION_MOVED:
      return absl::StrCat("moved ", event.version(), " from ",
                          ShortHash(event.previous_manifest_hash()), " to ",
                          ShortHash(event.manifest_hash()));
    case v1::DATASET_EVENT_KIND_VERSION_REMOVED:
      return "removed " + event.version();
    case v1::DATASET_EVENT_KIND_LATEST_MOVED:
      if (event.previous_manifest_hash().empty()) return "latest is " + now;
      return absl::StrCat("latest is ", now, ", was ",
                          VersionAndHash(event.previous_version(), event.previous_manifest_hash()));
    default:
      return "changed " + now;
  }
}

// `exact` is for two types that read the same, such as timestamps in two zones.
std::string ColumnTypeText(const v1::Column& column, bool exact) {
  return absl::StrCat(exact ? column.type_json() : column.type(),
                      column.nullable() ? "" : " not null");
}

Line SchemaChangeLine(const v1::SchemaChange& change) {
  std::string text = absl::StrCat(
      "    ", EnumWords(*v1::SchemaChangeKind_descriptor(), change.kind()), ": ", change.table());
  if (!change.column().empty()) absl::StrAppend(&text, ".", change.column());
  const bool exact = change.kind() == v1::SCHEMA_CHANGE_KIND_COLUMN_RETYPED &&
                     change.before().type() == change.after().type();
  if (change.has_before()) absl::StrAppend(&text, ", was ", ColumnTypeText(change.before(), exact));
  if (change.has_after()) absl::StrAppend(&text, ", is ", ColumnTypeText(change.after(), exact));
  if (!change.breaking()) return {text};
  return {text, {" (breaking)", Style::kBad}};
}

}  // namespace

Lines SchemaDiffLines(const v1::SchemaDiff& diff) {
  if (!diff.error().empty())
    return {Line{Span("    schema not compared: " + diff.error(), Style::kWarning)}};
  if (diff.changes().empty()) return {Line{Span("    same schema", Style::kDim)}};
  Lines lines;
  lines.reserve(diff.changes().size());
  for (const v1::SchemaChange& change : diff.changes()) lines.push_back(SchemaChangeLine(change));
  return lines;
}

Lines DatasetChangeLines(const v1::DatasetChange& change) {
  const v1::DatasetState& state = change.dataset();
  const std::string label =
      absl::StrCat(state.controller(), "  ", state.namespace_(), "/", state.name(), "  ");
  if (change.deleted()) return {Line{label, {"deleted", Style::kWarning}}};
  if (change.events().empty()) {
    return {Line{absl::StrCat(label, state.versions_size(),
                              state.versions_size() == 1 ? " version" : " versions", ", latest is ",
                              VersionAndHash(state.latest(), state.latest_hash()))}};
  }
  Lines lines;
  // `latest` often moves with its version, between the same two manifests.
  std::set<std::pair<std::string, std::string>> compared;
  for (const v1::DatasetEvent& event : change.events()) {
    lines.push_back({label, DatasetEventText(event)});
    if (event.has_schema_diff() &&
        compared.emplace(event.previous_manifest_hash(), event.manifest_hash()).second) {
      Append(lines, SchemaDiffLines(event.schema_diff()));
    }
  }
  return lines;
}

}  // namespace ampgw::cli
