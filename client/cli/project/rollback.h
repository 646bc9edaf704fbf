#pragma once

#include "client/cli/command.h"

namespace ampgw::cli {

// Applies the project that the gateway exports for going back, under the versions that its plan
// asks for, and with the checks of the project in `--project`.
absl::Status RunRollback(Invocation& run);

}  // namespace ampgw::cli
