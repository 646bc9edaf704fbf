#include "server/amp/config_maps.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "server/amp/size_limits.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/json/writer.h"

namespace ampgw::amp {
namespace {

v1::ConfigMap DecodeConfigMap(json::Value source, const std::string& controller) {
  v1::ConfigMap map;
  map.set_controller(controller);
  map.set_namespace_(source["namespace"].String());
  map.set_name(source["name"].String());
  map.set_id(source["id"].String());
  map.set_kind(source["kind"].String());
  map.set_data_json(source["data"].Json());
  if (source["created_at"].present())
    *map.mutable_created_at() = call::ToProto(source["created_at"].Time());
  if (source["updated_at"].present())
    *map.mutable_updated_at() = call::ToProto(source["updated_at"].Time());
  if (source["created_by"].present()) map.set_created_by(source["created_by"].String());
  if (source["updated_by"].present()) map.set_updated_by(source["updated_by"].String());
  return map;
}

// The key that wraps the list is not known, so this takes the reply's first array.
std::vector<v1::ConfigMap> DecodeConfigMaps(json::Value reply, const std::string& controller) {
  json::Value list = reply;
  if (reply.is_object()) {
    for (const json::Member& member : reply.Members()) {
      if (!list.is_array() && member.value.is_array()) list = member.value;
    }
  }
  std::vector<v1::ConfigMap> maps;
  for (const json::Value item : list.Items()) {
    maps.push_back(DecodeConfigMap(item, controller));
    maps.back().clear_data_json();
  }
  return maps;
}

template <typename T>
Task<T> IfSupported(Upstream upstream, Task<T> exchange) {
  async::Result<T> result = co_await std::move(exchange);
  if (!absl::IsUnimplemented(async::StatusOf(result))) co_return result;
  co_return upstream.Unsupported(
      "config maps, or has them at other routes than the configured ones");
}

const controller::InferredRoutes& RoutesOf(const Upstream& upstream) {
  return upstream.controller->options().routes;
}

// The id in a caller's `if_match`, which may be in quotes already. It becomes a header.
absl::StatusOr<std::string> ParseGeneration(absl::string_view if_match) {
  constexpr size_t kMaxGenerationBytes = 256;
  absl::string_view id = if_match;
  if (id.size() > 2 && id.front() == '"' && id.back() == '"') id = id.substr(1, id.size() - 2);
  const auto allowed = [](char byte) { return absl::ascii_isgraph(byte) && byte != '"'; };
  if (id.size() <= kMaxGenerationBytes && std::all_of(id.begin(), id.end(), allowed)) {
    return std::string(id);
  }
  return call::InvalidRequest(
      absl::StrCat("if_match ", call::Quoted(if_match), " is not the id of a generation"));
}

absl::Status ConfigMapChanged(const Upstream& upstream, const v1::ConfigMap& map) {
  return upstream.Error(
      absl::StatusCode::kAborted, reason::kConfigMapChanged,
      absl::StrCat("config map ", map.namespace_(), "/", map.name(), " is no longer at generation ",
                   map.id(), ": read it again, and apply your change to that"));
}

}  // namespace

Task<std::vector<v1::ConfigMap>> ListConfigMaps(Upstream upstream, std::string ns) {
  const Request request("GET", RoutesOf(upstream).config_map_list, {{"namespace", ns}});
  auto maps = co_await IfSupported(
      upstream, Read<std::vector<v1::ConfigMap>>(upstream, request, DecodeConfigMaps));
  // Only this route decides the feature. If another were guessed wrong, the two would contradict
  // each other, which counts as an upgrade of Amp.
  RouteIsMissing(upstream, Feature::kConfigMaps, maps.status());
  co_return maps;
}

Task<v1::ConfigMap> GetConfigMap(Upstream upstream, std::string ns, std::string name) {
  const Request request("GET", RoutesOf(upstream).config_map, {{"namespace", ns}, {"name", name}});
  return IfSupported(upstream, Read<v1::ConfigMap>(upstream, request, DecodeConfigMap));
}

Task<v1::ConfigMap> PutConfigMap(Upstream upstream, v1::ConfigMap map) {
  map.set_id(co_await Try(ParseGeneration(map.id())));
  // A read has it in `{"data": ...}`.
  const json::Document data =
      co_await Try(ParseStoredDocument(upstream, "data_json", map.data_json(), 1));
  // The names are in the body too, for a write route that lacks them.
  json::Object body;
  body.String("namespace", map.namespace_()).String("name", map.name()).String("kind", map.kind());
  Request request(RoutesOf(upstream).config_map_write_method, RoutesOf(upstream).config_map_write,
                  {{"namespace", map.namespace_()}, {"name", map.name()}});
  request.Body(body.Raw("data", data.root().Json()).Json());
  if (!map.id().empty()) {
    // The header is inferred, and an Amp that does not know it would write regardless.
    const absl::StatusOr<v1::ConfigMap> current =
        co_await GetConfigMap(upstream, map.namespace_(), map.name());
    if (!absl::IsNotFound(current.status())) co_await Try(current.status());
    if (!current.ok() || current->id() != map.id()) co_return ConfigMapChanged(upstream, map);
    // An entity tag is in quotes: RFC 9110, section 8.8.3.
    request.if_match = absl::StrCat("\"", map.id(), "\"");
  }

  absl::StatusOr<v1::ConfigMap> written =
      co_await IfSupported(upstream, Write<v1::ConfigMap>(upstream, request, {}, DecodeConfigMap));
  // Amp's code for this is not known, and callers need one to branch on.
  if (absl::IsAborted(written.status())) co_return ConfigMapChanged(upstream, map);
  co_return written;
}

Task<void> DeleteConfigMap(Upstream upstream, std::string ns, std::string name) {
  const Request request("DELETE", RoutesOf(upstream).config_map,
                        {{"namespace", ns}, {"name", name}});
  return IfSupported(upstream, Write(upstream, request));
}

}  // namespace ampgw::amp
