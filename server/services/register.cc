// Registering datasets, from a manifest or from SQL.
#include <string>

#include "server/call/error.h"
#include "server/operations/derived.h"
#include "server/operations/registration.h"
#include "server/services/guard.h"
#include "server/services/handlers.h"

namespace ampgw::services {
namespace {

template <typename Request>
amp::Queries QueriesOf(const Request& request, const std::string& functions_json = "") {
  return {{request.tables().begin(), request.tables().end()},
          {request.dependencies().begin(), request.dependencies().end()},
          functions_json.empty() ? "{}" : functions_json};
}

// Registers `manifest_json`, or the stored manifest if `hash` is set.
template <typename Response, typename Request>
Task<Response> Register(const Context& context, const Request& request, DatasetRef named,
                        std::string manifest_json, std::string hash = "") {
  const Upstream& upstream = context.upstream();
  const bool replaces = request.replace() && !named.revision.empty();
  operations::Operation& operation = context.operation;
  operations::Lock versions;
  if (!request.validate_only()) versions = co_await Try(operation.LockDataset(upstream, named));
  Cleared<Response> cleared;
  std::string text;
  if (replaces || request.validate_only()) {
    text = co_await Try(operations::CheckRegistration(upstream, named, manifest_json, hash));
  }
  if (replaces) {
    cleared = co_await Try(Guarded<Response>(context, request, [&](Upstream part) {
      return operations::ImpactOfReplacing(operation.loader(), std::move(part), named, text);
    }));
  }
  Response& response = cleared.response;
  if (request.validate_only()) co_return response;

  const operations::Lock addition = co_await Try(operation.BeginAddition(upstream));
  Task<v1::Dataset> registration =
      hash.empty() ? operations::RegisterText(operation, upstream, named, std::move(manifest_json),
                                              request.replace(), &context.hashes.before)
                   : operations::RegisterHash(operation, upstream, named, hash, request.replace(),
                                              &context.hashes.before);
  *response.mutable_dataset() = co_await Try(std::move(registration));
  context.hashes.after = response.dataset().manifest_hash();
  co_return response;
}

Task<v1::RegisterDatasetResponse> RegisterDataset(const Context& context,
                                                  const v1::RegisterDatasetRequest& request) {
  using Response = v1::RegisterDatasetResponse;
  const DatasetRef& dataset = context.target.dataset;
  if (request.has_manifest_json()) {
    co_return co_await Register<Response>(context, request, dataset, request.manifest_json());
  }
  if (!request.has_manifest_hash())
    co_return call::InvalidRequest("give manifest_json or manifest_hash");
  const std::string hash = co_await Try(amp::ParseHash(request.manifest_hash()));
  co_return co_await Register<Response>(context, request, dataset, "", hash);
}

Task<v1::RegisterDerivedDatasetResponse> RegisterDerivedDataset(
    const Context& context, const v1::RegisterDerivedDatasetRequest& request) {
  const Upstream& upstream = context.upstream();
  const DatasetRef& dataset = context.target.dataset;
  amp::Queries queries = QueriesOf(request, request.functions_json());
  queries.network = request.network();
  if (!request.table_options_json().empty())
    queries.table_options_json = request.table_options_json();
  const std::string manifest = co_await Try(operations::BuildManifest(upstream, queries));
  co_return co_await Register<v1::RegisterDerivedDatasetResponse>(context, request, dataset,
                                                                  manifest);
}

Task<v1::AddTablesResponse> AddTables(const Context& context, const v1::AddTablesRequest& request) {
  const Upstream& upstream = context.upstream();
  const DatasetRef& from = context.target.dataset;
  if (request.new_version().empty()) {
    co_return call::InvalidRequest("new_version is required, such as 1.1.0");
  }
  const DatasetRef to = co_await Try(
      amp::ParseDataset(from.At(request.new_version()).ToString(), RevisionRule::kVersion));
  amp::Queries queries = QueriesOf(request);
  queries.network = request.network();
  const std::string manifest = co_await Try(operations::ExtendManifest(upstream, from, queries));
  co_return co_await Register<v1::AddTablesResponse>(context, request, to, manifest);
}

// Releases infer different schemas from the same SQL, so the controller must be the only choice.
absl::StatusOr<Target> OnQueries(const v1::AnalyzeSchemaRequest& request) {
  const amp::Queries queries = QueriesOf(request);
  if (queries.dependencies.empty()) return OnRowsOfOne(request);
  return WithDataset({Target::Routing::kDatasetHolder, request.controller()},
                     queries.dependencies.begin()->second, RevisionRule::kVersionOrHash);
}

Task<v1::AnalyzeSchemaResponse> AnalyzeSchema(const Context& context,
                                              const v1::AnalyzeSchemaRequest& request) {
  return operations::AnalyzeQueries(context.upstream(),
                                    QueriesOf(request, request.functions_json()));
}

}  // namespace

std::vector<Method> RegisterMethods() {
  return {
      Rpc(kRead, Role::kReader, OnQueries, AnalyzeSchema),
      Rpc(kWrite, Role::kOperator, OnOwnedDataset(RevisionRule::kVersionOrNone), RegisterDataset),
      Rpc(kWrite, Role::kOperator, OnOwnedDataset(RevisionRule::kVersionOrNone),
          RegisterDerivedDataset),
      Rpc(kWrite, Role::kOperator, OnOwnedDataset(RevisionRule::kRequired), AddTables),
  };
}

}  // namespace ampgw::services
