#pragma once

// A project's plan, as people read it.

#include <string>

#include "amp/gateway/v1/project_service.pb.h"
#include "client/cli/views/format.h"

namespace ampgw::cli {

// Each dataset in dependency order, the leftovers, the findings, and a summary.
Lines PlanView(const v1::ProjectPlan& plan);

// Such as `additive`. Empty if no published manifest is replaced.
Span CompatibilitySpan(const v1::DatasetPlan& dataset);
// Such as `2 to register, 2 to publish`.
std::string StepCounts(const v1::ProjectPlan& plan);

// Such as `2 errors`.
std::string ErrorCount(const v1::ProjectPlan& plan);

// For a plan that `has_drift`.
std::string DriftSentence(const v1::ProjectPlan& plan);

// `amp-project.toml:7: error: acme/gas: ... [REASON]`, the form that editors know.
Line FindingLine(const v1::ProjectFinding& finding);

// `1.1.0, 1.0.0`, or `manifest 350e57cbcc11` for one that has no version.
std::string LeftoverName(const v1::ProjectLeftover& leftover);

}  // namespace ampgw::cli
