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

// A page from the controllers of the call's target.
template <typename Request>
Task<Wire> ListRows(const Context& context, const Request& request, Order order,
                    RowSource<Request> rows) {
  return fleet::ListPage(context.upstreams, request, order,
                         std::bind_front(rows, std::cref(request)));
}

}  // namespace ampgw::services
