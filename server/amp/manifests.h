// Stored manifests. They stay the text that Amp gave: a typed round trip would drop newer keys.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/manifest_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

struct Manifest {
  // The text, which is the end of `response`.
  absl::string_view json() const {
    return absl::string_view(*response).substr(response->size() - json_size);
  }
  size_t SpaceUsedLong() const;

  // A GetManifestResponse, which is a GetDatasetManifestResponse too.
  call::Bytes response;
  size_t json_size = 0;
  std::string kind;
  // Both only of a raw dataset.
  std::string network;
  std::optional<uint64_t> start_block;
  // Each alias and its reference, as declared.
  std::map<std::string, std::string> dependencies;
};

// The manifest of a dataset that has just been resolved, and so exists. Cached until evicted.
// `pinned` may have no name, as for GetManifest.
Task<Shared<Manifest>> ManifestOf(Upstream upstream, DatasetRef pinned);
// A manifest by its hash. That it exists is rechecked like a tag. An Amp with no route for that is
// asked through `dataset`, if given, or else through a version that holds the manifest.
Task<Shared<Manifest>> GetManifest(Upstream upstream, std::string hash, DatasetRef dataset = {});

// Every manifest, without paging.
Task<Shared<v1::ListManifestsResponse>> ListManifests(Upstream upstream);
Task<Shared<v1::ListManifestDatasetsResponse>> ListManifestDatasets(Upstream upstream,
                                                                    std::string hash);

// Gives the hash. Only Amp can say what it is: each release keeps other keys.
Task<std::string> StoreManifest(Upstream upstream, std::string manifest_json);
// UNIMPLEMENTED on the releases whose deletion always fails.
Task<void> DeleteManifest(Upstream upstream, std::string hash);
// Gives the number deleted.
Task<uint64_t> PruneManifests(Upstream upstream);

}  // namespace ampgw::amp
