#pragma once

// From `amp-project.toml` and the files that it names to a `Project`. docs/project-file.md has the
// format. Only what needs the files is checked here: the gateway checks names and meanings.

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "amp/gateway/v1/project_service.pb.h"
#include "client/cli/project/variables.h"

namespace ampgw::cli {

namespace v1 = ::amp::gateway::v1;

inline constexpr char kProjectFile[] = "amp-project.toml";

// Gives a file's UTF-8 text, by its path within the project.
using ProjectFileSource = std::function<absl::StatusOr<std::string>(const std::string& path)>;

// What a project is read for.
struct ProjectSettings {
  // Whose variables apply. If empty, one that only controllers declare has the value of any of
  // them.
  std::string controller;
  // These win over the file's.
  VariableValues variables = {};
  std::string namespace_ = {};
};

struct ProjectReading {
  // As much as could be read, so that the gateway can check that too.
  v1::Project project;
  // Errors, each with its file and line.
  std::vector<v1::ProjectFinding> mistakes;
  std::vector<v1::ProjectFinding> warnings;
  // Those that the file names, and whether any of them has variables.
  std::vector<std::string> controllers;
  bool varies_by_controller = false;
  // Files and lines of parts that were left empty because of a mistake.
  std::set<std::pair<std::string, uint32_t>> incomplete;
};

// Fails only if `source` has no `amp-project.toml`.
absl::StatusOr<ProjectReading> ReadProject(const ProjectFileSource& source,
                                           const ProjectSettings& settings = {});

// `plan` with the reading's warnings. If there are mistakes, it has no steps, and those too, with
// only those of its own findings that do not merely repeat one.
v1::ProjectPlan WithReading(v1::ProjectPlan plan, const ProjectReading& reading);

}  // namespace ampgw::cli
