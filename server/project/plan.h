// Planning a project. It reads the project (definition/wanted.h), observes the controller
// (observed.h), decides the steps (decide.h), and has Amp check what it can.
#pragma once

#include <string>
#include <vector>

#include "server/project/observed.h"
#include "server/project/retirement.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

class Confirmed;

struct PlanOptions {
  bool replace = false;
  bool prune = false;
  bool delete_data = false;
  Allowed allowed = {};
  bool strict = false;
  // Have Amp check all SQL, which writes under a scratch name (compile.h).
  bool compile = false;
  // The names that an override may have.
  std::vector<std::string> controllers = {};
  // Set for an apply that goes on. It must outlive the task.
  const Confirmed* confirmed = nullptr;
};

// The plan, and what an apply needs beside it. `wanted` and the plan's datasets are in one order.
struct Planned {
  Wanted wanted;
  Observed observed;
  v1::ProjectPlan plan;
  // What the leftovers' steps remove, in their order.
  std::vector<Retirement> retirements;
};

// The project's namespace is valid. `project` must outlive the task.
Task<Planned> Plan(Rpcs rpcs, const v1::Project& project, PlanOptions options);

// PROJECT_INVALID, with the first error, if the plan has any.
absl::Status CheckForErrors(const v1::ProjectPlan& plan);

// PERMISSION_DENIED unless the caller may carry out every step.
absl::Status CheckRights(const call::Caller& caller, const v1::ProjectPlan& plan);

// Short text that is equal for equal parts.
std::string FingerprintOf(const std::vector<std::string>& parts);
// Of its name, version, content and options.
std::string FingerprintOf(const WantedDataset& dataset);

// Those of the datasets, then those of the leftovers.
std::vector<v1::ProjectStep*> StepsOf(v1::ProjectPlan& plan);

}  // namespace ampgw::project
