// Registering datasets, from a manifest or from SQL.
#include <map>
#include <string>

#include "server/amp/datasets.h"
#include "server/amp/manifests.h"
#include "server/amp/schema.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/json/writer.h"
#include "server/services/registration.h"

namespace ampgw::services {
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

// Checks the names in a request that has `tables` and `dependencies`.
template <typename Request>
Task<amp::Queries> QueriesOf(const Request& request) {
  amp::Queries queries;
  queries.sql_by_table.insert(request.tables().begin(), request.tables().end());
  queries.dependencies.insert(request.dependencies().begin(), request.dependencies().end());
  for (const auto& [table, sql] : queries.sql_by_table) co_await Try(amp::CheckTableName(table));
  for (auto& [alias, reference] : queries.dependencies) {
    co_await Try(amp::CheckAlias(alias));
    reference =
        (co_await Try(amp::ParseDataset(reference, RevisionRule::kVersionOrHash))).ToString();
  }
  co_return queries;
}

Task<std::string> FunctionsOf(Upstream upstream, const std::string& functions_json) {
  if (functions_json.empty()) co_return "{}";
  co_return (co_await Try(upstream.ParseDocument("functions_json", functions_json))).root().Json();
}

// Completes `manifest` with the queries: those not yet in `tables` get the schema that Amp infers.
Task<std::string> DerivedManifest(Upstream upstream, amp::Queries queries, JsonMembers manifest,
                                  JsonMembers tables) {
  if (queries.sql_by_table.size() == tables.size()) {
    co_return call::InvalidRequest("tables is empty: give at least one name and its SQL");
  }
  const v1::AnalyzeSchemaResponse analysis = co_await Try(amp::AnalyzeSchema(upstream, queries));
  for (const v1::TableSchema& schema : analysis.schemas()) {
    const auto sql = queries.sql_by_table.find(schema.name());
    if (sql == queries.sql_by_table.end()) continue;
    const std::string input = json::Object().String("sql", sql->second).Json();
    tables.emplace(schema.name(),
                   json::Object().Raw("input", input).Raw("schema", schema.schema_json()).Json());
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
absl::Status AddExisting(json::Value manifest, const DatasetRef& from, amp::Queries& queries) {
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

template <typename Response>
Task<Response> AsResponse(Task<v1::Dataset> registration) {
  Response response;
  *response.mutable_dataset() = co_await Try(std::move(registration));
  co_return response;
}

Task<v1::RegisterDatasetResponse> RegisterDataset(Gateway& gateway, Call call,
                                                  const v1::RegisterDatasetRequest& request) {
  using Response = v1::RegisterDatasetResponse;
  const DatasetTarget target =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kVersionOrNone));
  if (request.has_manifest_json()) {
    co_return co_await AsResponse<Response>(
        RegisterText(target, request.manifest_json(), request.replace()));
  }
  if (!request.has_manifest_hash())
    co_return call::InvalidRequest("give manifest_json or manifest_hash");
  const std::string hash = co_await Try(amp::ParseHash(request.manifest_hash()));
  co_return co_await AsResponse<Response>(RegisterHash(target, hash, request.replace()));
}

Task<v1::RegisterDerivedDatasetResponse> RegisterDerivedDataset(
    Gateway& gateway, Call call, const v1::RegisterDerivedDatasetRequest& request) {
  const DatasetTarget target =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kVersionOrNone));
  amp::Queries queries = co_await Try(QueriesOf(request));
  queries.functions_json = co_await Try(FunctionsOf(target.upstream, request.functions_json()));
  const std::string manifest = co_await Try(DerivedManifest(target.upstream, queries, {}, {}));
  co_return co_await AsResponse<v1::RegisterDerivedDatasetResponse>(
      RegisterText(target, manifest, request.replace()));
}

Task<v1::AddTablesResponse> AddTables(Gateway& gateway, Call call,
                                      const v1::AddTablesRequest& request) {
  const auto [upstream, from] =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kRequired));
  if (request.new_version().empty()) {
    co_return call::InvalidRequest("new_version is required, such as 1.1.0");
  }
  const DatasetRef to = co_await Try(
      amp::ParseDataset(from.At(request.new_version()).ToString(), RevisionRule::kVersion));
  amp::Queries queries = co_await Try(QueriesOf(request));

  const auto resolved = co_await Try(amp::Resolve(upstream, from));
  const auto stored = co_await Try(amp::ManifestOf(upstream, amp::PinnedRef(*resolved)));
  const json::Document old =
      co_await Try(upstream.ParseDocument("the old manifest", stored->json()));
  co_await Try(AddExisting(old.root(), from, queries));
  const std::string manifest = co_await Try(
      DerivedManifest(upstream, queries, MembersOf(old.root()), MembersOf(old.root()["tables"])));
  co_return co_await AsResponse<v1::AddTablesResponse>(
      RegisterText({upstream, to}, manifest, request.replace()));
}

// Releases infer different schemas from the same SQL, so the controller must be the only choice.
Task<Upstream> ControllerForQueries(Gateway& gateway, Call call, std::string controller,
                                    const amp::Queries& queries) {
  if (queries.dependencies.empty()) co_return gateway.fleet.One(call, controller);
  const DatasetRef first = co_await Try(
      amp::ParseDataset(queries.dependencies.begin()->second, RevisionRule::kRequired));
  co_return co_await fleet::RouteRead(gateway.fleet, std::move(call), std::move(controller), first,
                                      fleet::Subject::kState);
}

Task<v1::AnalyzeSchemaResponse> AnalyzeSchema(Gateway& gateway, Call call,
                                              const v1::AnalyzeSchemaRequest& request) {
  amp::Queries queries = co_await Try(QueriesOf(request));
  const Upstream upstream =
      co_await Try(ControllerForQueries(gateway, std::move(call), request.controller(), queries));
  queries.functions_json = co_await Try(FunctionsOf(upstream, request.functions_json()));
  co_return co_await amp::AnalyzeSchema(upstream, std::move(queries));
}

}  // namespace

std::vector<Method> RegisterMethods() {
  return {
      Rpc(Role::kReader, AnalyzeSchema),
      Rpc(Role::kOperator, RegisterDataset),
      Rpc(Role::kOperator, RegisterDerivedDataset),
      Rpc(Role::kOperator, AddTables),
  };
}

}  // namespace ampgw::services
