// Amp checks SQL only against manifests that belong to a dataset. So this registers a plan's new
// manifests under a scratch name, each pinned to those before it, and then deletes that name.
#pragma once

#include "server/project/check_sql.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

// Also has Amp read the checks, and the types of conditions. The references must outlive the task.
Task<Compiled> Compile(Rpcs rpcs, const Wanted& wanted, const Observed& observed,
                       const v1::ProjectPlan& plan, Findings& findings);

}  // namespace ampgw::project
