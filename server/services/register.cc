// Registering datasets, from a manifest or from SQL.
#include <string>

#include "server/call/error.h"
#include "server/operations/derived.h"
#include "server/operations/registration.h"
#include "server/services/target.h"

namespace ampgw::services {
namespace {

template <typename Request>
amp::Queries QueriesOf(const Request& request, const std::string& functions_json = "") {
  return {{request.tables().begin(), request.tables().end()},
          {request.dependencies().begin(), request.dependencies().end()},
          functions_json.empty() ? "{}" : functions_json};
}

template <typename Response>
Task<Response> AsResponse(Task<v1::Dataset> registration) {
  Response response;
  *response.mutable_dataset() = co_await Try(std::move(registration));
  co_return response;
}

Task<v1::RegisterDatasetResponse> RegisterDataset(Gateway& gateway, Call call,
                                                  const v1::RegisterDatasetRequest& request) {
  using Response = v1::RegisterDatasetResponse;
  const auto [upstream, dataset] =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kVersionOrNone));
  if (request.has_manifest_json()) {
    co_return co_await AsResponse<Response>(
        operations::RegisterText(upstream, dataset, request.manifest_json(), request.replace()));
  }
  if (!request.has_manifest_hash())
    co_return call::InvalidRequest("give manifest_json or manifest_hash");
  const std::string hash = co_await Try(amp::ParseHash(request.manifest_hash()));
  co_return co_await AsResponse<Response>(
      operations::RegisterHash(upstream, dataset, hash, request.replace()));
}

Task<v1::RegisterDerivedDatasetResponse> RegisterDerivedDataset(
    Gateway& gateway, Call call, const v1::RegisterDerivedDatasetRequest& request) {
  const auto [upstream, dataset] =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kVersionOrNone));
  const std::string manifest = co_await Try(
      operations::BuildManifest(upstream, QueriesOf(request, request.functions_json())));
  co_return co_await AsResponse<v1::RegisterDerivedDatasetResponse>(
      operations::RegisterText(upstream, dataset, manifest, request.replace()));
}

Task<v1::AddTablesResponse> AddTables(Gateway& gateway, Call call,
                                      const v1::AddTablesRequest& request) {
  const auto [upstream, from] =
      co_await Try(WriteTarget(gateway, std::move(call), request, RevisionRule::kRequired));
  if (request.new_version().empty()) {
    co_return call::InvalidRequest("new_version is required, such as 1.1.0");
  }
  const DatasetRef to = co_await Try(
      amp::ParseDataset(from.At(request.new_version()).ToString(), RevisionRule::kVersion));
  const std::string manifest =
      co_await Try(operations::ExtendManifest(upstream, from, QueriesOf(request)));
  co_return co_await AsResponse<v1::AddTablesResponse>(
      operations::RegisterText(upstream, to, manifest, request.replace()));
}

// Releases infer different schemas from the same SQL, so the controller must be the only choice.
Task<Upstream> ControllerForQueries(Gateway& gateway, Call call, std::string controller,
                                    const amp::Queries& queries) {
  if (queries.dependencies.empty()) co_return gateway.fleet.One(call, controller);
  const DatasetRef first = co_await Try(
      amp::ParseDataset(queries.dependencies.begin()->second, RevisionRule::kVersionOrHash));
  co_return co_await fleet::RouteRead(gateway.fleet, std::move(call), std::move(controller), first,
                                      fleet::Subject::kState);
}

Task<v1::AnalyzeSchemaResponse> AnalyzeSchema(Gateway& gateway, Call call,
                                              const v1::AnalyzeSchemaRequest& request) {
  amp::Queries queries = QueriesOf(request, request.functions_json());
  const Upstream upstream =
      co_await Try(ControllerForQueries(gateway, std::move(call), request.controller(), queries));
  co_return co_await operations::AnalyzeQueries(upstream, std::move(queries));
}

}  // namespace

std::vector<Method> RegisterMethods() {
  return {
      Rpc(Role::kReader, AnalyzeSchema),
      Rpc(Role::kOperator, RegisterDataset),
      Rpc(Role::kOperator, RegisterDerivedDataset),
      Rpc(Role::kOperator, AddTables),
  };
}

}  // namespace ampgw::services
