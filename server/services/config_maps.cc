// ConfigMapService.
#include "server/amp/config_maps.h"

#include "server/call/error.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

absl::StatusOr<Target> OnConfigMaps(const v1::ListConfigMapsRequest& request) {
  return WithNamespace(OnControllers(request), request.namespace_());
}

constexpr auto OnConfigMap = [](const auto& request) -> absl::StatusOr<Target> {
  if (absl::Status name = amp::CheckConfigMapName(request.name()); !name.ok()) return name;
  return WithNamespace(OnController(request), request.namespace_());
};

template <typename Request>
v1::ConfigMap ConfigMapToWrite(const Request& request) {
  v1::ConfigMap map;
  map.set_namespace_(request.namespace_());
  map.set_name(request.name());
  map.set_kind(request.kind());
  map.set_data_json(request.data_json());
  map.set_id(request.if_match());
  return map;
}

Task<Rows> ConfigMapRows(const v1::ListConfigMapsRequest& request, Upstream upstream,
                         Window window) {
  co_return fleet::RowsIn(window, co_await Try(amp::ListConfigMaps(upstream, request.namespace_())),
                          std::mem_fn(&v1::ConfigMap::name));
}

Task<Wire> ListConfigMaps(const Context& context, const v1::ListConfigMapsRequest& request) {
  return ListRows(context, request, Order::kByKey, ConfigMapRows);
}

Task<v1::GetConfigMapResponse> GetConfigMap(const Context& context,
                                            const v1::GetConfigMapRequest& request) {
  const Upstream& upstream = context.upstream();
  v1::GetConfigMapResponse response;
  *response.mutable_config_map() =
      co_await Try(amp::GetConfigMap(upstream, request.namespace_(), request.name()));
  if (context.call.caller().RoleIn(request.namespace_()) < Role::kOperator)
    response.mutable_config_map()->clear_data_json();
  co_return response;
}

Task<v1::PutConfigMapResponse> PutConfigMap(const Context& context,
                                            const v1::PutConfigMapRequest& request) {
  const Upstream& upstream = context.upstream();
  if (request.kind().empty())
    co_return call::InvalidRequest("kind is required, such as \"evm-rpc\"");
  v1::PutConfigMapResponse response;
  *response.mutable_config_map() =
      co_await Try(amp::PutConfigMap(upstream, ConfigMapToWrite(request)));
  co_return response;
}

Task<v1::UpdateConfigMapResponse> UpdateConfigMap(const Context& context,
                                                  const v1::UpdateConfigMapRequest& request) {
  const Upstream& upstream = context.upstream();
  const v1::ConfigMap current =
      co_await Try(amp::GetConfigMap(upstream, request.namespace_(), request.name()));
  v1::ConfigMap next = ConfigMapToWrite(request);
  if (next.kind().empty()) next.set_kind(current.kind());
  if (next.id().empty()) next.set_id(current.id());
  v1::UpdateConfigMapResponse response;
  *response.mutable_config_map() = co_await Try(amp::PutConfigMap(upstream, std::move(next)));
  co_return response;
}

Task<void> DeleteConfigMap(const Context& context, const v1::DeleteConfigMapRequest& request) {
  co_return co_await amp::DeleteConfigMap(context.upstream(), request.namespace_(), request.name());
}

}  // namespace

std::vector<Method> ConfigMapMethods() {
  return {
      Rpc(kRead, Role::kReader, OnConfigMaps, ListConfigMaps),
      Rpc(kRead, Role::kReader, OnConfigMap, GetConfigMap),
      Rpc(kWrite, Role::kOperator, OnConfigMap, PutConfigMap),
      Rpc(kWrite, Role::kOperator, OnConfigMap, UpdateConfigMap),
      Rpc(kWrite, Role::kOperator, OnConfigMap, DeleteConfigMap),
  };
}

}  // namespace ampgw::services
