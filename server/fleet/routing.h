// Finding the controller for a read that names none.
#pragma once

#include <string>

#include "server/fleet/fleet.h"

namespace ampgw::fleet {

// What a read is about, which says what to do when several controllers hold the dataset.
enum class Subject {
  // Any of them will do, if they agree on the revision's hash and tables.
  kDefinition,
  // The same, if they agree on every version and tag.
  kVersions,
  // Jobs, progress and readers are each controller's own, so the caller must choose.
  kState,
};

// Fleet::Owner if there is one, or else the controller that holds the dataset. FAILED_PRECONDITION
// lists the holders when there is no one answer. It is NOT_FOUND only if every controller said so.
Task<amp::Upstream> RouteRead(const Fleet& fleet, Call call, std::string controller,
                              amp::DatasetRef dataset, Subject subject);

// The named controller, or the first that stores the manifest: a hash is the same text everywhere.
Task<amp::Upstream> RouteManifestRead(const Fleet& fleet, Call call, std::string controller,
                                      std::string hash);

}  // namespace ampgw::fleet
