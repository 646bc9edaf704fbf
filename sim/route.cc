#include "sim/route.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "sim/text.h"

namespace ampsim {

Database& Call::db() const {
  if (world.settings.database_down) {
    throw ApiError(500, route.database_error,
                   "metadata database error: Error executing database query: "
                   "pool timed out while waiting for an open connection");
  }
  return world.frozen && request.method == "GET" ? *world.snapshot : world.db;
}

Json Call::Body() const {
  const auto type = request.headers.find("content-type");
  if (type == request.headers.end() ||
      !absl::StartsWithIgnoreCase(type->second, "application/json")) {
    throw BadBody("Expected request with `Content-Type: application/json`", 415);
  }
  CheckBodySize();
  return ParseJson(request.body);
}

void Call::CheckBodySize() const {
  constexpr size_t kMaxBodyBytes = size_t{2} << 20;
  if (request.body.size() > kMaxBodyBytes) {
    throw BadBody("Failed to buffer the request body: length limit exceeded", 413);
  }
}

int64_t Call::PathId(const char* code) const {
  const std::string& text = path.at("id");
  const int64_t id = ParseInteger(text).value_or(0);
  if (id <= 0) throw ApiError(400, code, "invalid ID: must be a positive i64, got: " + text);
  return id;
}

const std::string& Call::PathName(const char* key, bool (*valid)(const std::string&),
                                  const char* code) const {
  const std::string& text = path.at(key);
  if (!valid(text)) {
    throw ApiError(400, code,
                   absl::StrCat("Invalid path parameters: invalid ", key, " '", text, "'"));
  }
  return text;
}

Reference Call::PathDataset() const {
  return {PathName("namespace", IsNamespace, "INVALID_PATH"),
          PathName("name", IsDatasetName, "INVALID_PATH"),
          path.contains("revision") ? PathName("revision", IsRevision, "INVALID_PATH") : ""};
}

std::optional<int64_t> Call::QueryInteger(const char* key, int64_t min) const {
  if (!query.contains(key)) return std::nullopt;
  const std::optional<int64_t> value = ParseInteger(query.at(key));
  if (value < min) throw BadQuery(absl::StrCat(key, ": expected an integer of at least ", min));
  return value;
}

std::string Call::QueryOr(const char* key, const std::string& fallback) const {
  return query.contains(key) ? query.at(key) : fallback;
}

std::shared_ptr<const Manifest> Call::Resolve(const Reference& reference) const {
  const Catalog& catalog = db().catalog;
  auto manifest =
      features().linked_hashes ? catalog.ResolveDependency(reference) : catalog.Resolve(reference);
  if (manifest) return manifest;
  throw ApiError(404, "DATASET_NOT_FOUND",
                 absl::StrCat("Dataset '", reference.Dataset(), "' at revision '",
                              reference.revision, "' not found"));
}

std::shared_ptr<const Manifest> Call::Load(const Reference& reference) const {
  auto manifest = Resolve(reference);
  if (features().manifest_panic && manifest->IsRaw() &&
      (manifest->fields.empty() || manifest->has_foreign_table)) {
    throw Panic();
  }
  return manifest;
}

Job& Call::PathJob() const {
  const int64_t id = PathId("INVALID_JOB_ID");
  if (Job* job = db().jobs.Find(id)) return *job;
  throw ApiError(404, "JOB_NOT_FOUND", absl::StrCat("job '", id, "' not found"));
}

Reference Pinned(Reference reference, const Manifest& manifest) {
  reference.revision = manifest.hash;
  return reference;
}

void RequireTable(const Call& call, const Manifest& manifest, const std::string& table) {
  const std::vector<std::string> tables = TablesOf(manifest, call.features());
  if (std::find(tables.begin(), tables.end(), table) == tables.end()) {
    throw ApiError(404, "TABLE_NOT_IN_MANIFEST",
                   "Table '" + table + "' not found in dataset manifest");
  }
}

ApiError BadQuery(const std::string& cause) {
  return {400, "INVALID_QUERY_PARAMETERS", "invalid query parameters: " + cause};
}

Reply EmptyReply(int status) {
  Reply reply;
  reply.status = status;
  return reply;
}

Reply JsonReply(const Json& body, int status) { return JsonTextReply(Dump(body), status); }

Reply JsonTextReply(std::string body, int status) {
  Reply reply = EmptyReply(status);
  reply.content_type = "application/json";
  reply.body = std::move(body);
  return reply;
}

Reply TextReply(std::string body, int status) {
  Reply reply = JsonTextReply(std::move(body), status);
  reply.content_type = "text/plain; charset=utf-8";
  return reply;
}

Reply ErrorReply(const ApiError& error) {
  return JsonReply({{"error_code", error.code}, {"error_message", error.what()}}, error.status);
}

}  // namespace ampsim
