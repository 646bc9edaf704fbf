#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

#include "tests/simulation/checker.h"

namespace ampgw::simulation::teams {

// As simulation::RunSeed, for a run in which teams publish, share and retire datasets.
std::string RunSeed(uint64_t seed, Tally& tally, std::FILE* history);

}  // namespace ampgw::simulation::teams
