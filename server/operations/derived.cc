#include "server/operations/derived.h"

#include <map>
#include <string>

#include "server/amp/datasets.h"
#include "server/amp/manifests.h"
#include "server/amp/rules/manifest_checks.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/json/writer.h"
#include "server/operations/rights.h"

namespace ampgw::operations {
namespace {

// The keys of a JSON object, and their values as JSON.
using JsonMembers = std::map<std::string, std::string>;

JsonMembers MembersOf(json::Value object) {
  JsonMembers members;
  for (const auto& [key, value] : object.MembersIfAny()) members.emplace(key, value.Json());
  return members;
}

std::string ObjectOf(const JsonMembers& members) {
  json::Object object;
  for (const auto& [key, value] : members) object.Raw(key, value);
  return object.Json();
}

// Checks the caller's names and functions, and gives them as Amp spells them.
Task<amp::Queries> CheckQueries(amp::Upstream upstream, amp::Queries queries) {
  for (const auto& [table, sql] : queries.sql_by_table) co_await Try(amp::CheckTableName(table));
  for (auto& [alias, reference] : queries.dependencies) {
    co_await Try(amp::CheckAlias(alias));
    reference =
        (co_await Try(amp::ParseDataset(reference, amp::RevisionRule::kVersionOrHash))).ToString();
  }
  co_await Try(RequireReadableDependencies(upstream, queries.dependencies));
  queries.functions_json =
      (co_await Try(upstream.ParseDocument("functions_json", queries.functions_json)))
          .root()
          .Json();
  co_return queries;
}

// Completes `manifest` with the queries: those not yet in `tables` get the schema that Amp infers.
Task<std::string> CompleteManifest(amp::Upstream upstream, amp::Queries queries,
                                   JsonMembers manifest, JsonMembers tables) {
  const bool only_functions = manifest.empty() && queries.functions_json != "{}";
  if (queries.sql_by_table.size() == tables.size() && !only_functions) {
    co_return call::InvalidRequest("tables is empty: give at least one name and its SQL");
  }
  const json::Document options =
      co_await Try(upstream.ParseDocument("table_options_json", queries.table_options_json));
  std::map<absl::string_view, json::Value> options_by_table;
  for (const auto& [name, keys] : options.root().Members()) {
    co_await Try(amp::CheckTableOptions(keys));
    if (!queries.sql_by_table.contains(std::string(name))) {
      co_return call::InvalidRequest(
          absl::StrCat("table_options_json: there is no table ", call::Quoted(name)));
    }
    options_by_table.emplace(name, keys);
  }
  const v1::AnalyzeSchemaResponse analysis = co_await Try(amp::AnalyzeSchema(upstream, queries));
  for (const v1::TableSchema& schema : analysis.schemas()) {
    const auto sql = queries.sql_by_table.find(schema.name());
    if (sql == queries.sql_by_table.end()) continue;
    const std::string input = json::Object().String("sql", sql->second).Json();
    json::Object table;
    table.Raw("input", input).Raw("schema", schema.schema_json());
    if (!queries.network.empty()) table.String("network", queries.network);
    if (const auto keys = options_by_table.find(schema.name()); keys != options_by_table.end()) {
      for (const auto& [key, value] : keys->second.Members()) table.Raw(key, value.Json());
    }
    tables.emplace(schema.name(), table.Json());
  }
  if (tables.size() != queries.sql_by_table.size()) {
    co_return upstream.Error(absl::StatusCode::kInternal, reason::kUnreadableReply,
                             "POST /schema left out a table");
  }
  manifest["kind"] = json::Quote(amp::kDerivedKind);
  manifest["dependencies"] = json::StringMap(queries.dependencies);
  manifest["functions"] = queries.functions_json;
  manifest["tables"] = ObjectOf(tables);
  co_return ObjectOf(manifest);
}

// Adds the queries of an existing manifest, since the new SQL may read its tables.
absl::Status AddExisting(json::Value manifest, const amp::DatasetRef& from, amp::Queries& queries) {
  if (manifest["kind"].String() != amp::kDerivedKind) {
    return call::InvalidRequest(absl::StrCat(from.ToString(), " is not a derived dataset"));
  }
  for (const auto& [name, table] : manifest["tables"].MembersIfAny()) {
    if (!queries.sql_by_table.emplace(name, table["input"]["sql"].String()).second) {
      return call::InvalidRequest(absl::StrCat("table ", call::Quoted(name), " already exists in ",
                                               from.ToString(), ", and AddTables replaces none"));
    }
  }
  for (const auto& [alias, reference] : manifest["dependencies"].MembersIfAny()) {
    const std::string& given =
        queries.dependencies.emplace(alias, reference.String()).first->second;
    if (given != reference.String()) {
      return call::InvalidRequest(absl::StrCat("alias ", call::Quoted(alias), " stands for ",
                                               reference.String(), " in ", from.ToString(),
                                               ", not for ", given));
    }
  }
  if (manifest["functions"].present()) queries.functions_json = manifest["functions"].Json();
  return absl::OkStatus();
}

}  // namespace

Task<v1::AnalyzeSchemaResponse> AnalyzeQueries(amp::Upstream upstream, amp::Queries queries) {
  co_return co_await amp::AnalyzeSchema(upstream, co_await Try(CheckQueries(upstream, queries)));
}

Task<std::string> BuildManifest(amp::Upstream upstream, amp::Queries queries) {
  queries = co_await Try(CheckQueries(upstream, queries));
  co_return co_await CompleteManifest(upstream, queries, {}, {});
}

Task<std::string> ExtendManifest(amp::Upstream upstream, amp::DatasetRef from,
                                 amp::Queries queries) {
  queries = co_await Try(CheckQueries(upstream, queries));
  const auto resolved = co_await Try(amp::Resolve(upstream, from));
  const auto stored = co_await Try(amp::ManifestOf(upstream, amp::PinnedRef(*resolved)));
  co_await Try(RequireReadableDependencies(upstream, stored->dependencies));
  const json::Document old =
      co_await Try(upstream.ParseDocument("the old manifest", stored->json()));
  co_await Try(AddExisting(old.root(), from, queries));
  co_return co_await CompleteManifest(upstream, queries, MembersOf(old.root()),
                                      MembersOf(old.root()["tables"]));
}

}  // namespace ampgw::operations
