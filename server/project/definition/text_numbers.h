// Amp holds a 256-bit integer as text, and compares text with a number as text, so that '5' is
// above 1000000. That gives wrong rows and no error.
#pragma once

#include "server/project/definition/wanted.h"

namespace ampgw::project {

// Reports each table or check of `reader` that puts such a column of the project's events in order
// with a number. It goes by the SQL's words, and does not follow a column through other tables.
void FindTextComparisons(const Wanted& all, const WantedDataset& reader, Findings& findings);

}  // namespace ampgw::project
