// Amp stores any provider, and finds that it is of no use only when a job needs it.
#pragma once

#include <vector>

#include "amp/gateway/v1/provider_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::operations {

// An unknown kind, or each key that the kind needs and `config_json` lacks. No value is quoted.
std::vector<v1::Warning> ProviderWarnings(const v1::PutProviderRequest& provider);

}  // namespace ampgw::operations
