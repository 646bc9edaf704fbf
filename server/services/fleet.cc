// Controllers and their workers.
#include <algorithm>

#include "server/amp/detect.h"
#include "server/amp/workers.h"
#include "server/call/proto_time.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

// Never fails: a controller that does not answer is a row that says so.
Task<Rows> ControllerRow(Upstream upstream, Window) {
  v1::Controller row;
  row.set_name(upstream.name());
  const absl::StatusOr<std::vector<v1::Worker>> workers = co_await amp::ListWorkers(upstream);
  row.set_reachable(workers.ok());
  if (workers.ok()) {
    row.set_live_workers(
        std::count_if(workers->begin(), workers->end(), std::mem_fn(&v1::Worker::live)));
    (co_await amp::DetectRoutes(upstream)).IgnoreError();
  } else {
    row.set_error(std::string(workers.status().message()));
  }
  const controller::Controller& controller = *upstream.controller;
  row.set_breaker(controller.breaker().open() ? v1::BREAKER_STATE_OPEN : v1::BREAKER_STATE_CLOSED);
  *row.mutable_since() = call::ToProto(controller.breaker().since());
  for (const auto& [name, present] : controller.features().ByName())
    (*row.mutable_features())[name] = present;
  for (const std::string& ns : controller.options().namespaces) row.add_namespaces(ns);
  co_return Rows{{upstream.name(), row.SerializeAsString()}};
}

Task<Wire> ListControllers(Gateway& gateway, Call call, const v1::ListControllersRequest& request) {
  co_return co_await fleet::ListPage(co_await Try(gateway.fleet.Some(call, "")), request,
                                     Order::kByController, ControllerRow);
}

Task<Rows> WorkerRows(const v1::ListWorkersRequest&, Upstream upstream, Window window) {
  co_return fleet::RowsIn(window, co_await Try(amp::ListWorkers(std::move(upstream))),
                          std::mem_fn(&v1::Worker::node_id));
}

Task<Wire> ListWorkers(Gateway& gateway, Call call, const v1::ListWorkersRequest& request) {
  return ListFleet(gateway, std::move(call), request, Order::kByController, WorkerRows);
}

Task<v1::GetWorkerResponse> GetWorker(Gateway& gateway, Call call,
                                      const v1::GetWorkerRequest& request) {
  co_await Try(amp::CheckWorkerId(request.node_id()));
  const Upstream upstream = co_await Try(gateway.fleet.One(call, request.controller()));
  v1::GetWorkerResponse response;
  *response.mutable_worker() = co_await Try(amp::GetWorker(upstream, request.node_id()));
  co_return response;
}

}  // namespace

std::vector<Method> FleetMethods() {
  return {
      Rpc(Role::kReader, ListControllers),
      Rpc(Role::kReader, ListWorkers),
      Rpc(Role::kReader, GetWorker),
  };
}

}  // namespace ampgw::services
