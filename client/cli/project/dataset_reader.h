#pragma once

// From one `[datasets.NAME]` of a project, or an override of it, to a `ProjectDataset`.

#include "client/cli/project/named_files.h"

namespace ampgw::cli {

v1::ProjectDataset ReadDataset(const TomlEntry& table, bool is_override, TomlChecker& check,
                               NamedFiles& files);

}  // namespace ampgw::cli
