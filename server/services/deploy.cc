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
  co_await Try(amp::CheckEnd(request));
  v1::DeployDatasetResponse response = co_await Try(
      operations::Deploy(context.operation, upstream, named,
                         {amp::OptionsIn(request), request.force(), request.take_over()}));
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
