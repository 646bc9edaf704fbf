// Deploying a dataset, and finding out how it fares.
#include "server/operations/deploy.h"

#include "server/call/error.h"
#include "server/diagnosis/diagnose.h"
#include "server/operations/compare.h"
#include "server/services/handlers.h"

namespace ampgw::services {
namespace {

Task<v1::DeployDatasetResponse> DeployDataset(const Context& context,
                                              const v1::DeployDatasetRequest& request) {
  const Upstream& upstream = context.upstream();
  const DatasetRef& named = context.target.dataset;
  if (request.has_latest() && !request.latest()) {
    co_return call::InvalidRequest("latest must be true; leave it unset for a job that never ends");
  }
  amp::SyncOptions sync = amp::EndOf(request);
  if (request.has_concurrency()) sync.concurrency = request.concurrency();
  sync.worker_id = request.worker_id();
  sync.verify = request.verify();
  sync.provider = request.provider();
  if (request.has_retry_strategy()) sync.retry = request.retry_strategy();
  v1::DeployDatasetResponse response =
      co_await Try(operations::Deploy(context.gateway.deploy_locks, upstream, named,
                                      {std::move(sync), request.force(), request.take_over()}));
  context.hashes = {response.manifest_hash(), response.manifest_hash()};
  co_return response;
}

Task<v1::DiagnoseSyncResponse> DiagnoseSync(const Context& context,
                                            const v1::DiagnoseSyncRequest& request) {
  co_return co_await diagnosis::Diagnose(context.upstream(), context.target.dataset,
                                         request.table_name());
}

absl::StatusOr<Target> OnDatasetEverywhere(const v1::CompareDatasetRequest& request) {
  return WithDataset(OnFleet(request), request.dataset(), RevisionRule::kLatestByDefault);
}

Task<v1::CompareDatasetResponse> CompareDataset(const Context& context,
                                                const v1::CompareDatasetRequest&) {
  return operations::Compare(context.upstreams, context.target.dataset);
}

}  // namespace

std::vector<Method> DeployMethods() {
  return {
      Rpc(kWrite, Role::kOperator, OnOwnedDataset(RevisionRule::kRequired), DeployDataset),
      Rpc(kRead, Role::kReader, OnHeldDataset(fleet::Subject::kState), DiagnoseSync),
      Rpc(kRead, Role::kReader, OnDatasetEverywhere, CompareDataset),
  };
}

}  // namespace ampgw::services
