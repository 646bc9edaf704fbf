#pragma once

#include <memory>
#include <string>

#include "sim/route.h"

// What the dataset routes and the manifest routes share.
namespace ampsim {

// Validates and stores a manifest, or throws a 400.
std::shared_ptr<const Manifest> StoreManifest(const Call& call, const Json& document);
// Throws a 404 when there is none.
std::shared_ptr<const Manifest> StoredManifest(const Call& call, const std::string& hash);

}  // namespace ampsim
