#pragma once

// Writing the versions that a plan asks for into `amp-project.toml`.

#include <map>
#include <string>

#include "client/cli/command.h"

namespace ampgw::cli {

// `file` with these versions, by the dataset's name, and not another byte changed. A version goes
// where the controller's override has one, or else into the dataset.
absl::StatusOr<std::string> WithVersions(const std::string& file, const std::string& controller,
                                         const std::map<std::string, std::string>& versions);

// Each `suggested_version`, by the dataset's name.
std::map<std::string, std::string> SuggestedVersions(const v1::ProjectPlan& plan);

absl::Status RunBump(Invocation& run);

}  // namespace ampgw::cli
