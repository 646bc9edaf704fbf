// The guarded ways to store a manifest and to name it.
#pragma once

#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/services/target.h"

namespace ampgw::services {

// Checks a manifest from a caller, stores it, and gives its hash. UNIMPLEMENTED if this Amp dropped
// a key that changes the meaning; what it stored then stays, unlinked.
Task<std::string> StoreChecked(Upstream upstream, std::string manifest_json);

// Both refuse to move an existing version to another manifest, unless `replace` is set.
Task<v1::Dataset> RegisterText(DatasetTarget target, std::string manifest_json, bool replace);
Task<v1::Dataset> RegisterHash(DatasetTarget target, std::string hash, bool replace);

}  // namespace ampgw::services
