// What Amp would accept in a manifest and should not.
#pragma once

#include <set>
#include <string>

#include "absl/status/status.h"
#include "server/json/document.h"

namespace ampgw::amp {

// Refuses a raw manifest with no tables or with mixed networks. Some releases store one, and then
// crash on every read of it.
absl::Status CheckRawManifest(json::Value manifest);

// The paths, such as `tables.logs.sorted_by`, of the keys in `manifest` that change its meaning and
// that older releases silently drop.
std::set<std::string> NewerKeysIn(json::Value manifest);

}  // namespace ampgw::amp
