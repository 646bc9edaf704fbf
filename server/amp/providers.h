// Providers. Amp returns their secrets in full. Never cached.
#pragma once

#include <string>
#include <vector>

#include "amp/gateway/v1/provider_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

enum class Secrets { kRedact, kReveal };

Task<std::vector<v1::Provider>> ListProviders(Upstream upstream, Secrets secrets);
Task<v1::Provider> GetProvider(Upstream upstream, std::string name, Secrets secrets);
// Refuses a `config_json` that holds the mark of a redaction or a cut, or could not be read back.
Task<void> PutProvider(Upstream upstream, v1::PutProviderRequest provider);
Task<void> DeleteProvider(Upstream upstream, std::string name);

}  // namespace ampgw::amp
