// What happens to the controllers behind the gateways' backs. Each function does one such thing.
#pragma once

#include "tests/simulation/readers.h"

namespace ampgw::simulation {

// Fills an empty controller with a few datasets and a job or two.
void Populate(Cluster& cluster, Installation& amp);
void RegisterElsewhere(Cluster& cluster, Installation& amp);
void DeleteDatasetElsewhere(Cluster& cluster, Installation& amp);
void DeployElsewhere(Cluster& cluster, Installation& amp);
// Stops, deletes, redeploys or fails a job.
void DisturbJob(Cluster& cluster, Installation& amp);
// Fails a job, and commits that only after another job's later change.
void CommitOutOfOrder(Cluster& cluster, Installation& amp);
// A reorg, a gap in a table, or a table that is deactivated.
void DisturbTables(Cluster& cluster, Installation& amp);
void RestartWorker(Cluster& cluster, Installation& amp);
// Deploys a finished job's manifest under another name, with the worker dead, and watches that.
void DeployUnderAnotherName(Cluster& cluster, Installation& amp, ReaderSet& readers);
// Fails a job, and deploys it through a gateway while its composite may still run.
void FailAndDeploy(Cluster& cluster, Installation& amp, ReaderSet& readers);
// Deletes a composite, and mostly deploys again, which makes one whose parts are older than it.
void ReplaceComposite(Cluster& cluster, Installation& amp);
// Revokes Bob's token for a while.
void RevokeToken(Cluster& cluster, Installation& amp);
// Takes the controller down, unless it has a fault, and brings it back with a new database.
void Rebuild(Cluster& cluster, Installation& amp);
// Begins a fault, unless the controller has one, and plans its end.
void BeginFault(Cluster& cluster, Installation& amp);

}  // namespace ampgw::simulation
