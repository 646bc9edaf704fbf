#include "server/amp/datasets.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "absl/strings/str_join.h"
#include "server/amp/latest.h"
#include "server/amp/manifests.h"
#include "server/amp/rules/version.h"
#include "server/amp/schema.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/controller/errors.h"
#include "server/diff/dataset_diff.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

using Versions = v1::ListDatasetVersionsResponse;

// Amp's own order is by text in one place and by version in another.
template <typename Field, typename VersionOf>
void SortHighestFirst(Field& field, VersionOf version_of) {
  std::vector<std::pair<std::string, typename Field::value_type*>> keyed;
  for (auto& item : field) keyed.emplace_back(VersionSortKey(version_of(item)), &item);
  std::stable_sort(keyed.begin(), keyed.end(),
                   [](const auto& left, const auto& right) { return left.first > right.first; });
  std::transform(keyed.begin(), keyed.end(), field.pointer_begin(),
                 [](const auto& entry) { return entry.second; });
}

v1::ListDatasetsResponse DecodeDatasetList(json::Value reply, const std::string& controller) {
  v1::ListDatasetsResponse list;
  for (const json::Value item : reply["datasets"].Items()) {
    v1::DatasetSummary& dataset = *list.add_datasets();
    dataset.set_controller(controller);
    dataset.set_namespace_(item["namespace"].String());
    dataset.set_name(item["name"].String());
    dataset.set_highest_version(item["latest_version"].StringOrEmpty());
    for (const json::Value version : item["versions"].Items())
      dataset.add_versions(version.String());
    SortHighestFirst(*dataset.mutable_versions(), std::identity());
  }
  std::sort(list.mutable_datasets()->pointer_begin(), list.mutable_datasets()->pointer_end(),
            [](const v1::DatasetSummary* left, const v1::DatasetSummary* right) {
              return std::tie(left->namespace_(), left->name()) <
                     std::tie(right->namespace_(), right->name());
            });
  return list;
}

// Amp's `special_tags.latest` is left out: it is the first version in text order, not the tag.
Versions DecodeVersions(json::Value reply, const std::string& controller) {
  Versions list;
  list.set_controller(controller);
  list.set_namespace_(reply["namespace"].String());
  list.set_name(reply["name"].String());
  list.set_dev_hash(reply["special_tags"]["dev"].StringOrEmpty());
  for (const json::Value item : reply["versions"].Items()) {
    v1::DatasetVersion& version = *list.add_versions();
    version.set_version(item["version"].String());
    version.set_manifest_hash(item["manifest_hash"].String());
    *version.mutable_created_at() = call::ToProto(item["created_at"].Time());
    *version.mutable_updated_at() = call::ToProto(item["updated_at"].Time());
  }
  SortHighestFirst(*list.mutable_versions(), std::mem_fn(&v1::DatasetVersion::version));
  return list;
}

v1::Dataset DecodeDataset(json::Value reply, const std::string& controller) {
  v1::Dataset dataset;
  dataset.set_controller(controller);
  dataset.set_namespace_(reply["namespace"].String());
  dataset.set_name(reply["name"].String());
  dataset.set_manifest_hash(reply["manifest_hash"].String());
  // It goes into URLs.
  if (!IsHash(dataset.manifest_hash())) reply["manifest_hash"].Fail("a hash");
  dataset.set_kind(reply["kind"].String());
  if (dataset.kind() != kDerivedKind && reply["start_block"].present()) {
    dataset.set_start_block(reply["start_block"].Uint64());
  }
  const json::Value finalized = reply["finalized_blocks_only"];
  dataset.set_finalized_blocks_only(finalized.present() && finalized.Bool());
  for (const json::Value table : reply["tables"].Items()) dataset.add_tables(table.String());
  std::sort(dataset.mutable_tables()->begin(), dataset.mutable_tables()->end());
  for (const json::Value tag : reply["tags"].ItemsIfAny()) dataset.add_tags(tag.String());
  return dataset;
}

v1::Dataset Named(v1::Dataset dataset, const DatasetRef& ref) {
  dataset.set_namespace_(ref.ns);
  dataset.set_name(ref.name);
  dataset.set_revision(ref.revision.empty() ? std::string(kDev) : ref.revision);
  return dataset;
}

Task<v1::Dataset> FetchRevision(Upstream upstream, DatasetRef ref) {
  v1::Dataset dataset =
      co_await Try(Read<v1::Dataset>(upstream, RevisionRequest("GET", ref), DecodeDataset));
  // A tag that resolves is itself among the tags, if this release lists them.
  if (!IsHash(ref.revision) || !dataset.tags().empty())
    upstream.controller->NoteFeature(Feature::kTags, !dataset.tags().empty());
  co_return Named(std::move(dataset), ref);
}

// Newer releases may resolve only a hash that belongs to the dataset. Their tables are the
// manifest's.
Task<v1::Dataset> FetchForJob(Upstream upstream, DatasetRef pinned) {
  const absl::StatusOr<v1::Dataset> resolved = co_await FetchRevision(upstream, pinned);
  if (!absl::IsNotFound(resolved.status())) co_return resolved;
  const auto manifest = co_await GetManifest(upstream.Fresh(), pinned.revision, pinned);
  if (absl::IsNotFound(manifest.status())) co_return resolved;
  const std::string text((co_await Try(manifest))->json());
  v1::Dataset dataset;
  dataset.set_controller(upstream.name());
  dataset.set_manifest_hash(pinned.revision);
  dataset.set_kind((*manifest)->kind);
  if ((*manifest)->start_block) dataset.set_start_block(*(*manifest)->start_block);
  co_await Try(DecodeBody(upstream,
                          Request("GET", "/manifests/{hash}", {{"hash", pinned.revision}}), text,
                          [&](json::Value root) {
                            for (const v1::TableSchema& table : DescribeTables(root))
                              dataset.add_tables(table.name());
                          }));
  co_return Named(std::move(dataset), pinned);
}

Task<Versions> FetchVersionList(const Upstream& upstream, const DatasetRef& ref) {
  return Read<Versions>(upstream,
                        DatasetRequest("GET", "/datasets/{namespace}/{name}/versions", ref),
                        DecodeVersions);
}

// `latest_hash` saves a request when the caller already knows it.
Task<Versions> WithLatest(Upstream upstream, DatasetRef ref, Versions list,
                          std::string latest_hash) {
  if (latest_hash.empty() && !list.versions().empty()) {
    const absl::StatusOr<v1::Dataset> latest = co_await FetchRevision(upstream, ref.At(kLatest));
    // A `latest` that crashes Amp's handler must not hide the healthy versions.
    if (!absl::IsNotFound(latest.status()) && !controller::WasDropped(latest.status())) {
      latest_hash = (co_await Try(latest)).manifest_hash();
    }
  }
  for (const v1::DatasetVersion& version : list.versions()) {
    if (list.latest().empty() && version.manifest_hash() == latest_hash) {
      list.set_latest(version.version());
    }
  }
  list.set_latest_hash(std::move(latest_hash));
  co_return list;
}

Task<Versions> FetchVersions(Upstream upstream, DatasetRef ref, std::string latest_hash) {
  Versions list = co_await Try(FetchVersionList(upstream, ref));
  if (list.versions().empty() && list.dev_hash().empty()) {
    co_return upstream.Error(absl::StatusCode::kNotFound, reason::kDatasetNotFound,
                             absl::StrCat("dataset ", ref.Dataset(), " not found"));
  }
  co_return co_await WithLatest(upstream, ref, std::move(list), std::move(latest_hash));
}

// With the versions as they were, only registering one of them again can have moved `latest`. If
// any would, so would the highest that holds another manifest.
bool LatestCannotHaveMoved(const v1::DatasetState& known, Versions now) {
  const auto same = [](const v1::DatasetVersion& left, const v1::DatasetVersion& right) {
    return left.version() == right.version() && left.manifest_hash() == right.manifest_hash() &&
           call::FromProto(left.updated_at()) == call::FromProto(right.updated_at());
  };
  const auto& versions = now.versions();
  if (!std::equal(versions.begin(), versions.end(), known.versions().begin(),
                  known.versions().end(), same)) {
    return false;
  }
  now.set_latest_hash(known.latest_hash());
  const auto other = std::find_if(versions.begin(), versions.end(), [&now](const auto& version) {
    return version.manifest_hash() != now.latest_hash();
  });
  return other == versions.end() || !MovesLatest(now, other->version(), other->manifest_hash());
}

Task<v1::DatasetState> FetchState(Upstream upstream, DatasetRef ref,
                                  const v1::DatasetState& known) {
  absl::StatusOr<Versions> list = co_await FetchVersionList(upstream, ref);
  if (absl::IsNotFound(list.status())) co_return v1::DatasetState();
  co_await Try(list.status());
  const std::string latest_hash = LatestCannotHaveMoved(known, *list) ? known.latest_hash() : "";
  co_return diff::StateOf(co_await Try(WithLatest(upstream, ref, *std::move(list), latest_hash)));
}

Task<void> ComputeTags(Upstream upstream, DatasetRef ref, v1::Dataset& dataset) {
  const std::string& hash = dataset.manifest_hash();
  const Versions list =
      co_await Try(FetchVersions(upstream, ref, ref.revision == kLatest ? hash : ""));
  for (const v1::DatasetVersion& version : list.versions()) {
    if (version.manifest_hash() == hash) dataset.add_tags(version.version());
  }
  if (list.latest_hash() == hash) dataset.add_tags(std::string(kLatest));
  if (list.dev_hash() == hash) dataset.add_tags(std::string(kDev));
  co_return absl::OkStatus();
}

// Only `POST /schema` checks that a manifest is linked to a dataset, and it does so before it plans
// the query. So an error in the query also shows the link.
Task<void> CheckLinked(Upstream upstream, DatasetRef ref) {
  const Queries probe{.sql_by_table = {{"probe", "SELECT * FROM linked.blocks"}},
                      .dependencies = {{"linked", ref.ToString()}}};
  const absl::Status outcome = (co_await AnalyzeSchema(upstream, probe)).status();
  if (call::HasReason(outcome, "DEPENDENCY_NOT_FOUND")) {
    co_return upstream.Error(
        absl::StatusCode::kNotFound, reason::kDatasetNotFound,
        absl::StrCat("manifest ", ref.revision, " does not belong to dataset ", ref.Dataset()));
  }
  co_return absl::IsInvalidArgument(outcome) ? absl::OkStatus() : outcome;
}

Task<v1::Dataset> FetchDataset(Upstream upstream, DatasetRef ref, bool with_tags) {
  v1::Dataset dataset = co_await Try(FetchRevision(upstream, ref));
  const bool by_hash = IsHash(ref.revision);
  if (dataset.tags().empty() && (with_tags || by_hash))
    co_await Try(ComputeTags(upstream, ref, dataset));
  if (dataset.tags().empty() && by_hash) co_await Try(CheckLinked(upstream, ref));
  // `latest` and `dev` are no versions, so they sort last, and in that order.
  SortHighestFirst(*dataset.mutable_tags(), std::identity());
  co_return dataset;
}

Task<Frozen<v1::GetDatasetResponse>> FetchDatasetResponse(Upstream upstream, DatasetRef ref) {
  v1::GetDatasetResponse response;
  *response.mutable_dataset() =
      co_await Try(FetchDataset(std::move(upstream), std::move(ref), /*with_tags=*/true));
  co_return Frozen(std::move(response));
}

Touches DatasetTouches(const DatasetRef& ref) {
  return {.catalog = true, .dataset = ref.Dataset()};
}

}  // namespace

Task<Shared<v1::ListDatasetsResponse>> ListDatasets(Upstream upstream) {
  return Cached<v1::ListDatasetsResponse>(std::move(upstream), std::string(kCatalogGroup),
                                          "datasets", ReadDatasetList);
}

Task<Shared<Versions>> ListVersions(Upstream upstream, DatasetRef dataset) {
  return Cached<Versions>(
      std::move(upstream), dataset.Dataset(), "versions",
      [dataset](Upstream own) { return FetchVersions(std::move(own), dataset, ""); });
}

Task<Shared<v1::Dataset>> Resolve(Upstream upstream, DatasetRef dataset) {
  return Cached<v1::Dataset>(std::move(upstream), dataset.Dataset(), "resolved " + dataset.revision,
                             [dataset](Upstream own) {
                               return FetchDataset(std::move(own), dataset, /*with_tags=*/false);
                             });
}

Task<Shared<v1::Dataset>> ResolveForJob(Upstream upstream, DatasetRef pinned) {
  return Cached<v1::Dataset>(
      std::move(upstream), std::string(kCatalogGroup), "job's " + pinned.ToString(),
      [pinned](Upstream own) { return FetchForJob(std::move(own), pinned); });
}

Task<Shared<Frozen<v1::GetDatasetResponse>>> GetDataset(Upstream upstream, DatasetRef dataset) {
  return Cached<Frozen<v1::GetDatasetResponse>>(
      std::move(upstream), dataset.Dataset(), "tagged " + dataset.revision,
      [dataset](Upstream own) { return FetchDatasetResponse(std::move(own), dataset); });
}

Task<std::optional<v1::DatasetVersion>> ReadVersion(Upstream upstream, DatasetRef dataset) {
  const absl::StatusOr<Versions> list = co_await FetchVersionList(upstream, dataset);
  if (absl::IsNotFound(list.status())) co_return std::nullopt;
  co_await Try(list.status());
  for (const v1::DatasetVersion& version : list->versions()) {
    if (version.version() == dataset.revision) co_return version;
  }
  if (dataset.revision != kDev) co_return std::nullopt;
  v1::DatasetVersion dev;
  dev.set_manifest_hash(list->dev_hash());
  co_return dev;
}

Task<std::string> HashOfVersion(Upstream upstream, DatasetRef dataset) {
  const auto version = co_await Try(ReadVersion(std::move(upstream), std::move(dataset)));
  co_return version ? version->manifest_hash() : "";
}

Task<v1::ListDatasetsResponse> ReadDatasetList(const Upstream& upstream) {
  return Read<v1::ListDatasetsResponse>(upstream, Request("GET", "/datasets"), DecodeDatasetList);
}

Task<v1::DatasetState> ReadDatasetState(Upstream upstream, DatasetRef dataset,
                                        v1::DatasetState known) {
  v1::DatasetState state = co_await Try(FetchState(upstream, dataset, known));
  if (!diff::MayBeTorn(state, known)) co_return state;
  state = co_await Try(FetchState(upstream, dataset, known));
  if (!state.versions().empty() && state.latest_hash().empty() && !known.latest_hash().empty()) {
    co_return upstream.Error(absl::StatusCode::kInternal, reason::kNoReply,
                             absl::StrCat("Amp does not resolve ", dataset.Dataset(), "@latest"));
  }
  co_return state;
}

void ForgetDataset(const Upstream& upstream, const DatasetRef& dataset) {
  cache::Cache& cache = upstream.controller->environment().cache;
  cache.Invalidate(upstream.name(), kCatalogGroup);
  cache.Invalidate(upstream.name(), dataset.Dataset());
}

DatasetRef PinnedRef(const v1::Dataset& dataset) {
  return {dataset.namespace_(), dataset.name(), dataset.manifest_hash()};
}

absl::Status CheckHasTable(const v1::Dataset& dataset, const std::string& table) {
  const auto& all = dataset.tables();
  if (std::find(all.begin(), all.end(), table) != all.end()) return absl::OkStatus();
  return call::InvalidRequest(absl::StrCat(PinnedRef(dataset).Dataset(), " has no table ",
                                           call::Quoted(table),
                                           "; its tables are: ", absl::StrJoin(all, ", ")));
}

Task<v1::Dataset> RegisterDataset(Upstream upstream, DatasetRef dataset,
                                  std::string manifest_json) {
  json::Object body;
  body.String("namespace", dataset.ns).String("name", dataset.name);
  if (!dataset.revision.empty()) body.String("version", dataset.revision);
  body.Raw("manifest", manifest_json);
  v1::Dataset registered =
      co_await Try(Write<v1::Dataset>(upstream, Request("POST", "/datasets").Body(body.Json()),
                                      DatasetTouches(dataset), DecodeDataset));
  co_return Named(std::move(registered), dataset);
}

Task<void> DeleteVersion(Upstream upstream, DatasetRef dataset) {
  return Write(std::move(upstream), RevisionRequest("DELETE", dataset), DatasetTouches(dataset));
}

Task<void> DeleteDataset(Upstream upstream, DatasetRef dataset) {
  return Write(std::move(upstream),
               DatasetRequest("DELETE", "/datasets/{namespace}/{name}", dataset),
               DatasetTouches(dataset));
}

}  // namespace ampgw::amp
