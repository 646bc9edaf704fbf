// The names of events' tables and columns. They never change once released.
#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace ampgw::project {

// `ERC20Transfer` gives `erc20_transfer`, and `_tokenIDs` gives `token_ids`. It never starts or
// ends with `_`, and may be empty. A name that would start with a digit gets `prefix` and `_`.
std::string SnakeCase(absl::string_view name, absl::string_view prefix);

// Each of `wanted`, cut to the 63 bytes of Amp's table names. The first to want a name gets it.
// Later ones get `_2`, `_3` and so on, passing over every name that is wanted.
std::vector<std::string> DistinctNames(const std::vector<std::string>& wanted);

}  // namespace ampgw::project
