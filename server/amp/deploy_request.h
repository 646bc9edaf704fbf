// The request that deploys a dataset, with the route and the spelling that its controller has.
//
// Both are learnt from deploys of a hash of zeros. Amp parses a body before it resolves the
// revision, and no manifest has that hash, so those deploy nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/amp/rules/sync_options.h"

namespace ampgw::amp {

struct DeployRequest {
  v1::Dataset dataset;
  SyncOptions options;
  // kMaterializedDeploy or kDeployRoute.
  Feature route;
  std::string body;
};

// UNIMPLEMENTED for an option that this Amp would ignore or refuse. Each option that differs
// between releases is probed now, so an upgrade cannot make one vanish. The route may be a
// remembered one.
Task<DeployRequest> PrepareDeploy(Upstream upstream, v1::Dataset dataset, SyncOptions options);
// The same, and Amp shows now that it has the route and takes the whole body: for a deploy that
// follows a stop.
Task<DeployRequest> RehearseDeploy(Upstream upstream, v1::Dataset dataset, SyncOptions options);

// Gives the id of the job that Amp names, which may be a composite. `earlier` is the dataset's sync
// job as the caller last saw it, if it has one.
Task<int64_t> Deploy(Upstream upstream, DeployRequest request, std::optional<v1::Job> earlier = {});

}  // namespace ampgw::amp
