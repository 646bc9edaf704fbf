// What the gateway knows of its caller.
#include <vector>

#include "amp/gateway/v1/fleet_service.pb.h"
#include "server/call/proto_time.h"
#include "server/services/handlers.h"

namespace ampgw::services {
namespace {

v1::Role RoleOnWire(Role role) {
  return static_cast<v1::Role>(v1::ROLE_NONE + static_cast<int>(role) -
                               static_cast<int>(Role::kNone));
}

Task<v1::WhoAmIResponse> WhoAmI(const Context& context, const v1::WhoAmIRequest&) {
  const call::Origin& origin = *context.call.origin;
  const call::Caller& caller = *origin.caller;
  v1::WhoAmIResponse response;
  response.set_caller(caller.name);
  response.set_role(RoleOnWire(caller.role));
  for (const auto& entry : caller.namespaces) {
    (*response.mutable_namespaces())[entry.first] = RoleOnWire(caller.RoleIn(entry.first));
  }
  if (const auto usable = context.gateway.fleet.Some(context.call, ""); usable.ok()) {
    for (const Upstream& upstream : *usable) response.add_controllers(upstream.name());
  }
  response.set_subject(origin.subject);
  if (origin.expires_at != absl::InfiniteFuture()) {
    *response.mutable_expires_at() = call::ToProto(origin.expires_at);
  }
  response.set_max_calls(caller.limits.max_calls);
  response.set_max_streams(caller.limits.max_streams);
  response.set_calls_per_second(caller.limits.calls_per_second);
  co_return response;
}

Target OnCaller(const v1::WhoAmIRequest&) { return {Target::Routing::kNowhere, ""}; }

}  // namespace

std::vector<Method> WhoAmIMethods() { return {Rpc(kRead, Role::kNone, OnCaller, WhoAmI)}; }

}  // namespace ampgw::services
