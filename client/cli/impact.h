#pragma once

// What a destructive call breaks or strands, and the other warnings of a write.

#include "client/cli/command.h"

namespace ampgw::cli {

// Whether the request only asks for its impact.
bool IsValidateOnly(const Message& request);
// Prints what the request would do.
absl::Status ShowPreview(Invocation& run);
// Before a question: warns of the same, if the request has `validate_only`. An error if the gateway
// would refuse it for want of `--force`.
absl::Status WarnBeforeAsking(Invocation& run);
// Warns of a response's `impact` and `warnings`, if it has them.
void WarnOfResponse(Invocation& run, const Message& response);

}  // namespace ampgw::cli
