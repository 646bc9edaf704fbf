// What may be retired, and what a project's datasets have left behind. It makes no request.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/call/caller.h"
#include "server/project/usage.h"

namespace ampgw::project {

struct Retirement {
  amp::DatasetRef pinned;
  // The versions to remove. They hold the manifest.
  std::vector<std::string> versions;
  // No other version of the dataset holds it, so its jobs go too.
  bool whole = true;
};

// HAS_READERS or MANIFEST_IN_USE if it would harm another dataset. `gone` has the
// `namespace/name@hash` of each reader that is retired first.
absl::Status CheckUnused(const Retirement& retirement, const Observed& observed, const Usage& usage,
                         const call::Caller& caller, const std::set<std::string>& gone = {});

// What is left once `plan` has been applied, with the readers in the project first. They are not
// checked yet.
std::vector<Retirement> FindLeftovers(const Wanted& wanted, const Observed& observed,
                                      const v1::ProjectPlan& plan);

// Adds them to the plan, in an order in which they can be retired, and then those that cannot be.
void PlanLeftovers(std::vector<Retirement> leftovers, const Wanted& wanted,
                   const Observed& observed, const Usage& usage, const call::Caller& caller,
                   bool prune, v1::ProjectPlan& plan);

}  // namespace ampgw::project
