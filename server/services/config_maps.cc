// ConfigMapService.
#include "server/amp/config_maps.h"

#include "server/call/error.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

// The controller of a request that has `controller`, `namespace` and `name`.
template <typename Request>
Task<Upstream> ControllerOfConfigMap(Gateway& gateway, Call call, const Request& request) {
  co_await Try(amp::CheckNamespace(request.namespace_()));
  co_await Try(amp::CheckConfigMapName(request.name()));
  co_return gateway.fleet.One(call, request.controller());
}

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
  co_await Try(amp::CheckNamespace(request.namespace_()));
  co_return fleet::RowsIn(window, co_await Try(amp::ListConfigMaps(upstream, request.namespace_())),
                          std::mem_fn(&v1::ConfigMap::name));
}

Task<Wire> ListConfigMaps(Gateway& gateway, Call call, const v1::ListConfigMapsRequest& request) {
  return ListFleet(gateway, std::move(call), request, Order::kByKey, ConfigMapRows);
}

Task<v1::GetConfigMapResponse> GetConfigMap(Gateway& gateway, Call call,
                                            const v1::GetConfigMapRequest& request) {
  const Upstream upstream = co_await Try(ControllerOfConfigMap(gateway, call, request));
  v1::GetConfigMapResponse response;
  *response.mutable_config_map() =
      co_await Try(amp::GetConfigMap(upstream, request.namespace_(), request.name()));
  if (call.caller().role < Role::kOperator) response.mutable_config_map()->clear_data_json();
  co_return response;
}

Task<v1::PutConfigMapResponse> PutConfigMap(Gateway& gateway, Call call,
                                            const v1::PutConfigMapRequest& request) {
  const Upstream upstream = co_await Try(ControllerOfConfigMap(gateway, std::move(call), request));
  if (request.kind().empty())
    co_return call::InvalidRequest("kind is required, such as \"evm-rpc\"");
  v1::PutConfigMapResponse response;
  *response.mutable_config_map() =
      co_await Try(amp::PutConfigMap(upstream, ConfigMapToWrite(request)));
  co_return response;
}

Task<v1::UpdateConfigMapResponse> UpdateConfigMap(Gateway& gateway, Call call,
                                                  const v1::UpdateConfigMapRequest& request) {
  const Upstream upstream = co_await Try(ControllerOfConfigMap(gateway, std::move(call), request));
  const v1::ConfigMap current =
      co_await Try(amp::GetConfigMap(upstream, request.namespace_(), request.name()));
  v1::ConfigMap next = ConfigMapToWrite(request);
  if (next.kind().empty()) next.set_kind(current.kind());
  if (next.id().empty()) next.set_id(current.id());
  v1::UpdateConfigMapResponse response;
  *response.mutable_config_map() = co_await Try(amp::PutConfigMap(upstream, std::move(next)));
  co_return response;
}

Task<void> DeleteConfigMap(Gateway& gateway, Call call, const v1::DeleteConfigMapRequest& request) {
  const Upstream upstream = co_await Try(ControllerOfConfigMap(gateway, std::move(call), request));
  co_return co_await amp::DeleteConfigMap(upstream, request.namespace_(), request.name());
}

}  // namespace

std::vector<Method> ConfigMapMethods() {
  return {
      Rpc(Role::kReader, ListConfigMaps),    Rpc(Role::kReader, GetConfigMap),
      Rpc(Role::kOperator, PutConfigMap),    Rpc(Role::kOperator, UpdateConfigMap),
      Rpc(Role::kOperator, DeleteConfigMap),
  };
}

}  // namespace ampgw::services
