// Has Amp read the queries of a dataset that it holds, for what registering does not show.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "server/project/decide.h"

namespace ampgw::project {

// Gives the mistakes in its checks and, if it `is_new`, in the conditions of its tables. `pins` has
// `self` too. `own` are the project's datasets, which may not exist yet. The references must
// outlive the task.
Task<std::vector<v1::ProjectFinding>> FindQueryMistakes(amp::Upstream upstream,
                                                        const WantedDataset& dataset, bool is_new,
                                                        Pins pins,
                                                        const std::set<std::string>& own);

}  // namespace ampgw::project
