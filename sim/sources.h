#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/world.h"

// The tables that a derived job reads. Each start of the job looks for them anew.
namespace ampsim {

struct Sources {
  std::vector<int64_t> revisions;
  std::optional<JobError> error;  // Makes the job FATAL.
};

// The tables that the job's SQL names. Every dependency must resolve, however far up, and the SQL
// must fit what they hold now.
Sources FindNamedSources(World& world, const Job& job);
// The table of blocks of one raw ancestor for each network, which Amp reads whatever the SQL says.
Sources FindBlocksTables(World& world, const Job& job);

}  // namespace ampsim
