#include "server/amp/revisions.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/amp/pages.h"
#include "server/amp/sorting.h"
#include "server/call/error.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

v1::Revision DecodeRevision(json::Value source, const std::string& controller) {
  v1::Revision revision;
  revision.set_controller(controller);
  revision.set_id(source["id"].Int64());
  revision.set_path(source["path"].String());
  revision.set_active(source["active"].Bool());
  if (source["writer"].present()) revision.set_writer(source["writer"].Int64());
  const json::Value table = source["metadata"];
  v1::RevisionMetadata& metadata = *revision.mutable_metadata();
  metadata.set_dataset_namespace(table["dataset_namespace"].StringOrEmpty());
  metadata.set_dataset_name(table["dataset_name"].StringOrEmpty());
  metadata.set_manifest_hash(table["manifest_hash"].StringOrEmpty());
  metadata.set_table_name(table["table_name"].StringOrEmpty());
  return revision;
}

v1::File DecodeFile(json::Value source, const std::string& controller) {
  v1::File file;
  file.set_controller(controller);
  file.set_id(source["id"].Int64());
  file.set_location_id(source["location_id"].Int64());
  file.set_file_name(source["file_name"].String());
  file.set_url(source["url"].String());
  if (source["object_size"].present()) file.set_object_size(source["object_size"].Int64());
  if (source["object_e_tag"].present()) file.set_object_e_tag(source["object_e_tag"].String());
  if (source["object_version"].present())
    file.set_object_version(source["object_version"].String());
  file.set_metadata_json(source["metadata"].Json());
  return file;
}

// Amp's docs and its handlers disagree on whether it gives `total_files` or `tables`.
v1::RestoreDatasetResponse DecodeRestored(json::Value reply, const std::string& controller) {
  v1::RestoreDatasetResponse restored;
  restored.set_controller(controller);
  if (reply["total_files"].present()) restored.set_total_files(reply["total_files"].Int64());
  const json::Value tables = reply["tables"];
  for (const json::Value item : restored.has_total_files() ? tables.ItemsIfAny() : tables.Items()) {
    v1::RestoredTable& table = *restored.add_tables();
    table.set_table_name(item["table_name"].String());
    table.set_location_id(item["location_id"].Int64());
    table.set_url(item["url"].String());
  }
  SortBy(*restored.mutable_tables(), &v1::RestoredTable::table_name);
  return restored;
}

Task<std::vector<v1::Revision>> ReadRevisions(const Upstream& upstream,
                                              const RevisionQuery& query) {
  Request request("GET", "/revisions");
  request.Query("limit", query.limit);
  if (query.active.has_value()) request.Query("active", *query.active ? "true" : "false");
  if (query.before_id.has_value()) request.Query("last_id", *query.before_id);
  return Read<std::vector<v1::Revision>>(upstream, request,
                                         [](json::Value reply, const std::string& name) {
                                           std::vector<v1::Revision> revisions;
                                           for (const json::Value item : reply.Items())
                                             revisions.push_back(DecodeRevision(item, name));
                                           return revisions;
                                         });
}

json::Object TableBody(const TableRef& table) {
  return json::Object()
      .String("dataset", table.dataset.ToString())
      .String("table_name", table.table);
}

}  // namespace

Task<std::vector<v1::Revision>> ListRevisions(Upstream upstream, RevisionQuery query) {
  constexpr int kWideningFactor = 4;
  const size_t wanted = query.limit;
  for (;; query.limit *= kWideningFactor) {
    std::vector<v1::Revision> revisions = co_await Try(ReadRevisions(upstream, query));
    if (!query.before_id.has_value()) co_return revisions;
    const bool last = static_cast<int>(revisions.size()) < query.limit;
    std::erase_if(revisions, [&query](const v1::Revision& revision) {
      return revision.id() >= *query.before_id;
    });
    // A release that ignores `last_id` starts from the top, so ask it for ever more.
    if (last || revisions.size() >= wanted) co_return revisions;
  }
}

Task<std::vector<v1::Revision>> ListAllRevisions(Upstream upstream, std::optional<bool> active,
                                                 std::optional<int64_t> known) {
  const auto list = [upstream, active](std::optional<int64_t> before_id, int limit) {
    return ListRevisions(upstream, {active, before_id, limit});
  };
  return ReadPages<v1::Revision>(list, known);
}

DatasetRef MadeFor(const v1::Revision& revision) {
  const v1::RevisionMetadata& table = revision.metadata();
  return {table.dataset_namespace(), table.dataset_name(), table.manifest_hash()};
}

std::optional<absl::Time> CreationTimeOf(const v1::Revision& revision) {
  const absl::string_view path = absl::StripSuffix(revision.path(), "/");
  const absl::string_view uuid = path.substr(path.rfind('/') + 1);
  int64_t millis = 0;
  if (uuid.size() != 36 || uuid[14] != '7' ||
      !absl::SimpleHexAtoi(absl::StrCat(uuid.substr(0, 8), uuid.substr(9, 4)), &millis)) {
    return std::nullopt;
  }
  return absl::FromUnixMillis(millis);
}

Task<v1::Revision> GetRevision(Upstream upstream, int64_t id) {
  return Read<v1::Revision>(upstream, Request("GET", "/revisions/{id}", {{"id", id}}),
                            DecodeRevision);
}

Task<v1::File> GetFile(Upstream upstream, int64_t id) {
  return Read<v1::File>(upstream, Request("GET", "/files/{id}", {{"id", id}}), DecodeFile);
}

Task<int64_t> CreateRevision(Upstream upstream, TableRef table, std::string path) {
  return Write<int64_t>(
      upstream, Request("POST", "/revisions").Body(TableBody(table).String("path", path).Json()),
      {}, [](json::Value reply, const std::string&) { return reply["location_id"].Int64(); });
}

Task<void> ActivateRevision(Upstream upstream, int64_t id, TableRef table) {
  const absl::Status outcome = co_await Write(
      upstream,
      Request("POST", "/revisions/{id}/activate", {{"id", id}}).Body(TableBody(table).Json()));
  if (call::HasReason(outcome, "ACTIVATE_TABLE_REVISION_ERROR")) {
    const absl::Status found = (co_await GetRevision(upstream, id)).status();
    if (absl::IsNotFound(found)) co_return found;
  }
  co_return outcome;
}

Task<void> DeactivateRevision(Upstream upstream, TableRef table) {
  return Write(std::move(upstream),
               Request("POST", "/revisions/deactivate").Body(TableBody(table).Json()));
}

Task<v1::PruneRevisionResponse> PruneRevision(Upstream upstream, v1::PruneRevisionRequest options) {
  Request request("DELETE", "/revisions/{id}/prune", {{"id", options.id()}});
  if (options.has_before_block()) request.Query("before_block", options.before_block());
  if (options.has_gc_delay_secs()) request.Query("gc_delay_secs", options.gc_delay_secs());
  return Write<v1::PruneRevisionResponse>(
      upstream, request, {}, [](json::Value reply, const std::string& name) {
        v1::PruneRevisionResponse pruned;
        pruned.set_controller(name);
        pruned.set_files_scheduled(reply["files_scheduled"].Uint64());
        pruned.set_gc_delay_secs(reply["gc_delay_secs"].Uint64());
        return pruned;
      });
}

Task<v1::TruncateRevisionResponse> TruncateRevision(Upstream upstream,
                                                    v1::TruncateRevisionRequest options) {
  Request request("DELETE", "/revisions/{id}/truncate", {{"id", options.id()}});
  if (options.has_concurrency()) request.Query("concurrency", options.concurrency());
  return Write<v1::TruncateRevisionResponse>(
      upstream, request, {}, [](json::Value reply, const std::string& name) {
        v1::TruncateRevisionResponse truncated;
        truncated.set_controller(name);
        truncated.set_files_deleted(reply["files_deleted"].Uint64());
        return truncated;
      });
}

Task<v1::RestoreRevisionResponse> RestoreRevision(Upstream upstream, int64_t id) {
  return Write<v1::RestoreRevisionResponse>(
      upstream, Request("POST", "/revisions/{id}/restore", {{"id", id}}), {},
      [](json::Value reply, const std::string& name) {
        v1::RestoreRevisionResponse restored;
        restored.set_controller(name);
        restored.set_total_files(reply["total_files"].Int64());
        return restored;
      });
}

Task<void> DeleteRevision(Upstream upstream, int64_t id) {
  return Write(std::move(upstream), Request("DELETE", "/revisions/{id}", {{"id", id}}));
}

Task<v1::RestoreDatasetResponse> RestoreDataset(Upstream upstream, DatasetRef dataset) {
  return Write<v1::RestoreDatasetResponse>(upstream, RevisionRequest("POST", dataset, "/restore"),
                                           {}, DecodeRestored);
}

Task<void> RestoreTable(Upstream upstream, TableRef table, std::optional<int64_t> location_id) {
  Request request("POST", "/datasets/{namespace}/{name}/versions/{revision}/tables/{table}/restore",
                  {{"namespace", table.dataset.ns},
                   {"name", table.dataset.name},
                   {"revision", table.dataset.revision},
                   {"table", table.table}});
  // Amp refuses `{}`: no id is no body.
  if (location_id.has_value()) request.Body(json::Object().Raw("location_id", *location_id).Json());
  return Write(std::move(upstream), std::move(request));
}

}  // namespace ampgw::amp
