#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "amp/gateway/options.h"

namespace amp::gateway::internal {

using Metadata = std::map<std::string, std::string>;

// Checks `options`, and gives the metadata that every call carries. No error repeats a token.
absl::StatusOr<Metadata> CheckConnectOptions(const ConnectOptions& options);

}  // namespace amp::gateway::internal
