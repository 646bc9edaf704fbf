#include "server/auth/rights.h"

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::auth {

absl::Status RequireRole(const call::Caller& caller, call::Role role, absl::string_view what) {
  if (caller.role >= role) return absl::OkStatus();
  return call::Error(absl::StatusCode::kPermissionDenied, reason::kRoleRequired,
                     absl::StrCat(what, " needs the role ", call::RoleName(role), ", and caller ",
                                  call::Quoted(caller.name), " has ", call::RoleName(caller.role)));
}

}  // namespace ampgw::auth
