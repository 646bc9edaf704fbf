// What a project asks for, checked as far as that needs nothing from Amp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/amp/rules/content.h"
#include "server/amp/rules/sync_options.h"
#include "server/project/definition/events.h"
#include "server/project/definition/findings.h"

namespace ampgw::project {

using amp::Content;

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

  // With what `raw`, `events`, `unique` and `not_null` stand for.
  v1::ProjectDataset spec;
  // The revision is the version.
  amp::DatasetRef ref = {};
  // `namespace/name`.
  std::string name = {};
  Content content = {};
  // As in `RegisterDerivedDatasetRequest`.
  std::string table_options_json = {};
  // It has each table that `events` makes, and no other.
  TextNumbers event_tables = {};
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

// Each as `namespace/name`.
std::set<std::string> NamesOf(const Wanted& wanted);

// In every namespace, the dataset that a compiling plan makes and deletes.
inline constexpr char kScratchName[] = "_ampgw_scratch";

// Gives the datasets as they are on `controller`, by depth and then by name, so that a usable one
// follows its dependencies. One whose name is not valid is left out. The namespace is valid, and
// `controllers` are the names that an override may have. Fails only for a project past its limits.
absl::StatusOr<Wanted> ReadWanted(const v1::Project& project, const std::string& controller,
                                  const std::vector<std::string>& controllers, int max_json_depth,
                                  Findings& findings);

}  // namespace ampgw::project
