// Config maps. Their paths and error codes are inferred from the documentation of Amp's SDK.

#include "absl/strings/strip.h"
#include "sim/route.h"
#include "sim/text.h"

namespace ampsim {
namespace {

constexpr size_t kMaxConfigMapBytes = size_t{1} << 20;
constexpr const char* kConfigMapStoreError = "CONFIG_MAP_STORE_ERROR";

const ConfigMap* FindConfigMap(const Call& call, const Reference& name) {
  const auto& namespaces = call.db().config_maps;
  const auto maps = namespaces.find(name.ns);
  if (maps == namespaces.end() || !maps->second.contains(name.name)) return nullptr;
  return &maps->second.at(name.name);
}

Json ConfigMapHeader(const std::string& ns, const std::string& name, const ConfigMap& map) {
  return {{"namespace", ns}, {"name", name}, {"id", map.id}, {"kind", map.kind}};
}

Reply ListConfigMaps(Call& call) {
  const std::string& ns = call.PathName("namespace", IsNamespace, "INVALID_PATH");
  Json summaries = Json::array();
  for (const auto& [name, map] : call.db().config_maps[ns]) {
    summaries.push_back(ConfigMapHeader(ns, name, map));
    summaries.back().update({{"created_at", FormatTimestamp(map.created_at)},
                             {"created_by", "amp-sim"},
                             {"updated_at", FormatTimestamp(map.updated_at)},
                             {"updated_by", "amp-sim"}});
  }
  return JsonReply({{"config_maps", std::move(summaries)}});
}

Reply GetConfigMap(Call& call) {
  const Reference name = call.PathDataset();
  const ConfigMap* map = FindConfigMap(call, name);
  if (map == nullptr) {
    throw ApiError(404, "CONFIG_MAP_NOT_FOUND", "config map '" + name.Dataset() + "' not found");
  }
  Json reply = ConfigMapHeader(name.ns, name.name, *map);
  reply["data"] = ParseJson(map->data);
  return JsonReply(reply);
}

// The id may be bare, or quoted like an entity tag.
void CheckIfMatch(const Call& call, const ConfigMap* current) {
  const auto header = call.request.headers.find("if-match");
  if (header == call.request.headers.end()) return;
  const absl::string_view id = absl::StripSuffix(absl::StripPrefix(header->second, "\""), "\"");
  if (current == nullptr || current->id != id) {
    throw ApiError(412, "CONFIG_MAP_PRECONDITION_FAILED",
                   "config map is not bound to the expected generation");
  }
}

Reply PutConfigMap(Call& call) {
  const Reference name = call.PathDataset();
  const Json body = call.Body();
  const std::string kind = StringAt(body, "kind");
  if (!Required(body, "data").is_object()) {
    throw ApiError(400, "INVALID_CONFIG_MAP_DATA", "a config map's data must be a JSON object");
  }
  const std::string data = Dump(body["data"]);
  if (data.size() > kMaxConfigMapBytes) {
    throw ApiError(413, "CONFIG_MAP_TOO_LARGE", "a config map's data is at most 1 MiB");
  }
  const ConfigMap* current = FindConfigMap(call, name);
  CheckIfMatch(call, current);
  const absl::Time now = call.world.Stamp();
  call.db().config_maps[name.ns][name.name] = {call.world.NewUuid(), kind, data,
                                               current ? current->created_at : now, now};
  return GetConfigMap(call);
}

Reply DeleteConfigMap(Call& call) {
  const Reference name = call.PathDataset();
  call.db().config_maps[name.ns].erase(name.name);
  return EmptyReply(204);
}

}  // namespace

std::vector<Route> ConfigMapRoutes() {
  constexpr const char* kOneMap = "/configmaps/{namespace}/{name}";
  constexpr auto kNeeds = &Features::config_maps;
  return {
      {"GET", "/configmaps/{namespace}", ListConfigMaps, kConfigMapStoreError, nullptr, kNeeds},
      {"GET", kOneMap, GetConfigMap, kConfigMapStoreError, nullptr, kNeeds},
      {"PUT", kOneMap, PutConfigMap, kConfigMapStoreError, "INVALID_BODY", kNeeds},
      {"DELETE", kOneMap, DeleteConfigMap, kConfigMapStoreError, nullptr, kNeeds},
  };
}

}  // namespace ampsim
