#pragma once

#include "absl/time/time.h"
#include "sim/world.h"

namespace ampsim {

// Runs the workers and the controller's sweeps up to `now`. They act on a fixed grid of steps, so
// the outcome does not depend on how often this is called. Idle time costs next to nothing.
void Advance(World& world, absl::Time now);

}  // namespace ampsim
