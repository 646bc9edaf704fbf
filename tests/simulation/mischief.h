// What happens to the controllers behind the gateways' backs. Each function does one such thing.
#pragma once

#include "tests/simulation/stage.h"

namespace ampgw::simulation {

void RegisterElsewhere(Stage& stage, Installation& amp);
void DeleteDatasetElsewhere(Stage& stage, Installation& amp);
void DeployElsewhere(Stage& stage, Installation& amp);
// Stops, deletes, redeploys or fails a job.
void DisturbJob(Stage& stage, Installation& amp);
// A reorg, a gap in a table, or a table that is deactivated.
void DisturbTables(Stage& stage, Installation& amp);
void RestartWorker(Stage& stage, Installation& amp);
// Begins a fault, unless the controller has one, and plans its end.
void BeginFault(Stage& stage, Installation& amp);

}  // namespace ampgw::simulation
