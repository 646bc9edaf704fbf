// Has Amp check a dataset's SQL, and compares its tables with those that it replaces.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "server/diff/schema_diff.h"
#include "server/project/decide.h"

namespace ampgw::project {

// By the index of each dataset that was compiled, its tables. Unset if it or a source has an error.
using Compiled = std::map<int, std::optional<diff::Tables>>;

// Sets `known_at_apply` and `schema_diff` of the plan's dataset `index`, and judges its version. It
// asks Amp only about content that is new and not `compiled`. The references must outlive the task.
Task<void> CheckTables(amp::Upstream upstream, const Wanted& wanted, const Observed& observed,
                       int index, bool replace, const Compiled& compiled, v1::ProjectPlan& plan,
                       Findings& findings);

// The error concerns one dataset, and not the call or the controller.
bool IsLocalFailure(const absl::Status& status);

// Registering the dataset ended with `failure`. If its SQL is the cause, gives an error for each
// table that is at fault by itself; or else one for the dataset. `dataset` must outlive the task.
Task<std::vector<v1::ProjectFinding>> LocateErrors(amp::Upstream upstream,
                                                   const WantedDataset& dataset, Pins pins,
                                                   absl::Status failure);

}  // namespace ampgw::project
