// Planning a project. It changes nothing: it reads the project (wanted.h), observes the controller
// (observed.h), decides the steps (decide.h), and has Amp check what it can.
#pragma once

#include <string>
#include <vector>

#include "server/project/observed.h"

namespace ampgw::project {

struct PlanOptions {
  bool replace = false;
  bool prune = false;
  bool delete_data = false;
  // The names that an override may have.
  std::vector<std::string> controllers = {};
};

// The plan, and what an apply needs beside it. `wanted` and the plan's datasets are in one order.
struct Planned {
  Wanted wanted;
  Observed observed;
  v1::ProjectPlan plan;
};

// The project's namespace is valid. `project` must outlive the task.
Task<Planned> Plan(amp::Upstream upstream, const v1::Project& project, PlanOptions options);

// PERMISSION_DENIED unless the caller may carry out every step.
absl::Status CheckRights(const call::Caller& caller, const v1::ProjectPlan& plan);

// Those of the datasets, then those of the leftovers.
std::vector<v1::ProjectStep*> StepsOf(v1::ProjectPlan& plan);

}  // namespace ampgw::project
