// Amp holds a 256-bit integer as text, and compares text with a number as text, so that '5' is
// above 1000000. That gives wrong rows and no error.
#pragma once

#include "server/project/definition/wanted.h"

namespace ampgw::project {

// Reports each table or check that takes the order of such a column of the project's events. It
// follows a column down the graph by the SQL's words. `all` is in the order of the dependencies.
void FindTextComparisons(const Wanted& all, Findings& findings);

}  // namespace ampgw::project
