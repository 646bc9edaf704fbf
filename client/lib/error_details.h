#pragma once

#include <string>

#include "absl/status/status.h"

namespace amp::gateway::internal {

// Attaches the ErrorInfo in a `grpc-status-details-bin` trailer, if it holds one.
absl::Status WithErrorDetails(absl::Status status, const std::string& trailer);

}  // namespace amp::gateway::internal
