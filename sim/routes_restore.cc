// Making a dataset's tables active again from what the object store holds.

#include <limits>

#include "absl/strings/str_cat.h"
#include "sim/route.h"

namespace ampsim {
namespace {

const Revision& RestoreFromObjectStore(const Call& call, const Reference& by_hash,
                                       const std::string& table) {
  Storage& storage = call.db().storage;
  const Revision* stored = storage.NewestInObjectStore(by_hash.Dataset() + "/" + table + "/");
  if (stored == nullptr) {
    throw ApiError(404, "TABLE_NOT_FOUND", "Table '" + table + "' not found in object storage");
  }
  Revision wanted;
  wanted.path = stored->path;
  wanted.dataset = by_hash;
  wanted.table = table;
  wanted.network = stored->network;
  const Revision& revision = storage.Register(std::move(wanted));
  storage.SetActive(by_hash, table, revision.id);
  return revision;
}

// A failure leaves the tables before it restored.
Reply RestoreDataset(Call& call) {
  const Reference reference = call.PathDataset();
  const auto manifest = call.Load(reference);
  Json tables = Json::array();
  for (const std::string& table : TablesOf(*manifest, call.features())) {
    const Revision& revision = RestoreFromObjectStore(call, Pinned(reference, *manifest), table);
    tables.push_back(
        {{"table_name", table}, {"location_id", revision.id}, {"url", revision.Url()}});
  }
  return JsonReply({{"tables", std::move(tables)}}, 202);
}

// This route ignores the content type, and only an empty body means "no id".
std::optional<int64_t> RequestedLocation(const Call& call) {
  call.CheckBodySize();
  if (call.request.body.empty()) return std::nullopt;
  try {
    const uint64_t id = AsUnsigned(Required(ParseJson(call.request.body), "location_id"),
                                   "location_id", std::numeric_limits<int64_t>::max());
    if (id == 0) throw BadBody("LocationId must be positive, got: 0");
    return static_cast<int64_t>(id);
  } catch (const BadBody& error) {
    throw ApiError(400, "INVALID_BODY", absl::StrCat("Invalid request body: ", error.what()));
  }
}

Reply RestoreTable(Call& call) {
  const Reference reference = call.PathDataset();
  const std::string& table = call.PathName("table", IsTableName, "INVALID_PATH");
  const std::optional<int64_t> location = RequestedLocation(call);
  const auto manifest = call.Load(reference);
  RequireTable(call, *manifest, table);
  Storage& storage = call.db().storage;
  if (!location) {
    RestoreFromObjectStore(call, Pinned(reference, *manifest), table);
  } else if (storage.Find(*location) != nullptr) {
    storage.SetActive(Pinned(reference, *manifest), table, *location);
  } else {
    throw ApiError(404, "REVISION_NOT_FOUND",
                   absl::StrCat("No revision found for location_id ", *location));
  }
  return EmptyReply(200);
}

}  // namespace

std::vector<Route> RestoreRoutes() {
  return {
      {"POST", "/datasets/{namespace}/{name}/versions/{revision}/restore", RestoreDataset,
       "RESOLVE_REVISION_ERROR"},
      {"POST", "/datasets/{namespace}/{name}/versions/{revision}/tables/{table}/restore",
       RestoreTable, "RESOLVE_REVISION_ERROR"},
  };
}

}  // namespace ampsim
