#include "server/amp/latest.h"

#include "server/amp/rules/version.h"
#include "server/call/proto_time.h"

namespace ampgw::amp {

bool MovesLatest(const v1::ListDatasetVersionsResponse& dataset, const std::string& version,
                 const std::string& hash) {
  if (!hash.empty() && hash == dataset.latest_hash()) return false;
  const v1::DatasetVersion* compared = nullptr;
  for (const v1::DatasetVersion& other : dataset.versions()) {
    // Amp writes the version first, so that one no longer holds what it held.
    if (other.manifest_hash() != dataset.latest_hash() || other.version() == version) continue;
    if (compared == nullptr ||
        call::FromProto(other.updated_at()) > call::FromProto(compared->updated_at())) {
      compared = &other;
    }
  }
  return compared == nullptr || VersionSortKey(version) > VersionSortKey(compared->version());
}

}  // namespace ampgw::amp
