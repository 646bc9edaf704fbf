#pragma once

// What can be said of a project without a gateway: all that a plan says without asking Amp.

#include <string>

#include "client/cli/command.h"
#include "client/cli/project/definition.h"
#include "client/cli/project/reader.h"

namespace ampgw::cli {

struct Validated {
  project::Wanted datasets;
  // Only its findings, with those of the reading.
  v1::ProjectPlan plan;
};

absl::StatusOr<Validated> Validate(const ProjectReading& reading, const std::string& controller,
                                   project::Findings findings = project::Findings());

absl::Status RunValidate(Invocation& run);

}  // namespace ampgw::cli
