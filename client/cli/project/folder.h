#pragma once

// Which files a project on disk may read. It may come from a stranger's pull request, and what it
// names goes to the gateway, whose errors can print it.

#include <string>

#include "client/cli/project/reader.h"

namespace ampgw::cli {

// After resolving links, each file must lie in the git work tree that holds `folder`, or with none
// in `folder`; or else in `root`, unless that is empty. None may lie in a `.git` there.
absl::StatusOr<ProjectReading> ReadProjectFolder(const std::string& folder,
                                                 const std::string& root = "",
                                                 const ProjectSettings& settings = {});

}  // namespace ampgw::cli
