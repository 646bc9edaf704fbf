// What happens to the controllers behind the gateways' backs. Each function does one such thing.
#pragma once

#include "tests/simulation/cluster.h"

namespace ampgw::simulation {

void RegisterElsewhere(Cluster& cluster, Installation& amp);
void DeleteDatasetElsewhere(Cluster& cluster, Installation& amp);
void DeployElsewhere(Cluster& cluster, Installation& amp);
// Stops, deletes, redeploys or fails a job.
void DisturbJob(Cluster& cluster, Installation& amp);
// A reorg, a gap in a table, or a table that is deactivated.
void DisturbTables(Cluster& cluster, Installation& amp);
void RestartWorker(Cluster& cluster, Installation& amp);
// Begins a fault, unless the controller has one, and plans its end.
void BeginFault(Cluster& cluster, Installation& amp);

}  // namespace ampgw::simulation
