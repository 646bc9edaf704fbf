// Declaring an RPC: all that the pipeline needs to know of it, and its handler.
#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"
#include "server/call/wire.h"
#include "server/operations/operation.h"
#include "server/services/audit.h"
#include "server/services/target.h"

namespace ampgw::services {

struct Gateway;

// What a handler is given: a call that has been admitted, authorised and routed.
struct Context {
  // For a target that is on one controller.
  const amp::Upstream& upstream() const { return upstreams.front(); }

  Gateway& gateway;
  Call call;
  const Target& target;
  std::vector<amp::Upstream> upstreams;
  // A write's handler says here which manifests it moved a name between.
  HashChange& hashes;
  // Shared with the calls that `invoke` runs.
  operations::Operation& operation;
  // Another handler has made this call.
  bool inner;
  // Runs another RPC in process, with that RPC's own rights and audit line. No limit on calls
  // refuses it, nor does a drain. Gives its response, serialised.
  std::function<Task<std::string>(Call, const google::protobuf::Message&)> invoke;
  // Only for a method that streams.
  call::Send send;
};

struct Kind {
  // A write is audited, is never decided from the cache, and may go on after its call is cancelled.
  bool writes;
  // It counts against the limit on streams, and a drain does not let it finish.
  bool long_lived;
};
inline constexpr Kind kRead = {.writes = false, .long_lived = false};
inline constexpr Kind kWrite = {.writes = true, .long_lived = false};
inline constexpr Kind kLongWrite = {.writes = true, .long_lived = true};
inline constexpr Kind kWatch = {.writes = false, .long_lived = true};

struct Method {
  const google::protobuf::MethodDescriptor* descriptor;
  const google::protobuf::Message* request_prototype;
  Kind kind;
  // The least role that may call it.
  call::Role role;
  std::function<absl::StatusOr<Target>(const google::protobuf::Message&)> target_of;
  // Gives the response, which is empty for a stream. Both arguments outlive the task.
  std::function<Task<call::Wire>(const Context&, const google::protobuf::Message&)> handler;
};

// Every RPC of amp.gateway.v1.
const std::vector<Method>& AllMethods();

// The RPC that takes `request`'s type.
const Method& MethodOf(const google::protobuf::Message& request);
const google::protobuf::MethodDescriptor* DescriptorOf(const google::protobuf::Message& request);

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

// `target_of` is one of those in target.h, or takes this request alone. `handler` gives the
// response message or a Wire; it gives nothing for an empty response, and for a stream.
template <typename TargetOf, typename Request, typename Response>
Method Rpc(Kind kind, call::Role role, TargetOf target_of,
           Task<Response> (*handler)(const Context&, const Request&)) {
  using google::protobuf::Message;
  return {DescriptorOf(Request::default_instance()),
          &Request::default_instance(),
          kind,
          role,
          [target_of](const Message& request) -> absl::StatusOr<Target> {
            return target_of(static_cast<const Request&>(request));
          },
          [handler](const Context& context, const Message& request) {
            return Serialized(handler(context, static_cast<const Request&>(request)));
          }};
}

}  // namespace ampgw::services
