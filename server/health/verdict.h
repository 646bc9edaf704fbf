// The health of each manifest, from what a controller holds and what earlier readings showed. It
// makes no request.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/health/finding.h"

namespace ampgw::health {

struct Verdict {
  // What its own readers get.
  Finding whole = {};
  // The same for the tables that it has, which is what counts for a dataset that reads only those.
  Finding tables = {};
  // The job that fills them, or that was meant to. It points into the inventory, or is null.
  const v1::Job* job = nullptr;
  uint32_t depth = 0;
};

// By hash.
using Verdicts = std::map<std::string, Verdict>;

// `order` has each manifest once, after all that it reads. Advice uses the names that it has there.
// `histories` gains the inventory's readings.
Verdicts Judge(const Facts& facts, const std::vector<amp::DatasetRef>& order, Histories& histories);

}  // namespace ampgw::health
