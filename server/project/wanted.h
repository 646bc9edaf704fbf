// What a project asks for, checked as far as that needs nothing from Amp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/amp/deploy.h"
#include "server/inventory/content.h"
#include "server/project/findings.h"

namespace ampgw::project {

using inventory::Content;

struct WantedDependency {
  std::string alias;
  // With the version or hash that was written, or the project's version.
  amp::DatasetRef ref;
  v1::SourceLocation location;
  // Into the wanted datasets. Unset for one outside the project.
  std::optional<size_t> index = {};
};

struct WantedDataset {
  Place At(const v1::SourceLocation& location) const { return {name, location}; }
  Place place() const { return At(spec.location()); }
  Place deploy_place() const { return spec.has_deploy() ? At(spec.deploy().location()) : place(); }
  // As much of what Amp would say about it as the checks of a deploy need.
  v1::Dataset AsDataset() const;

  v1::ProjectDataset spec;
  // The revision is the version.
  amp::DatasetRef ref = {};
  // `namespace/name`.
  std::string name = {};
  Content content = {};
  // By alias.
  std::vector<WantedDependency> dependencies = {};
  // Unset if it is only registered.
  std::optional<amp::SyncOptions> sync = {};
  // From 1. Equal for datasets that are connected.
  uint32_t group = 0;
  // Its content and its dependencies are understood. Other errors leave it possible to plan.
  bool usable = true;
};

using Wanted = std::vector<WantedDataset>;

// Gives the datasets by depth and then by name, so that a usable one follows its dependencies. One
// whose name is not valid is left out. `ns` is valid, and `specs` are by name.
Wanted ReadWanted(const std::string& ns, std::vector<v1::ProjectDataset> specs, int max_json_depth,
                  Findings& findings);

}  // namespace ampgw::project
