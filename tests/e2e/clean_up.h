#pragma once

#include <set>
#include <string>

#include "tests/e2e/caller.h"

namespace e2e {

// Removes the jobs, table data and datasets of the caller's namespace, and the provider of that
// name. Amp does not list a dataset that has only `dev`, so `datasets` names those that the test
// registered. Manifests stay on the releases that cannot delete them. Throws if a call fails.
void CleanUp(const Caller& caller, std::set<std::string> datasets);

}  // namespace e2e
