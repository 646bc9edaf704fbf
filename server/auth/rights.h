// What a caller may do.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "server/call/caller.h"

namespace ampgw::auth {

// PERMISSION_DENIED unless the caller has `role`. `what` is the thing that needs it.
absl::Status RequireRole(const call::Caller& caller, call::Role role, absl::string_view what);

// The same within a namespace, as Caller::RoleIn takes it. The error names the namespace only if
// the caller may read it, so `ns` may be one that the caller has not been shown.
absl::Status RequireRole(const call::Caller& caller, absl::string_view ns, call::Role role,
                         absl::string_view what);

// Whether it has `role` everywhere or in some namespace.
bool HasRoleAnywhere(const call::Caller& caller, call::Role role);

}  // namespace ampgw::auth
