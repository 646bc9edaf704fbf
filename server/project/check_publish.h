// Finds, before anything is written, why publishing would cost readers blocks, or could not know.
#pragma once

#include "server/project/observed.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

// It reads the progress of a replaced version only where a source cannot stand in for it: for a raw
// dataset, and for one with an end. The references must outlive the task.
Task<void> CheckHeights(Rpcs rpcs, const Wanted& wanted, const Observed& observed,
                        const v1::ProjectPlan& plan, Findings& findings);

// For a dataset that is published without a wait: NOT_DEPLOYED if what it replaces has been
// deployed since the plan.
Task<void> CheckReplacesNoData(Rpcs rpcs, const WantedDataset& dataset,
                               const v1::DatasetPlan& plan);

}  // namespace ampgw::project
