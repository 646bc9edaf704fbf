#pragma once

#include "absl/time/time.h"
#include "sim/world.h"

namespace ampsim {

// Claims the tables of a job that has just started. One that is about to fail for a missing
// ancestor creates its first table, and claims none.
void OpenTables(World& world, const Job& job);

// Does `span` of a worker's work on a RUNNING raw or derived job: it writes blocks, completes,
// fails or waits. Returns false if it can only wait for something other than time.
bool Materialize(World& world, Job& job, Worker& worker, absl::Duration span);

}  // namespace ampsim
