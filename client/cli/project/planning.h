#pragma once

// From a command's options to its project and its plan.

#include <string>

#include "client/cli/command.h"
#include "client/cli/project/reader.h"

namespace ampgw::cli {

std::string ProjectFolder(const Invocation& run);

// The project as it is for `controller`, by the files alone. With `--strict`, its warnings are
// mistakes.
absl::StatusOr<ProjectReading> ReadGivenProject(Invocation& run,
                                                const std::string& controller = "");
// The same for a call. If `controller` is empty and variables depend on it, the gateway says which
// it is.
absl::StatusOr<ProjectReading> ReadProjectFor(Invocation& run, std::string& controller);

// `dataset`, with the project's namespace unless it has one.
absl::StatusOr<std::string> WithNamespace(Invocation& run, const std::string& dataset);

// The gateway is asked even about a project with mistakes, so that one run shows them all.
absl::StatusOr<v1::ProjectPlan> FetchPlan(Invocation& run, v1::PlanProjectRequest request,
                                          const ProjectReading& reading, bool compile);

// Prints it as `--json` or `--format` asks.
void ShowPlan(Invocation& run, const v1::ProjectPlan& plan);
// PROJECT_INVALID if it has any.
absl::Status ErrorsIn(const v1::ProjectPlan& plan);
// The same for the files alone. It prints their mistakes.
absl::Status RequireNoMistakes(Invocation& run, const ProjectReading& reading);

}  // namespace ampgw::cli
