// Unary reads. Each function starts one at random, and holds its answer to the truth.
#pragma once

#include <functional>
#include <string>

#include "tests/simulation/stage.h"

namespace ampgw::simulation {

// GetDataset or ListDatasetVersions, on `amp`; or if that is null, wherever the gateway routes it.
void ReadDataset(Stage& stage, Replica& replica, Installation* amp, const std::string& dataset);
void ReadJob(Stage& stage);
// Every page, each from any replica.
void ListDatasets(Stage& stage);
void ListJobs(Stage& stage);

// Holds what `rpc` said of a dataset to the cache's guarantees. `agrees` is whether it would be
// true of the given tags.
void JudgeCachedAnswer(Stage& stage, const Rpc& rpc, const Installation& amp,
                       const std::string& dataset, bool labelled_stale,
                       const std::function<bool(const Tags&)>& agrees);
// The same for a job, which is never cached.
void JudgeJobAnswer(Stage& stage, const Rpc& rpc, const Installation& amp, const TrueJob& job,
                    const std::function<bool(const JobState&)>& agrees);

// A job that exists or once did, or null. It favours those that fill tables.
const TrueJob* AnyJob(Stage& stage, const Installation& amp);
v1::JobRef RefOf(const Installation& amp, const TrueJob& job);
// A version, `latest` or `dev`; mostly one that resolves.
std::string AnyRevision(Stage& stage, const Installation& amp, const std::string& dataset);

}  // namespace ampgw::simulation
