// Whether a caller may make a call, from the method's role and the request's target.
#pragma once

#include "server/services/method.h"

namespace ampgw::services {

// Before the request is looked at: whether the caller has the role anywhere.
absl::Status CheckRole(const call::Caller& caller, const Method& method);

// Before routing, so that a search says nothing of what the caller may not see. It is for a
// caller whose general role is not enough, and may ask Amp whose the target is.
Task<void> CheckTarget(const fleet::Fleet& fleet, operations::Operation& operation, Call call,
                       const Method& method, const Target& target);

// Whether the caller may see the `detail_json` of the target's job: an operator of its namespace
// may. The job's owner comes from the cache.
Task<bool> MaySeeDetails(const Context& context);

}  // namespace ampgw::services
