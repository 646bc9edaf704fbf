#pragma once

#include "client/cli/command.h"

namespace ampgw::cli {

// Writes a new project: a chain, and a dataset of events for each ABI. It writes nothing unless the
// project is valid and replaces no file.
absl::Status RunInit(Invocation& run);

}  // namespace ampgw::cli
