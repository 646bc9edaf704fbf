#include "sim/registration.h"

#include "absl/strings/str_cat.h"
#include "sim/planner.h"

namespace ampsim {

std::shared_ptr<const Manifest> StoreManifest(const Call& call, const Json& document) {
  auto manifest = ParseManifest(document, call.features());
  Catalog& catalog = call.db().catalog;
  try {
    PlanTables(*manifest, catalog, call.features());
  } catch (const ApiError& error) {
    throw ApiError(400, "MANIFEST_VALIDATION_ERROR",
                   absl::StrCat("Manifest validation error: ", error.what()));
  }
  return catalog.manifests.try_emplace(manifest->hash, manifest).first->second;
}

std::shared_ptr<const Manifest> StoredManifest(const Call& call, const std::string& hash) {
  if (auto manifest = call.db().catalog.FindManifest(hash)) return manifest;
  throw ApiError(404, "MANIFEST_NOT_FOUND", "manifest '" + hash + "' not found");
}

}  // namespace ampsim
