// The guarded ways to store a manifest and to name it.
#pragma once

#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/upstream.h"
#include "server/operations/operation.h"

namespace ampgw::operations {

// Checks a manifest from a caller, stores it, and gives its hash. UNIMPLEMENTED if this Amp dropped
// a key that changes the meaning; what it stored then stays, unlinked.
Task<std::string> StoreChecked(amp::Upstream upstream, std::string manifest_json);

// Checks the manifest and the caller's rights to it, as RegisterText and RegisterHash do, and
// stores nothing. Gives the manifest's text, which is `manifest_json` unless `hash` is set.
Task<std::string> CheckRegistration(amp::Upstream upstream, amp::DatasetRef dataset,
                                    std::string manifest_json, std::string hash);

// The caller of both holds the dataset's lock, and has begun an addition or a removal.
// Both refuse to move an existing version to another manifest, unless `replace` is set. Without
// a version in `dataset`, only `dev` moves. `held`, if given, receives the hash that it held
// before.
Task<v1::Dataset> RegisterText(Operation& operation, amp::Upstream upstream,
                               amp::DatasetRef dataset, std::string manifest_json, bool replace,
                               std::string* held = nullptr);
Task<v1::Dataset> RegisterHash(Operation& operation, amp::Upstream upstream,
                               amp::DatasetRef dataset, std::string hash, bool replace,
                               std::string* held = nullptr);

}  // namespace ampgw::operations
