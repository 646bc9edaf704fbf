#pragma once

// What `plan`, `apply`, `export` and `retire` do.

#include "client/cli/command.h"

namespace ampgw::cli {

absl::Status RunPlan(Invocation& run);
absl::Status RunApply(Invocation& run);
absl::Status RunExport(Invocation& run);
absl::Status RunRetire(Invocation& run);

v1::PlanProjectRequest PlanRequestFor(const v1::ApplyProjectRequest& apply);
// Shows the plan of the run's `ApplyProjectRequest`, asks unless `--yes`, and applies that plan.
absl::Status ConfirmAndApply(Invocation& run, const v1::ProjectPlan& plan);

}  // namespace ampgw::cli
