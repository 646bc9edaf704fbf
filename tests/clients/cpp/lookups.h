#pragma once

#include <string>
#include <vector>

#include "amp/gateway/catalog.h"

namespace amp::gateway {

// The message of the op `time_lookups`, as JSON.
std::string TimeLookups(const Catalog& catalog, const std::vector<std::string>& references,
                        const std::vector<std::string>& urls, absl::Duration each);

}  // namespace amp::gateway
