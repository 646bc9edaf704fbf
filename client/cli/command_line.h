#pragma once

#include <string>
#include <vector>

#include "client/cli/execute.h"
#include "client/cli/exit_code.h"

namespace ampgw::cli {

// The whole program. `words` do not include its name.
ExitCode RunCommandLine(const std::vector<std::string>& words, Console& console,
                        const Connector& connect);

}  // namespace ampgw::cli
