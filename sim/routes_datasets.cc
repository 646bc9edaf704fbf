// Datasets and their versions.

#include "sim/registration.h"
#include "sim/route.h"
#include "sim/text.h"

namespace ampsim {
namespace {

Reply ListDatasets(Call& call) {
  Json datasets = Json::array();
  for (const auto& [name, dataset] : call.db().catalog.datasets) {
    const std::vector<std::string> versions = dataset.VersionsByPrecedence();
    if (versions.empty()) continue;
    datasets.push_back({{"namespace", name.first},
                        {"name", name.second},
                        {"latest_version", versions.front()},
                        {"versions", versions}});
  }
  return JsonReply({{"datasets", std::move(datasets)}});
}

Json DatasetInfo(const Call& call, const Reference& reference, const char* revision_key,
                 const Manifest& manifest) {
  Json info = {{"namespace", reference.ns}, {"name", reference.name}};
  if (!reference.revision.empty()) info[revision_key] = reference.revision;
  info["manifest_hash"] = manifest.hash;
  info["kind"] = manifest.kind;
  info["start_block"] = manifest.start_block;
  info["finalized_blocks_only"] = manifest.finalized_blocks_only;
  info["tables"] = TablesOf(manifest, call.features());
  return info;
}

Reference RegistrationTarget(const Json& body) {
  Reference target = {StringAt(body, "namespace"), StringAt(body, "name"), ""};
  if (!IsNamespace(target.ns)) throw BadBody("invalid namespace '" + target.ns + "'");
  if (!IsDatasetName(target.name)) throw BadBody("invalid name '" + target.name + "'");
  if (const Json* version = Optional(body, "version")) {
    target.revision = AsString(*version, "version");
    if (!IsVersion(target.revision)) throw BadBody("invalid version '" + target.revision + "'");
  }
  return target;
}

Reply RegisterDataset(Call& call) {
  const Json body = call.Body();
  const Reference target = RegistrationTarget(body);
  const Json& given = Required(body, "manifest");
  const bool by_hash = given.is_string() && IsHash(AsString(given, "manifest"));
  const auto manifest =
      by_hash ? StoredManifest(call, AsString(given, "manifest")) : StoreManifest(call, given);
  call.db().catalog.Register(target, manifest->hash, call.world.Stamp());
  return JsonReply(DatasetInfo(call, target, "version", *call.Load(Pinned(target, *manifest))),
                   201);
}

// Amp routes this to a handler that wants a revision.
Reply GetDatasetWithoutRevision(Call&) {
  throw ApiError(400, "INVALID_PATH",
                 "Invalid path parameters: Wrong number of path arguments for `Path`. "
                 "Expected 3 but got 2");
}

Reply DeleteDataset(Call& call) {
  const Reference reference = call.PathDataset();
  Catalog& catalog = call.db().catalog;
  const auto removed = catalog.datasets.extract({reference.ns, reference.name});
  if (removed && call.features().manifest_deletion) {
    const std::map<std::string, int> links = catalog.LinkCounts();
    for (const std::string& hash : removed.mapped().linked_hashes) {
      if (!links.contains(hash)) catalog.manifests.erase(hash);
    }
  }
  return EmptyReply(204);
}

// Amp sorts versions as text here, and calls the first one the latest.
Reply ListVersions(Call& call) {
  const Reference reference = call.PathDataset();
  Json versions = Json::array();
  Json special_tags = Json::object();
  if (const Dataset* dataset = call.db().catalog.FindDataset(reference)) {
    for (auto tag = dataset->versions.rbegin(); tag != dataset->versions.rend(); ++tag) {
      versions.push_back({{"version", tag->first},
                          {"manifest_hash", tag->second.hash},
                          {"created_at", FormatTimestamp(tag->second.created_at)},
                          {"updated_at", FormatTimestamp(tag->second.updated_at)}});
    }
    if (!versions.empty()) special_tags["latest"] = versions[0]["version"];
    special_tags["dev"] = dataset->dev;
  }
  return JsonReply({{"namespace", reference.ns},
                    {"name", reference.name},
                    {"versions", std::move(versions)},
                    {"special_tags", special_tags}});
}

Json TagsHolding(const Dataset* dataset, const std::string& hash) {
  Json tags = Json::array();
  if (dataset == nullptr) return tags;
  for (const std::string& version : dataset->VersionsByPrecedence()) {
    if (dataset->versions.at(version).hash == hash) tags.push_back(version);
  }
  if (dataset->latest == hash) tags.push_back("latest");
  if (dataset->dev == hash) tags.push_back("dev");
  return tags;
}

Reply GetVersion(Call& call) {
  const Reference reference = call.PathDataset();
  const auto manifest = call.Load(reference);
  Json info = DatasetInfo(call, reference, "revision", *manifest);
  if (call.features().tags) {
    info["tags"] = TagsHolding(call.db().catalog.FindDataset(reference), manifest->hash);
  }
  return JsonReply(info);
}

Reply DeleteVersion(Call& call) {
  call.PathName("revision", IsVersion, "INVALID_PATH");
  const Reference reference = call.PathDataset();
  Catalog& catalog = call.db().catalog;
  if (const auto manifest = catalog.Resolve(reference)) {
    Dataset& dataset = catalog.datasets.at({reference.ns, reference.name});
    if (manifest->hash == dataset.latest) {
      throw ApiError(400, "CANNOT_DELETE_LATEST_VERSION",
                     "Cannot delete version tagged as 'latest' - create a newer version first");
    }
    dataset.versions.erase(reference.revision);
  }
  return EmptyReply(204);
}

// Sorted keys make these other bytes than the ones that were hashed.
Reply GetVersionManifest(Call& call) {
  return JsonReply(SortKeys(ParseJson(call.Resolve(call.PathDataset())->text)));
}

}  // namespace

std::vector<Route> DatasetRoutes() {
  return {
      {"GET", "/datasets", ListDatasets, "LIST_ALL_DATASETS_ERROR"},
      {"POST", "/datasets", RegisterDataset, "MANIFEST_REGISTRATION_ERROR",
       "INVALID_PAYLOAD_FORMAT"},
      {"GET", "/datasets/{namespace}/{name}", GetDatasetWithoutRevision},
      {"DELETE", "/datasets/{namespace}/{name}", DeleteDataset, "UNLINK_DATASET_MANIFESTS_ERROR"},
      {"GET", "/datasets/{namespace}/{name}/versions", ListVersions, "LIST_VERSION_TAGS_ERROR"},
      {"GET", "/datasets/{namespace}/{name}/versions/{revision}", GetVersion,
       "RESOLVE_REVISION_ERROR"},
      {"DELETE", "/datasets/{namespace}/{name}/versions/{revision}", DeleteVersion,
       "RESOLVE_LATEST_REVISION_ERROR"},
      {"GET", "/datasets/{namespace}/{name}/versions/{revision}/manifest", GetVersionManifest,
       "RESOLVE_REVISION_ERROR"},
  };
}

}  // namespace ampsim
