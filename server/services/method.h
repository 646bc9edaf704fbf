// The table of RPCs, and the pipeline that each call goes through.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "server/call/call.h"
#include "server/call/wire.h"

namespace ampgw::services {

struct Gateway;

struct Method {
  // Anything that is not marked NO_SIDE_EFFECTS.
  bool is_write() const;

  const google::protobuf::MethodDescriptor* descriptor = nullptr;
  // The least role that may call it.
  call::Role role = call::Role::kAdmin;
  const google::protobuf::Message* request_prototype = nullptr;
  // One of the two is set. The request outlives the task.
  std::function<Task<call::Wire>(Gateway&, Call, const google::protobuf::Message&)> unary;
  std::function<Task<void>(Gateway&, Call, const google::protobuf::Message&, call::Send)> stream;
};

// Every RPC of amp.gateway.v1.
const std::vector<Method>& AllMethods();

// Both check the caller's role and parse the request. A write leaves an audit line, and may go on
// after its call is cancelled.
Task<call::Wire> CallUnary(Gateway& gateway, const Method& method, Call call, std::string bytes);
Task<void> CallStream(Gateway& gateway, const Method& method, Call call, std::string bytes,
                      call::Send send);

// The method that takes `request`'s type, with no handler yet.
Method MethodFor(const google::protobuf::Message& request, call::Role role);

template <typename Response>
Task<call::Wire> Serialized(Task<Response> handler) {
  if constexpr (std::is_void_v<Response>) {
    co_await Try(std::move(handler));
    co_return call::Wire();
  } else {
    co_return call::Wire{call::Serialize(co_await Try(std::move(handler)))};
  }
}
inline Task<call::Wire> Serialized(Task<call::Wire> handler) { return handler; }

// Declares an RPC. Its handler gives the response message, a Wire, or nothing for an empty
// response.
template <typename Request, typename Response>
Method Rpc(call::Role role, Task<Response> (*handler)(Gateway&, Call, const Request&)) {
  Method method = MethodFor(Request::default_instance(), role);
  method.unary = [handler](Gateway& gateway, Call call, const google::protobuf::Message& request) {
    return Serialized(handler(gateway, std::move(call), static_cast<const Request&>(request)));
  };
  return method;
}

template <typename Request>
Method Rpc(call::Role role, Task<void> (*handler)(Gateway&, Call, const Request&, call::Send)) {
  Method method = MethodFor(Request::default_instance(), role);
  method.stream = [handler](Gateway& gateway, Call call, const google::protobuf::Message& request,
                            call::Send send) {
    return handler(gateway, std::move(call), static_cast<const Request&>(request), std::move(send));
  };
  return method;
}

// PERMISSION_DENIED unless the caller has `role`. `what` is the thing that needs it.
absl::Status RequireRole(const Call& call, call::Role role, absl::string_view what);

}  // namespace ampgw::services
