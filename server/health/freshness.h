// Whether the tables of a RUNNING job keep up. Each takes a manifest that has a recent reading, and
// the history that includes it.
#pragma once

#include "server/health/finding.h"
#include "server/inventory/source_heights.h"
#include "server/inventory/tables.h"

namespace ampgw::health {

// By the age of their last blocks, or else by their growth. It gives no advice.
Finding JudgeAge(const Facts& facts, const v1::Job& job, const History& history);

// A raw job's table that is newer than another, and far below it.
std::optional<Finding> FindRefill(const Facts& facts, const v1::Job& job,
                                  const inventory::Heights& heights);

// A table that was made anew, while a derived job that reads it is far above its sources. The job
// cannot go on before they are back.
std::optional<amp::TableRef> FindRefillingSource(const Facts& facts, const v1::Job& job,
                                                 const inventory::Heights& heights,
                                                 const inventory::Targets& targets);

// How far a derived job's tables could be by now. Its sources' tables may be ahead of the blocks of
// a raw ancestor, which it never passes.
inventory::Targets ReachableBy(const Facts& facts, const v1::Job& job);

// For a derived job with a table that is behind those targets. `sources` is the least sure health
// of its sources.
Finding JudgeBehind(const Facts& facts, const v1::Job& job, const History& history,
                    v1::Health sources, const inventory::Heights& heights,
                    const inventory::Targets& targets);

}  // namespace ampgw::health
