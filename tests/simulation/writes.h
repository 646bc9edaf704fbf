// Writes through a gateway. Each function starts one at random, and holds its outcome to what the
// network saw.
#pragma once

#include "tests/simulation/readers.h"

namespace ampgw::simulation {

// Registers or deletes, with reads of the same dataset racing it and following it.
void WriteDataset(Cluster& cluster);
// May go on to watch the job from the deploy's token.
void Deploy(Cluster& cluster, ReaderSet& readers);
void Deploy(Cluster& cluster, ReaderSet& readers, const Installation& amp,
            const std::string& dataset, const std::string& revision);
// Stops or deletes.
void WriteJob(Cluster& cluster);

// Of a call that has ended. A request for a route that Amp lacks deploys nothing.
void CheckDeploysOnce(Cluster& cluster, const Rpc& rpc, const std::string& dataset);

// Few enough that datasets come to share one, and so take each other's tables. Some are
// derived from `kSource`.
std::string AnyManifest(Random& random, const std::string& dataset);

}  // namespace ampgw::simulation
