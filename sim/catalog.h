#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "sim/manifest.h"
#include "sim/names.h"

namespace ampsim {

struct VersionTag {
  std::string hash;
  absl::Time created_at;
  absl::Time updated_at;
};

struct Dataset {
  // Highest first.
  std::vector<std::string> VersionsByPrecedence() const;

  std::set<std::string> linked_hashes;
  std::map<std::string, VersionTag> versions;
  std::string latest;  // A hash, or empty.
  std::string dev;     // A hash.
};

// The raw datasets that a dataset stands on, through all that it and its sources declare.
struct Ancestry {
  std::vector<Reference> raw;        // By hash. A raw dataset is its own.
  std::optional<Reference> missing;  // A dependency that no longer resolves. It ends the search.
};

// Manifests, and the datasets whose tags name them.
struct Catalog {
  // Links the manifest, moves `dev`, and tags it with `target.revision` unless that is empty.
  void Register(const Reference& target, const std::string& hash, absl::Time now);

  // Each gives null when there is none.
  const Dataset* FindDataset(const Reference& reference) const;
  std::shared_ptr<const Manifest> FindManifest(const std::string& hash) const;
  // Any stored hash resolves, under any name.
  std::shared_ptr<const Manifest> Resolve(const Reference& reference) const;
  // A hash resolves only if the dataset links it.
  std::shared_ptr<const Manifest> ResolveDependency(const Reference& reference) const;

  Ancestry AncestryOf(const Reference& dataset) const;
  // A raw manifest's network, or that of the nearest one upstream; empty if there is none.
  std::string NetworkOf(const Manifest& manifest) const;
  // For each linked hash, the number of datasets that link it.
  std::map<std::string, int> LinkCounts() const;

  std::map<std::string, std::shared_ptr<const Manifest>> manifests;  // By hash.
  std::map<std::pair<std::string, std::string>, Dataset> datasets;   // By namespace and name.
};

}  // namespace ampsim
