// The step that every destructive call takes before its write.
#pragma once

#include <functional>
#include <utility>

#include "server/operations/impact.h"
#include "server/services/gateway.h"
#include "server/services/handlers.h"

namespace ampgw::services {

template <typename Response>
struct Cleared {
  // With its `impact`.
  Response response;
  // While it is held, nothing gains a reader through this replica.
  operations::Lock removal;
};

// An error if the write must not go ahead. The handler writes only if the request is not
// `validate_only`.
template <typename Response, typename Request>
Task<Cleared<Response>> Guarded(const Context& context, const Request& request,
                                std::function<Task<v1::Impact>(Upstream)> assess) {
  const operations::GuardOptions options{context.gateway.guards.protect_readers,
                                         request.validate_only(), request.force()};
  Cleared<Response> cleared;
  // A handler that forces a write has made its own check, and reads no impact.
  if (context.inner && options.force && !options.validate_only) co_return cleared;
  v1::Impact& impact = *cleared.response.mutable_impact();
  impact = co_await Try(operations::AssessChange(context.upstream(), options, assess));
  if (!options.protect_readers || options.force || options.validate_only) co_return cleared;
  // The first look can take seconds, so it holds nobody up. The second reads only what has changed.
  cleared.removal = co_await Try(context.operation.BeginRemoval(context.upstream()));
  impact = co_await Try(operations::AssessChange(context.upstream(), options, assess));
  co_return cleared;
}

}  // namespace ampgw::services
