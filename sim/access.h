#pragma once

#include "sim/path.h"
#include "sim/simulator.h"
#include "sim/world.h"

namespace ampsim {

// Throws ApiError unless the request's token may do this. `path` has the route's parameters.
void Authorize(const World& world, const Request& request, const Parameters& path);

}  // namespace ampsim
