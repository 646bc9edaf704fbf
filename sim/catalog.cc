#include "sim/catalog.h"

#include <algorithm>

namespace ampsim {
namespace {

// Amp takes "the latest version" to be the most recently updated tag that holds latest's hash,
// which is wrong when two versions share a manifest.
bool MovesLatest(const Dataset& dataset, const std::string& version) {
  const std::pair<const std::string, VersionTag>* current = nullptr;
  for (const auto& tag : dataset.versions) {
    if (tag.second.hash != dataset.latest) continue;
    if (current == nullptr || tag.second.updated_at > current->second.updated_at) current = &tag;
  }
  return current == nullptr || VersionLess(current->first, version);
}

}  // namespace

std::vector<std::string> Dataset::VersionsByPrecedence() const {
  std::vector<std::string> sorted;
  sorted.reserve(versions.size());
  for (const auto& [version, tag] : versions) sorted.push_back(version);
  std::sort(sorted.rbegin(), sorted.rend(), VersionLess);
  return sorted;
}

void Catalog::Register(const Reference& target, const std::string& hash, absl::Time now) {
  Dataset& dataset = datasets[{target.ns, target.name}];
  dataset.linked_hashes.insert(hash);
  dataset.dev = hash;
  if (target.revision.empty()) return;
  VersionTag& tag =
      dataset.versions.try_emplace(target.revision, VersionTag{hash, now, now}).first->second;
  if (tag.hash != hash) tag = {hash, tag.created_at, now};
  if (MovesLatest(dataset, target.revision)) dataset.latest = hash;
}

const Dataset* Catalog::FindDataset(const Reference& reference) const {
  const auto found = datasets.find({reference.ns, reference.name});
  return found == datasets.end() ? nullptr : &found->second;
}

std::shared_ptr<const Manifest> Catalog::FindManifest(const std::string& hash) const {
  const auto found = manifests.find(hash);
  return found == manifests.end() ? nullptr : found->second;
}

std::shared_ptr<const Manifest> Catalog::Resolve(const Reference& reference) const {
  if (IsHash(reference.revision)) return FindManifest(reference.revision);
  const Dataset* dataset = FindDataset(reference);
  if (dataset == nullptr) return nullptr;
  if (reference.revision == "latest") return FindManifest(dataset->latest);
  if (reference.revision == "dev") return FindManifest(dataset->dev);
  const auto tag = dataset->versions.find(reference.revision);
  return tag == dataset->versions.end() ? nullptr : FindManifest(tag->second.hash);
}

std::shared_ptr<const Manifest> Catalog::ResolveDependency(const Reference& reference) const {
  const Dataset* dataset = FindDataset(reference);
  auto manifest = Resolve(reference);
  if (!manifest || dataset == nullptr || !dataset->linked_hashes.contains(manifest->hash)) {
    return nullptr;
  }
  return manifest;
}

Ancestry Catalog::AncestryOf(const Reference& dataset) const {
  Ancestry ancestry;
  std::set<std::string> visited;
  for (std::vector<Reference> pending = {dataset}; !pending.empty();) {
    Reference next = pending.back();
    pending.pop_back();
    const auto manifest = Resolve(next);
    if (!manifest) return {{}, next};
    next.revision = manifest->hash;
    if (!visited.insert(next.Text()).second) continue;
    if (manifest->IsRaw()) ancestry.raw.push_back(next);
    for (const auto& [alias, source] : manifest->dependencies) pending.push_back(source);
  }
  return ancestry;
}

std::string Catalog::NetworkOf(const Manifest& manifest) const {
  std::vector<const Manifest*> upstream = {&manifest};
  for (size_t i = 0; i < upstream.size(); ++i) {
    if (upstream[i]->IsRaw()) return upstream[i]->network;
    for (const auto& [alias, reference] : upstream[i]->dependencies) {
      const Manifest* source = Resolve(reference).get();
      if (source != nullptr && std::count(upstream.begin(), upstream.end(), source) == 0) {
        upstream.push_back(source);
      }
    }
  }
  return "";
}

std::map<std::string, int> Catalog::LinkCounts() const {
  std::map<std::string, int> counts;
  for (const auto& [name, dataset] : datasets) {
    for (const std::string& hash : dataset.linked_hashes) ++counts[hash];
  }
  return counts;
}

}  // namespace ampsim
