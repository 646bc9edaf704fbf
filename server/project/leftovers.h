// What a project's datasets have left behind. It makes no request.
#pragma once

#include <vector>

#include "server/project/plan.h"

namespace ampgw::project {

// What is left once `plan` has been applied. Nothing is decided about them yet.
std::vector<Retirement> FindLeftovers(const Wanted& wanted, const inventory::Inventory& held,
                                      const v1::ProjectPlan& plan);

// Adds them to the plan, in an order in which they can be retired, and then those that cannot be.
// `held` has their readers. Gives those that have a step, in the plan's order.
std::vector<Retirement> PlanLeftovers(std::vector<Retirement> leftovers, const Wanted& wanted,
                                      const Observed& observed, inventory::Inventory held,
                                      const call::Caller& caller, const PlanOptions& options,
                                      v1::ProjectPlan& plan);

}  // namespace ampgw::project
