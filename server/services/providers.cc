// ProviderService.
#include "server/amp/providers.h"

#include "server/call/error.h"
#include "server/services/lists.h"

namespace ampgw::services {
namespace {

absl::StatusOr<amp::Secrets> SecretsFor(const Call& call, bool reveal) {
  if (!reveal) return amp::Secrets::kRedact;
  const absl::Status allowed = RequireRole(call, Role::kAdmin, "reveal_secrets");
  if (!allowed.ok()) return allowed;
  return amp::Secrets::kReveal;
}

// The controller of a request that has `controller` and a provider's `name`.
template <typename Request>
absl::StatusOr<Upstream> ControllerOfProvider(Gateway& gateway, const Call& call,
                                              const Request& request) {
  if (const absl::Status name = amp::CheckProviderName(request.name()); !name.ok()) return name;
  return gateway.fleet.One(call, request.controller());
}

Task<Rows> ProviderRows(const v1::ListProvidersRequest& request, Upstream upstream, Window window) {
  const amp::Secrets secrets = co_await Try(SecretsFor(upstream.call, request.reveal_secrets()));
  co_return fleet::RowsIn(window, co_await Try(amp::ListProviders(upstream, secrets)),
                          std::mem_fn(&v1::Provider::name));
}

Task<Wire> ListProviders(Gateway& gateway, Call call, const v1::ListProvidersRequest& request) {
  return ListFleet(gateway, std::move(call), request, Order::kByKey, ProviderRows);
}

Task<v1::GetProviderResponse> GetProvider(Gateway& gateway, Call call,
                                          const v1::GetProviderRequest& request) {
  const amp::Secrets secrets = co_await Try(SecretsFor(call, request.reveal_secrets()));
  const Upstream upstream = co_await Try(ControllerOfProvider(gateway, call, request));
  v1::GetProviderResponse response;
  *response.mutable_provider() = co_await Try(amp::GetProvider(upstream, request.name(), secrets));
  co_return response;
}

Task<void> PutProvider(Gateway& gateway, Call call, const v1::PutProviderRequest& request) {
  const Upstream upstream = co_await Try(ControllerOfProvider(gateway, call, request));
  if (request.kind().empty())
    co_return call::InvalidRequest("kind is required, such as \"evm-rpc\"");
  co_return co_await amp::PutProvider(upstream, request);
}

Task<void> DeleteProvider(Gateway& gateway, Call call, const v1::DeleteProviderRequest& request) {
  co_return co_await amp::DeleteProvider(co_await Try(ControllerOfProvider(gateway, call, request)),
                                         request.name());
}

}  // namespace

std::vector<Method> ProviderMethods() {
  return {
      Rpc(Role::kReader, ListProviders),
      Rpc(Role::kReader, GetProvider),
      Rpc(Role::kAdmin, PutProvider),
      Rpc(Role::kAdmin, DeleteProvider),
  };
}

}  // namespace ampgw::services
