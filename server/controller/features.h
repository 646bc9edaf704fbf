// What one controller's release can do. No route reports a version, and builds between releases
// exist, so each feature is learnt by itself, from the replies to real requests.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/time/time.h"

namespace ampgw::controller {

enum class Feature {
  kJobStatus,
  kLineage,
  kStats,
  kConfigMaps,
  kCreateJob,
  kManifestByHash,
  kManifestDeletion,
  kTags,
  kConcurrency,
  kRetryStrategy,
  kVerifyString,
  kJobProgress,
  kJobEvents,
  kJobStop,
  kDeployRoute,
  kMaterializedDeploy,
  kMaterializedDatasets,
  kProvider,
};

class Features {
 public:
  // Whether it is known to be missing, and lately enough that asking again would be a waste.
  bool Lacks(Feature feature, absl::Time now) const;
  std::optional<bool> Known(Feature feature, absl::Time now) const;

  // Returns true for a surprise. Another release then answers, and the rest is forgotten.
  bool Note(Feature feature, bool present, absl::Time now);
  void Forget() { findings_.clear(); }
  void Forget(Feature feature) { findings_.erase(feature); }

  // By the names that `ListControllers` shows.
  std::map<std::string, bool> ByName() const;

 private:
  struct Finding {
    bool present;
    absl::Time at;
  };
  std::map<Feature, Finding> findings_;
};

}  // namespace ampgw::controller
