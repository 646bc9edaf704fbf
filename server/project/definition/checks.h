// A dataset's checks as SQL. It makes no request.
#pragma once

#include <map>
#include <string>

#include "server/project/definition/wanted.h"

namespace ampgw::project {

// What a check calls the dataset that it belongs to.
inline constexpr char kSelf[] = "self";

// Adds a check for each `unique` and `not_null` of the dataset's tables.
void AddShorthandChecks(WantedDataset& dataset, Findings& findings);
// Reports a check that could never run. The dataset's dependencies are read.
void FindMistakesInChecks(const WantedDataset& dataset, Findings& findings);

// `sql` with `names` in place of the aliases that stand before its tables and functions. An alias
// that `names` lacks stays. A final `;` or comment goes.
std::string WithNames(absl::string_view sql, const std::map<std::string, std::string>& names);
// Whether it names a dataset in full, as in `"acme/eth".logs`.
bool NamesDatasetInFull(absl::string_view sql);

}  // namespace ampgw::project
