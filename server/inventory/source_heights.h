// How far a derived dataset's tables could have come, by the heights of what they read.
#pragma once

#include <optional>
#include <string>

#include "server/inventory/inventory.h"

namespace ampgw::inventory {

struct Targets {
  Heights heights = {};
  // HEIGHT_UNKNOWN if some that should count are missing.
  absl::Status unknown = {};
};

// The manifest's heights, or none and an error in `targets`. Empty for one that no job fills by its
// nature.
Heights KnownHeights(const Inventory& held, const std::string& hash, Targets& targets);

// For each table of a derived manifest, the lowest of the source tables that it reads, up to `end`.
Targets TargetsFromSources(const Inventory& held, const std::string& hash,
                           std::optional<uint64_t> end);
// Up to the end of `job`, and none once it has completed.
Targets TargetsFromSources(const Inventory& held, const v1::Job& job);

}  // namespace ampgw::inventory
