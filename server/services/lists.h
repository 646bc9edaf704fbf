// Declaring a list RPC: it gives a function from a request and a controller to that controller's
// rows.
#pragma once

#include <functional>
#include <vector>

#include "server/fleet/paging.h"
#include "server/services/handlers.h"

namespace ampgw::services {

using fleet::Order;
using fleet::Window;
using Rows = std::vector<fleet::Row>;

template <typename Request>
using RowSource = Task<Rows> (*)(const Request&, Upstream, Window);

// A page from the controller that the request names, or from all of them.
template <typename Request>
Task<Wire> ListFleet(Gateway& gateway, Call call, const Request& request, Order order,
                     RowSource<Request> rows) {
  co_return co_await fleet::ListPage(co_await Try(gateway.fleet.Some(call, request.controller())),
                                     request, order, std::bind_front(rows, std::cref(request)));
}

// A page from one controller.
inline Task<Wire> ListOne(Upstream upstream, const google::protobuf::Message& request,
                          fleet::FetchRows rows) {
  return fleet::ListPage({std::move(upstream)}, request, Order::kByController, std::move(rows));
}

}  // namespace ampgw::services
