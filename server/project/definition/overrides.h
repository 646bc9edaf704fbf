// A project as it stands for one controller.
#pragma once

#include <string>
#include <vector>

#include "server/project/definition/findings.h"

namespace ampgw::project {

// The datasets by name, with the controller's overrides applied, and a location on each part. Of
// two with one name, the first is kept. `controllers` are all that the caller may use.
std::vector<v1::ProjectDataset> DatasetsFor(const v1::Project& project,
                                            const std::string& controller,
                                            const std::vector<std::string>& controllers,
                                            Findings& findings);

}  // namespace ampgw::project
