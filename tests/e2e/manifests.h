#pragma once

#include <cstdint>
#include <string>

namespace e2e {

// A raw manifest that a real worker of `release` can sync: the one in that release's recordings,
// with the tables `blocks`, `logs` and `transactions`. It is compact JSON.
//
// Amp keys tables by the manifest's hash and may never delete a manifest, so each call gives a new
// hash. The difference is a random `dict_id` in the nested Arrow fields: Amp hashes that number,
// and Arrow uses it for dictionary types only, which these are not.
std::string NewRawManifest(const std::string& release, const std::string& network,
                           uint64_t start_block);

}  // namespace e2e
