// Finds the deploys of a plan whose tables another name already has. It makes no request.
#pragma once

#include "server/project/observed.h"

namespace ampgw::project {

// `held` has the manifests of all jobs. Only Amp can say what a new manifest's hash is, but the
// same content will have the same one.
void CheckSharing(const inventory::Inventory& held, const call::Caller& caller,
                  const Wanted& wanted, const Observed& observed, v1::ProjectPlan& plan,
                  Findings& findings);

}  // namespace ampgw::project
