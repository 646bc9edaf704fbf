// The order and the groups of a project's datasets. It takes linear time and does not recurse.
#pragma once

#include "server/project/definition/wanted.h"

namespace ampgw::project {

// Sorts by depth, keeping the given order within one, and sets the groups. Reports each cycle. The
// datasets in or after one come last, and are not usable.
Wanted InDependencyOrder(Wanted datasets, Findings& findings);

}  // namespace ampgw::project
