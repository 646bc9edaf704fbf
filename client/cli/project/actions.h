#pragma once

// What `plan`, `apply`, `export` and `retire` do.

#include "client/cli/command.h"

namespace ampgw::cli {

absl::Status RunPlan(Invocation& run);
absl::Status RunApply(Invocation& run);
absl::Status RunExport(Invocation& run);
absl::Status RunRetire(Invocation& run);

}  // namespace ampgw::cli
