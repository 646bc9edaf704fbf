#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/global_options.h"

namespace ampgw::cli {

using Connector =
    std::function<absl::StatusOr<amp::gateway::Client>(const amp::gateway::ConnectOptions&)>;

// An argument and one value that it was given.
using GivenArgument = std::pair<const Argument*, std::string>;

// Builds the command's request, asks its question if it has one, and runs its action.
absl::Status Execute(const Command& command, const std::vector<GivenArgument>& arguments,
                     const GlobalOptions& globals, Console& console, const Connector& connect);

}  // namespace ampgw::cli
