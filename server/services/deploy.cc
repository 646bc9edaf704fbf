// Deploying a dataset, and finding out how it fares.
#include "server/operations/deploy.h"

#include "server/call/error.h"
#include "server/operations/compare.h"
#include "server/operations/diagnose.h"
#include "server/services/target.h"

namespace ampgw::services {
namespace {

Task<v1::DeployDatasetResponse> DeployDataset(Gateway& gateway, Call call,
                                              const v1::DeployDatasetRequest& request) {
  const auto [upstream, named] =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kRequired));
  if (request.has_latest() && !request.latest()) {
    co_return call::InvalidRequest("latest must be true; leave it unset for a job that never ends");
  }
  amp::SyncOptions sync = amp::EndOf(request);
  if (request.has_concurrency()) sync.concurrency = request.concurrency();
  sync.worker_id = request.worker_id();
  sync.verify = request.verify();
  if (request.has_retry_strategy()) sync.retry = request.retry_strategy();
  co_return co_await operations::Deploy(gateway.deploy_locks, upstream, named,
                                        {std::move(sync), request.force(), request.take_over()});
}

Task<v1::DiagnoseSyncResponse> DiagnoseSync(Gateway& gateway, Call call,
                                            const v1::DiagnoseSyncRequest& request) {
  const auto [upstream, named] =
      co_await Try(ReadTarget(gateway, std::move(call), request, fleet::Subject::kState));
  co_return co_await operations::Diagnose(upstream, named, request.table_name());
}

Task<v1::CompareDatasetResponse> CompareDataset(Gateway& gateway, Call call,
                                                const v1::CompareDatasetRequest& request) {
  const DatasetRef named =
      co_await Try(amp::ParseDataset(request.dataset(), RevisionRule::kLatestByDefault));
  co_return co_await operations::Compare(co_await Try(gateway.fleet.Some(call, "")), named);
}

}  // namespace

std::vector<Method> DeployMethods() {
  return {Rpc(Role::kOperator, DeployDataset), Rpc(Role::kReader, DiagnoseSync),
          Rpc(Role::kReader, CompareDataset)};
}

}  // namespace ampgw::services
