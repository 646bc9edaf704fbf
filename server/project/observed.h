// What a plan is decided on. It is read once, and does not change while the plan is applied.
#pragma once

#include <map>
#include <set>
#include <string>

#include "server/inventory/loader.h"
#include "server/project/definition/wanted.h"

namespace ampgw::project {

struct Observed {
  // The project's datasets with their manifests, its dependencies, and all jobs and tables.
  inventory::Inventory held;
  // What each dependency outside the project resolves to, by its reference; or why it cannot be
  // used.
  std::map<std::string, absl::StatusOr<amp::Shared<v1::Dataset>>> outside;
  // Those that have been dead for too long to be restarting.
  std::set<std::string> dead_workers;
  // When it was read, on Amp's clock.
  absl::Time at;
};

// Three requests for each dataset, one for each old manifest, and one for each thousand jobs and
// tables. The references must outlive the task.
Task<Observed> Observe(inventory::Loader& loader, amp::Upstream upstream, const Wanted& wanted);

}  // namespace ampgw::project
