// The manifest of a chain. What this makes never changes once released: another manifest has
// another hash, and would sync the whole chain again.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "amp/gateway/v1/project_service.pb.h"
#include "server/json/document.h"

namespace ampgw::project {

// `options` are the further keys of its tables, by name.
absl::StatusOr<std::string> RawManifest(const ::amp::gateway::v1::ProjectRaw& raw,
                                        const std::map<std::string, json::Value>& options);

}  // namespace ampgw::project
