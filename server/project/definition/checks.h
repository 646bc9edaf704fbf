// A dataset's checks as SQL. It makes no request.
#pragma once

#include <map>
#include <set>
#include <string>

#include "server/project/definition/wanted.h"

namespace ampgw::project {

// What a check calls the dataset that it belongs to.
inline constexpr char kSelf[] = "self";

// Adds a check for each `unique` and `not_null` of the dataset's tables.
void AddShorthandChecks(WantedDataset& dataset, Findings& findings);
// Reports each check that could never run, or that would look at other data than it seems to.
void FindMistakesInChecks(const Wanted& all, Findings& findings);

// `sql` with `names` in place of the aliases that stand before its tables and functions. An alias
// that `names` lacks stays. A final `;` or comment goes.
std::string WithNames(absl::string_view sql, const std::map<std::string, std::string>& names);
// The datasets that it names in full, as in `"acme/eth".logs`.
std::set<std::string> FullNamesIn(absl::string_view sql);

}  // namespace ampgw::project
