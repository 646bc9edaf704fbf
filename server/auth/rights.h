// What a caller may do.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/call/caller.h"

namespace ampgw::auth {

// PERMISSION_DENIED unless the caller has `role`. `what` is the thing that needs it.
absl::Status RequireRole(const call::Caller& caller, call::Role role, absl::string_view what);

}  // namespace ampgw::auth
