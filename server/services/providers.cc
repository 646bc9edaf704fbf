// ProviderService.
#include "server/amp/providers.h"

#include "server/amp/workers.h"
#include "server/auth/rights.h"
#include "server/call/error.h"
#include "server/fleet/fan_out.h"
#include "server/operations/provider_warnings.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

absl::StatusOr<amp::Secrets> SecretsFor(const Call& call, bool reveal) {
  if (!reveal) return amp::Secrets::kRedact;
  const absl::Status allowed = auth::RequireRole(call.caller(), Role::kAdmin, "reveal_secrets");
  if (!allowed.ok()) return allowed;
  return amp::Secrets::kReveal;
}

constexpr auto OnProvider = [](const auto& request) -> absl::StatusOr<Target> {
  if (absl::Status name = amp::CheckProviderName(request.name()); !name.ok()) return name;
  return OnController(request);
};

Task<Rows> ProviderRows(const v1::ListProvidersRequest& request, Upstream upstream, Window window) {
  const amp::Secrets secrets = co_await Try(SecretsFor(upstream.call, request.reveal_secrets()));
  co_return fleet::RowsIn(window, co_await Try(amp::ListProviders(upstream, secrets)),
                          std::mem_fn(&v1::Provider::name));
}

Task<Wire> ListProviders(const Context& context, const v1::ListProvidersRequest& request) {
  return ListRows(context, request, Order::kByKey, ProviderRows);
}

Task<v1::GetProviderResponse> GetProvider(const Context& context,
                                          const v1::GetProviderRequest& request) {
  const amp::Secrets secrets = co_await Try(SecretsFor(context.call, request.reveal_secrets()));
  const Upstream& upstream = context.upstream();
  v1::GetProviderResponse response;
  *response.mutable_provider() = co_await Try(amp::GetProvider(upstream, request.name(), secrets));
  co_return response;
}

Task<v1::PutProviderResponse> PutProvider(const Context& context,
                                          const v1::PutProviderRequest& request) {
  const Upstream& upstream = context.upstream();
  if (request.kind().empty())
    co_return call::InvalidRequest("kind is required, such as \"evm-rpc\"");
  co_await Try(amp::PutProvider(upstream, request));
  v1::PutProviderResponse response;
  for (v1::Warning& warning : operations::ProviderWarnings(request))
    *response.add_warnings() = std::move(warning);
  const call::Subcall bounded = fleet::FollowUp(upstream);
  const auto workers = co_await amp::ListWorkers(upstream.With(bounded.call()));
  for (const v1::Worker& worker : workers.value_or(std::vector<v1::Worker>())) {
    if (worker.live()) response.add_workers_to_restart(worker.node_id());
  }
  co_return response;
}

Task<void> DeleteProvider(const Context& context, const v1::DeleteProviderRequest& request) {
  co_return co_await amp::DeleteProvider(context.upstream(), request.name());
}

}  // namespace

std::vector<Method> ProviderMethods() {
  return {
      Rpc(kRead, Role::kReader, OnControllers, ListProviders),
      Rpc(kRead, Role::kReader, OnProvider, GetProvider),
      Rpc(kWrite, Role::kAdmin, OnProvider, PutProvider),
      Rpc(kWrite, Role::kAdmin, OnProvider, DeleteProvider),
  };
}

}  // namespace ampgw::services
