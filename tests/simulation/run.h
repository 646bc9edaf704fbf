#pragma once

#include <cstdint>
#include <cstdio>
#include <string>

#include "tests/simulation/checker.h"

namespace ampgw::simulation {

// Runs one seed, and gives the first guarantee that it saw broken, or nothing. Adds to `tally`, and
// writes everything that happens to `history` unless that is null.
std::string RunSeed(uint64_t seed, Tally& tally, std::FILE* history);

}  // namespace ampgw::simulation
