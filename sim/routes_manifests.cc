// Manifests by hash, and schema analysis.

#include "sim/planner.h"
#include "sim/registration.h"
#include "sim/route.h"

namespace ampsim {
namespace {

const std::string& PathHash(const Call& call) {
  return call.PathName("hash", IsHash, "INVALID_HASH");
}

Reply ListManifests(Call& call) {
  const Catalog& catalog = call.db().catalog;
  std::map<std::string, int> links = catalog.LinkCounts();
  Json manifests = Json::array();
  for (const auto& [hash, manifest] : catalog.manifests) {
    manifests.push_back({{"hash", hash}, {"kind", manifest->kind}, {"dataset_count", links[hash]}});
  }
  return JsonReply({{"manifests", std::move(manifests)}});
}

Reply RegisterManifest(Call& call) {
  return JsonReply({{"hash", StoreManifest(call, call.Body())->hash}}, 201);
}

Reply GetManifest(Call& call) { return JsonTextReply(StoredManifest(call, PathHash(call))->text); }

Reply ListManifestDatasets(Call& call) {
  const std::string hash = StoredManifest(call, PathHash(call))->hash;
  Json datasets = Json::array();
  for (const auto& [name, dataset] : call.db().catalog.datasets) {
    for (const auto& [version, tag] : dataset.versions) {
      if (tag.hash != hash) continue;
      datasets.push_back({{"namespace", name.first}, {"name", name.second}, {"version", version}});
    }
  }
  return JsonReply({{"hash", hash}, {"datasets", std::move(datasets)}});
}

Reply DeleteManifest(Call& call) {
  const std::string& hash = PathHash(call);
  Catalog& catalog = call.db().catalog;
  if (!call.features().manifest_deletion) {
    throw ApiError(500, "MANIFEST_DELETE_CHECK_LINKS_ERROR",
                   "failed to check if manifest is linked to datasets: error returned from "
                   "database: FOR UPDATE is not allowed with aggregate functions");
  }
  if (catalog.LinkCounts().contains(hash)) {
    throw ApiError(409, "MANIFEST_LINKED", "manifest '" + hash + "' is linked to datasets");
  }
  catalog.manifests.erase(hash);
  return EmptyReply(204);
}

Reply PruneManifests(Call& call) {
  Catalog& catalog = call.db().catalog;
  const std::map<std::string, int> links = catalog.LinkCounts();
  const auto is_unlinked = [&links](const auto& stored) { return !links.contains(stored.first); };
  const size_t deleted =
      call.features().manifest_deletion ? std::erase_if(catalog.manifests, is_unlinked) : 0;
  return JsonReply({{"deleted_count", deleted}});
}

Reply AnalyzeSchema(Call& call) {
  const Json body = call.Body();
  Manifest query;
  query.dependencies = ParseDependencies(body);
  for (const auto& [table, sql] : MembersAt(body, "tables")) {
    if (!IsTableName(table)) throw BadBody("invalid table name '" + table + "'");
    query.sql[table] = AsString(*sql, table);
  }
  const auto functions = MembersAt(body, "functions");
  for (const auto& [name, function] : functions) CanonicalFunction(*function);
  if (query.sql.empty() && functions.empty()) {
    throw ApiError(400, "EMPTY_TABLES_AND_FUNCTIONS",
                   "At least one table or function must be provided");
  }
  Json schemas = Json::object();
  if (query.sql.empty()) return JsonReply({{"schemas", schemas}});
  for (const auto& [table, fields] : PlanTables(query, call.db().catalog, call.features())) {
    schemas[table]["arrow"]["fields"] = fields;
  }
  return JsonReply({{"schemas", std::move(schemas)}});
}

}  // namespace

std::vector<Route> ManifestRoutes() {
  return {
      {"GET", "/manifests", ListManifests, "LIST_ALL_MANIFESTS_ERROR"},
      {"POST", "/manifests", RegisterManifest, "MANIFEST_REGISTRATION_ERROR",
       "INVALID_PAYLOAD_FORMAT"},
      {"DELETE", "/manifests", PruneManifests, "LIST_ORPHANED_MANIFESTS_ERROR"},
      {"GET", "/manifests/{hash}", GetManifest, "MANIFEST_METADATA_DB_ERROR"},
      {"DELETE", "/manifests/{hash}", DeleteManifest, "MANIFEST_DELETE_TRANSACTION_BEGIN_ERROR"},
      {"GET", "/manifests/{hash}/datasets", ListManifestDatasets, "QUERY_MANIFEST_PATH_ERROR"},
      {"POST", "/schema", AnalyzeSchema, "DEPENDENCY_VERSION_RESOLUTION", "INVALID_PAYLOAD_FORMAT"},
  };
}

}  // namespace ampsim
