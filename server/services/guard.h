// The step that every destructive call takes before its write.
#pragma once

#include <functional>
#include <utility>

#include "server/operations/impact.h"
#include "server/services/handlers.h"

namespace ampgw::services {

// The response so far: its `impact`. An error if the write must not go ahead. The handler writes
// only if the request is not `validate_only`.
template <typename Response, typename Request>
Task<Response> Guarded(const Context& context, const Request& request,
                       std::function<Task<v1::Impact>(Upstream)> assess) {
  const operations::GuardOptions options{context.gateway.guards.protect_readers,
                                         request.validate_only(), request.force()};
  v1::Impact impact =
      co_await Try(operations::AssessChange(context.upstream(), options, std::move(assess)));
  Response response;
  *response.mutable_impact() = std::move(impact);
  co_return response;
}

}  // namespace ampgw::services
