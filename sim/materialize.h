#pragma once

#include "absl/time/time.h"
#include "sim/world.h"

namespace ampsim {

// Does `span` of a worker's work on a RUNNING raw or derived job: it writes blocks, completes,
// fails or waits. Returns false if it can only wait for something other than time.
bool Materialize(World& world, Job& job, Worker& worker, absl::Duration span);

}  // namespace ampsim
