// Table revisions, which are storage locations, and their files.

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "sim/route.h"
#include "sim/text.h"

namespace ampsim {
namespace {

constexpr const char* kBadRevisionId = "INVALID_PATH_PARAMETERS";
constexpr const char* kRevisionLookupError = "GET_REVISION_BY_LOCATION_ID_ERROR";

ApiError RevisionError(int status, const char* code, int64_t id, const std::string& problem) {
  return {status, code, absl::StrCat("Revision with location ID '", id, "' ", problem)};
}

Revision& PathRevision(const Call& call) {
  const int64_t id = call.PathId(kBadRevisionId);
  if (Revision* revision = call.db().storage.Find(id)) return *revision;
  throw RevisionError(404, "REVISION_NOT_FOUND", id, "not found");
}

void RequireIdleWriter(const Call& call, const Revision& revision) {
  const Job* writer = call.db().jobs.Find(revision.writer);
  if (writer != nullptr && writer->IsActive()) {
    throw RevisionError(409, "WRITER_JOB_NOT_TERMINAL", revision.id,
                        absl::StrCat("has writer job ", writer->id, " in non-terminal state"));
  }
}

const Revision& RemovableRevision(const Call& call) {
  const Revision& revision = PathRevision(call);
  if (call.db().storage.IsActive(revision)) {
    throw RevisionError(409, "REVISION_IS_ACTIVE", revision.id, "is active and cannot be removed");
  }
  RequireIdleWriter(call, revision);
  return revision;
}

// The dataset, by hash, and the table that a body names.
std::pair<Reference, std::string> NamedTable(const Call& call, const Json& body) {
  const std::string dataset = StringAt(body, "dataset");
  const Reference reference = ParseReference(std::string(absl::StripPrefix(dataset, "pkg:amp/")));
  const std::string table = StringAt(body, "table_name");
  if (!IsTableName(table)) throw BadBody("table_name: invalid table name '" + table + "'");
  return {Pinned(reference, *call.Resolve(reference)), table};
}

Json RevisionJson(const Revision& revision, bool active) {
  Json json = {{"id", revision.id}, {"path", revision.path}, {"active", active}};
  if (revision.writer != 0) json["writer"] = revision.writer;
  json["metadata"] = {{"dataset_namespace", revision.dataset.ns},
                      {"dataset_name", revision.dataset.name},
                      {"manifest_hash", revision.dataset.revision},
                      {"table_name", revision.table}};
  return json;
}

Reply ListRevisions(Call& call) {
  const std::string filter = call.QueryOr("active", "");
  if (call.query.contains("active") && filter != "true" && filter != "false") {
    throw BadQuery("active: provided string was not `true` or `false`");
  }
  const int64_t limit = call.QueryInteger("limit").value_or(100);
  int64_t before = std::numeric_limits<int64_t>::max();
  if (call.features().revision_paging) before = call.QueryInteger("last_id", 1).value_or(before);

  const Storage& storage = call.db().storage;
  Json revisions = Json::array();
  for (auto entry = storage.revisions.lower_bound(before);
       entry != storage.revisions.begin() && std::ssize(revisions) < limit;) {
    const Revision& revision = (--entry)->second;
    const bool active = storage.IsActive(revision);
    if (filter != (active ? "false" : "true")) revisions.push_back(RevisionJson(revision, active));
  }
  return JsonReply(revisions);
}

Reply CreateRevision(Call& call) {
  const Json body = call.Body();
  Revision wanted;
  Required(body, "dataset");
  wanted.path = StringAt(body, "path");
  std::tie(wanted.dataset, wanted.table) = NamedTable(call, body);
  wanted.network = call.db().catalog.NetworkOf(*call.Resolve(wanted.dataset));
  return JsonReply({{"location_id", call.db().storage.Register(std::move(wanted)).id}});
}

Reply GetRevision(Call& call) {
  const Revision& revision = PathRevision(call);
  return JsonReply(RevisionJson(revision, call.db().storage.IsActive(revision)));
}

Reply DeleteRevision(Call& call) {
  const int64_t id = RemovableRevision(call).id;
  call.db().storage.Unregister(id);
  return EmptyReply(204);
}

Reply ActivateRevision(Call& call) {
  const int64_t id = call.PathId(kBadRevisionId);
  const auto [dataset, table] = NamedTable(call, call.Body());
  RequireTable(call, *call.Load(dataset), table);
  Storage& storage = call.db().storage;
  if (!storage.IsListed(dataset, table)) {
    throw ApiError(404, "TABLE_NOT_REGISTERED", "Table '" + table + "' is not registered");
  }
  if (storage.Find(id) == nullptr) {
    throw ApiError(500, "ACTIVATE_TABLE_REVISION_ERROR",
                   "Failed to activate table revision: insert or update on table "
                   "\"physical_tables\" violates foreign key constraint");
  }
  storage.SetActive(dataset, table, id);
  return EmptyReply(200);
}

Reply DeactivateRevision(Call& call) {
  const auto [dataset, table] = NamedTable(call, call.Body());
  Storage& storage = call.db().storage;
  if (!storage.IsListed(dataset, table)) {
    throw ApiError(404, "TABLE_NOT_FOUND",
                   "Table '" + table + "' not found for dataset '" + dataset.Text() + "'");
  }
  storage.SetActive(dataset, table, 0);
  return EmptyReply(200);
}

Reply RestoreRevision(Call& call) {
  return JsonReply({{"total_files", PathRevision(call).files.size()}});
}

Reply PruneRevision(Call& call) {
  const uint64_t before =
      call.QueryInteger("before_block").value_or(std::numeric_limits<int64_t>::max());
  const int64_t delay = call.QueryInteger("gc_delay_secs").value_or(3600);
  Revision& revision = PathRevision(call);
  RequireIdleWriter(call, revision);
  const size_t pruned = std::erase_if(revision.files, [before](const DataFile& file) {
    return file.superseded && file.range.last < before;
  });
  return JsonReply({{"files_scheduled", pruned}, {"gc_delay_secs", delay}});
}

Reply TruncateRevision(Call& call) {
  call.QueryInteger("concurrency");
  const Revision& revision = RemovableRevision(call);
  Reply reply = JsonReply({{"files_deleted", revision.files.size()}});
  call.db().storage.revisions.erase(int64_t{revision.id});
  return reply;
}

Json FileJson(const Revision& revision, const DataFile& file) {
  const BlockRange& range = file.range;
  const std::string name = absl::StrFormat("%09d-%016x.parquet", range.first, file.id);
  const int64_t nanos = absl::ToUnixNanos(file.created_at);
  const Json blocks = {
      {"hash", BlockHash(range.last)},
      {"network", revision.network},
      {"numbers", {{"end", range.last}, {"start", range.first}}},
      {"prev_hash", range.first == 0 ? "0x" + std::string(64, '0') : BlockHash(range.first - 1)},
      {"timestamp", absl::ToUnixSeconds(range.last_block_time)}};
  return {{"id", file.id},
          {"location_id", revision.id},
          {"file_name", name},
          {"url", revision.Url()},
          {"object_size", range.Bytes()},
          {"object_e_tag", absl::StrFormat("%x-%x", file.id, range.Bytes())},
          {"metadata",
           {{"created_at", {{"nanos", nanos % 1'000'000'000}, {"secs", nanos / 1'000'000'000}}},
            {"filename", name},
            {"ranges", Json::array({blocks})},
            {"table", revision.table}}}};
}

Reply GetFile(Call& call) {
  const int64_t id = call.PathId("INVALID_FILE_ID");
  for (const auto& [location, revision] : call.db().storage.revisions) {
    const auto file = std::partition_point(revision.files.begin(), revision.files.end(),
                                           [id](const DataFile& other) { return other.id < id; });
    if (file != revision.files.end() && file->id == id) return JsonReply(FileJson(revision, *file));
  }
  throw ApiError(404, "FILE_NOT_FOUND", absl::StrCat("file '", id, "' not found"));
}

}  // namespace

std::vector<Route> RevisionRoutes() {
  return {
      {"GET", "/revisions", ListRevisions, "LIST_ALL_TABLE_REVISIONS_ERROR"},
      {"POST", "/revisions", CreateRevision, "RESOLVE_REVISION_ERROR"},
      {"POST", "/revisions/deactivate", DeactivateRevision, "RESOLVE_REVISION_ERROR"},
      {"GET", "/revisions/{id}", GetRevision, kRevisionLookupError},
      {"DELETE", "/revisions/{id}", DeleteRevision, kRevisionLookupError},
      {"POST", "/revisions/{id}/activate", ActivateRevision, "RESOLVE_REVISION_ERROR"},
      {"POST", "/revisions/{id}/restore", RestoreRevision, kRevisionLookupError},
      {"DELETE", "/revisions/{id}/prune", PruneRevision, kRevisionLookupError},
      {"DELETE", "/revisions/{id}/truncate", TruncateRevision, kRevisionLookupError},
      {"GET", "/files/{id}", GetFile, "METADATA_DB_ERROR"},
  };
}

}  // namespace ampsim
