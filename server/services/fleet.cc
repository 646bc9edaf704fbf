// Controllers and their workers.
#include <algorithm>

#include "server/amp/detect.h"
#include "server/amp/workers.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/operations/restart.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

// Never fails: a controller that does not answer is a row that says so.
Task<Rows> ControllerRow(Upstream upstream, Window) {
  v1::Controller row;
  row.set_name(upstream.name());
  const absl::StatusOr<std::vector<v1::Worker>> workers = co_await amp::ListWorkers(upstream);
  const controller::Controller& controller = *upstream.controller;
  // A token that is limited to namespaces may not list workers.
  row.set_reachable(workers.ok() ||
                    (absl::IsPermissionDenied(workers.status()) && !controller.breaker().open()));
  if (workers.ok()) {
    row.set_live_workers(
        std::count_if(workers->begin(), workers->end(), std::mem_fn(&v1::Worker::live)));
    (co_await amp::DetectRoutes(upstream)).IgnoreError();
  } else {
    row.set_error(std::string(workers.status().message()));
  }
  *row.mutable_clock_offset() = call::ToProto(controller.clock_offset());
  row.set_breaker(controller.breaker().open() ? v1::BREAKER_STATE_OPEN : v1::BREAKER_STATE_CLOSED);
  *row.mutable_since() = call::ToProto(controller.breaker().since());
  for (const auto& [name, present] : controller.features().ByName())
    (*row.mutable_features())[name] = present;
  for (const std::string& ns : controller.options().namespaces) {
    if (upstream.call.view().Shows(ns)) row.add_namespaces(ns);
  }
  co_return Rows{{upstream.name(), row.SerializeAsString()}};
}

Task<Wire> ListControllers(const Context& context, const v1::ListControllersRequest& request) {
  return fleet::ListPage(context.upstreams, request, Order::kByController, ControllerRow);
}

Task<Rows> WorkerRows(const v1::ListWorkersRequest&, Upstream upstream, Window window) {
  co_return fleet::RowsIn(window, co_await Try(amp::ListWorkers(std::move(upstream))),
                          std::mem_fn(&v1::Worker::node_id));
}

Task<Wire> ListWorkers(const Context& context, const v1::ListWorkersRequest& request) {
  return ListRows(context, request, Order::kByController, WorkerRows);
}

constexpr auto OnWorker = [](const auto& request) -> absl::StatusOr<Target> {
  if (absl::Status id = amp::CheckWorkerId(request.node_id()); !id.ok()) return id;
  return OnController(request);
};

Task<v1::GetWorkerResponse> GetWorker(const Context& context, const v1::GetWorkerRequest& request) {
  const Upstream& upstream = context.upstream();
  v1::GetWorkerResponse response;
  *response.mutable_worker() = co_await Try(amp::GetWorker(upstream, request.node_id()));
  co_return response;
}

Task<v1::DrainWorkerResponse> DrainWorker(const Context& context,
                                          const v1::DrainWorkerRequest& request) {
  if (!request.worker_id().empty()) co_await Try(amp::CheckWorkerSelector(request.worker_id()));
  co_return co_await operations::Drain(context.operation, context.upstream(), request.node_id(),
                                       {request.worker_id(), request.force()});
}

}  // namespace

std::vector<Method> FleetMethods() {
  return {
      Rpc(kRead, Role::kReader, OnFleet, ListControllers),
      Rpc(kRead, Role::kReader, OnControllers, ListWorkers),
      Rpc(kRead, Role::kReader, OnWorker, GetWorker),
      Rpc(kWrite, Role::kOperator, OnWorker, DrainWorker),
  };
}

}  // namespace ampgw::services
