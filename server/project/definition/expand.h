// Turns a dataset's `raw` into its manifest, and its `events` into tables and a dependency.
#pragma once

#include "server/project/definition/wanted.h"

namespace ampgw::project {

// It only gives options or checks to a table that is defined elsewhere.
bool OnlyDescribes(const v1::ProjectTable& table);

// Afterwards each table of the spec has SQL, and the tables' options are in the manifest, or in
// `content` and `table_options_json`. Says whether there was no error.
bool Expand(int max_json_depth, WantedDataset& dataset, Findings& findings);

}  // namespace ampgw::project
