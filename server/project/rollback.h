// The project that takes a dataset back to earlier content. Planning and applying it are as for any
// project, so a rollback publishes under the same rules.
#pragma once

#include <string>

#include "amp/gateway/v1/project_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::project {

// `ns` is valid. `dataset` is a name, or `name@version` for the version to go back to.
Task<v1::ExportProjectResponse> ExportRollback(amp::Upstream upstream, std::string ns,
                                               std::string dataset);

}  // namespace ampgw::project
