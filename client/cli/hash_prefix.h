#pragma once

#include "client/cli/command.h"

namespace ampgw::cli {

// Output shows the first digits of a hash, and the gateway takes only whole ones. Completes such a
// prefix in the request's `dataset`, `hash` or `dependencies`. It is an error if no hash or several
// start with it.
absl::Status CompleteHashes(Invocation& run);

}  // namespace ampgw::cli
