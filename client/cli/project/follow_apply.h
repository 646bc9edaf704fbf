#pragma once

#include "client/cli/command.h"

namespace ampgw::cli {

// Sends the `ApplyProjectRequest` and draws it to its end. If it is cut, says how to go on.
absl::Status FollowApply(Invocation& run, bool show_plan);

}  // namespace ampgw::cli
