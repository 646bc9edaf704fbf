#include "server/amp/rules/manifest_checks.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "server/amp/rules/names.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::amp {
namespace {

// Other mistakes of shape are left for Amp to name.
std::vector<json::Member> TablesOf(json::Value manifest) {
  std::vector<json::Member> tables;
  if (manifest["tables"].is_object()) tables = manifest["tables"].Members();
  std::erase_if(tables, [](const json::Member& table) { return !table.value.is_object(); });
  return tables;
}

// Dropping an empty value changes nothing.
bool SaysSomething(json::Value value) {
  const std::string text = value.Json();
  return value.present() && text != "[]" && text != "{}" && text != "false" && text != "0";
}

absl::Status InvalidManifest(absl::string_view problem) {
  return call::Error(absl::StatusCode::kInvalidArgument, reason::kInvalidDocument, problem);
}

// Amp ignores a key that it does not know, so `startBlock` would sync from block 0.
absl::Status CheckSpelling(json::Value object) {
  const auto letters = [](absl::string_view key) {
    return absl::StrReplaceAll(absl::AsciiStrToLower(key), {{"_", ""}, {"-", ""}, {" ", ""}});
  };
  for (const json::Member& member : object.Members()) {
    for (const absl::string_view known :
         {"start_block", "finalized_blocks_only", "dependencies", "functions", "tables",
          "state_snapshots", "sorted_by", "bloom_filter_columns", "segment_selection_policy"}) {
      if (member.key == known || letters(member.key) != letters(known)) continue;
      return InvalidManifest(absl::StrCat("Amp would ignore the manifest's key ",
                                          call::Quoted(member.key), ": write \"", known, "\""));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckRawTables(json::Value manifest) {
  if (!manifest["kind"].is_string()) {
    return InvalidManifest("the manifest needs a \"kind\", such as \"evm-rpc\" or \"manifest\"");
  }
  const std::string kind = manifest["kind"].String();
  if (kind == kDerivedKind || kind == kStaticKind) return absl::OkStatus();
  if (!SaysSomething(manifest["tables"])) {
    return InvalidManifest(absl::StrCat("a manifest of kind ", call::Quoted(kind),
                                        " needs at least one table in \"tables\""));
  }
  const json::Value network = manifest["network"];
  for (const auto& [name, table] : TablesOf(manifest)) {
    if (network.is_string() && table["network"].is_string() &&
        table["network"].String() != network.String()) {
      return InvalidManifest(absl::StrCat(
          "table ", call::Quoted(name), " is on network ", call::Quoted(table["network"].String()),
          ", but its manifest on ", call::Quoted(network.String())));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckTableOptions(json::Value options) {
  if (!options.is_object()) return InvalidManifest("a table's options must be an object");
  for (const json::Member& member : options.Members()) {
    if (std::ranges::count(kTableOptions, member.key) > 0) continue;
    return InvalidManifest(absl::StrCat("a table has no option ", call::Quoted(member.key),
                                        ", only ", absl::StrJoin(kTableOptions, ", ")));
  }
  return absl::OkStatus();
}

absl::Status CheckManifest(json::Value manifest) {
  absl::Status status = CheckSpelling(manifest);
  for (const json::Member& table : TablesOf(manifest)) status.Update(CheckSpelling(table.value));
  status.Update(CheckRawTables(manifest));
  return status;
}

std::set<std::string> DroppableKeysIn(json::Value manifest) {
  std::set<std::string> paths;
  for (const char* key : {"start_block", "finalized_blocks_only"}) {
    if (manifest["kind"].String() == kDerivedKind && SaysSomething(manifest[key]))
      paths.insert(key);
  }
  if (SaysSomething(manifest["state_snapshots"])) paths.insert("state_snapshots");
  for (const auto& [name, table] : TablesOf(manifest)) {
    for (const char* key : kTableOptions) {
      if (SaysSomething(table[key])) paths.insert(absl::StrCat("tables.", name, ".", key));
    }
  }
  return paths;
}

}  // namespace ampgw::amp
