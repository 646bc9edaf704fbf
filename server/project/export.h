// From what a controller holds to a project whose plan is empty.
#pragma once

#include <string>

#include "amp/gateway/v1/project_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::project {

// NOT_FOUND if no dataset of the namespace has a version. `ns` is valid.
Task<v1::ExportProjectResponse> Export(amp::Upstream upstream, std::string ns);

}  // namespace ampgw::project
