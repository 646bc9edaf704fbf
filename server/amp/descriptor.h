// A job's descriptor, as a caller gives it.
#pragma once

#include <string>

#include "server/amp/upstream.h"

namespace ampgw::amp {

// The checks of the backoff, the tables and `verify`, for a job that is made from a descriptor.
Task<void> CheckDescriptor(Upstream upstream, std::string descriptor_json);

}  // namespace ampgw::amp
