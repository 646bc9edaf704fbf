// What Amp would accept in a manifest and should not.
#pragma once

#include <array>
#include <set>
#include <string>

#include "absl/status/status.h"
#include "server/json/document.h"

namespace ampgw::amp {

// The keys that newer releases take for any table.
inline constexpr std::array<const char*, 3> kTableOptions = {"sorted_by", "bloom_filter_columns",
                                                             "segment_selection_policy"};

// `options` must be an object of those keys.
absl::Status CheckTableOptions(json::Value options);

// Refuses a misspelt key, and a raw manifest with no tables or with mixed networks: some releases
// store one, and then crash on every read of it.
absl::Status CheckManifest(json::Value manifest);

// The paths, such as `tables.logs.sorted_by`, of the keys in `manifest` that change its meaning and
// that some releases silently drop.
std::set<std::string> DroppableKeysIn(json::Value manifest);

}  // namespace ampgw::amp
