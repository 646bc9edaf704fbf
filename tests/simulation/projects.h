// Applies of a project, whose datasets nobody else registers.
#pragma once

#include "tests/simulation/cluster.h"

namespace ampgw::simulation {

// Applies the project's next version to `amp`, through any replica, and may cut the call. It
// applies again after each call, for as long as the run is busy.
void KeepApplyingProject(Cluster& cluster, const Installation& amp);

}  // namespace ampgw::simulation
