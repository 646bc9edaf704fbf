// What one revision is on each of several controllers.
#pragma once

#include <vector>

#include "amp/gateway/v1/fleet_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::operations {

// `controllers` is not empty. NOT_FOUND if all of them answer, and none has it.
Task<v1::CompareDatasetResponse> Compare(std::vector<amp::Upstream> controllers,
                                         amp::DatasetRef named);

}  // namespace ampgw::operations
