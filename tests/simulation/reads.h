// Unary reads. Each function starts one at random, and holds its answer to the history.
#pragma once

#include <functional>
#include <string>

#include "tests/simulation/cluster.h"

namespace ampgw::simulation {

// GetDataset or ListDatasetVersions, on `amp`; or if that is null, wherever the gateway routes it.
void ReadDataset(Cluster& cluster, Replica& replica, Installation* amp, const std::string& dataset);
void ReadJob(Cluster& cluster);
// Every page, each from any replica.
void ListDatasets(Cluster& cluster);
void ListJobs(Cluster& cluster);

// Holds what `rpc` said of a dataset to the cache's guarantees. `agrees` is whether it would be
// true of the given tags.
void CheckCachedAnswer(Cluster& cluster, const Rpc& rpc, const Installation& amp,
                       const std::string& dataset, bool labelled_stale,
                       const std::function<bool(const Tags&)>& agrees);
// The same for a job, which is never cached.
void CheckJobAnswer(Cluster& cluster, const Rpc& rpc, const Installation& amp, int64_t id,
                    const std::function<bool(const JobState&)>& agrees);
// `job`, which `rpc` gave, must name its own dataset. A composite may name none, after a fault.
void CheckDatasetOf(Cluster& cluster, const Rpc& rpc, const Installation& amp, const v1::Job& job);

// A job that exists or once did, or null. It favours those that fill tables.
const JobHistory* AnyJob(Cluster& cluster, const Installation& amp);
v1::JobRef RefOf(const Installation& amp, const JobHistory& job);
// A version, `latest` or `dev`; mostly one that resolves.
std::string AnyRevision(Cluster& cluster, const Installation& amp, const std::string& dataset);

}  // namespace ampgw::simulation
