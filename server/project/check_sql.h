// Has Amp check a dataset's SQL, and compares its tables with those that it replaces.
#pragma once

#include "server/project/decide.h"

namespace ampgw::project {

// Sets `known_at_apply` and `schema_diff` of the plan's dataset `index`, and judges its version. It
// asks Amp only about content that is new. The references must outlive the task.
Task<void> CheckTables(amp::Upstream upstream, const Wanted& wanted, const Observed& observed,
                       int index, bool replace, v1::ProjectPlan& plan, Findings& findings);

// Amp refused the dataset's SQL with `failure`, which names no table. Gives an error for each table
// that is at fault by itself, or else one for the dataset. `dataset` must outlive the task.
Task<std::vector<v1::ProjectFinding>> LocateSqlErrors(amp::Upstream upstream,
                                                      const WantedDataset& dataset, Pins pins,
                                                      absl::Status failure);

}  // namespace ampgw::project
