// A team's project, as it changes from commit to commit.
#pragma once

#include <string>

#include "amp/gateway/v1/project_service.pb.h"
#include "tests/simulation/random.h"
#include "tests/simulation/teams/holdings.h"

namespace ampgw::simulation::teams {

// The chain's head when a run begins.
inline constexpr uint64_t kFirstHead = 300;

// One of so few raw manifests that names and teams often have the same.
std::string StockManifest(Random& random);
// A minor or a major step above every version of the dataset.
std::string NextVersion(const Holdings& holdings, const std::string& dataset, bool major = false);

// A raw dataset; `view`, which reads it or a dataset outside; and at times `top`, which reads
// `view`.
v1::Project FirstDraft(Random& random, const std::string& ns);
// Changes one thing, and raises the versions that this calls for. `view` may come to read a raw
// dataset of `holdings` in the namespace `source`.
void Edit(Random& random, const Holdings& holdings, const std::string& source,
          v1::Project& project);
// Takes back the choices that can make a plan fail, and raises every version.
void Repair(Random& random, const Holdings& holdings, v1::Project& project);

}  // namespace ampgw::simulation::teams
