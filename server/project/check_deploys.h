// Finds, before anything is written, why a plan's deploys and waits would fail.
#pragma once

#include "server/project/decide.h"

namespace ampgw::project {

// Checks workers, providers, the options that this Amp has, and that dependencies will have tables.
// What Amp's token may not read is not checked. The references must outlive the task.
Task<void> CheckDeploys(inventory::Loader& loader, amp::Upstream upstream, const Wanted& wanted,
                        const Observed& observed, const v1::ProjectPlan& plan, Findings& findings);

}  // namespace ampgw::project
