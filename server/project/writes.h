// The writes of an apply's steps. Each is safe to repeat, and looks again at what it changes, since
// another apply may have got there first. The references must outlive the tasks.
#pragma once

#include <string>

#include "server/project/decide.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

// Makes the dataset's manifest the `dev` of `name`, and gives the hash. `known_hash` is the stored
// manifest to use, or empty.
Task<std::string> Register(Rpcs rpcs, std::string name, const WantedDataset& dataset, Pins pins,
                           std::string known_hash);

// Carries out a DEPLOY or a RESTART, and sets its job, or its outcome if another name's job will
// do.
Task<void> StartJob(Rpcs rpcs, const WantedDataset& dataset, const Observed& observed,
                    v1::ProjectStep& step);

// WOULD_BREAK if `protect_readers` would refuse the PUBLISH. Its manifest must be registered.
Task<void> CheckPublish(Rpcs rpcs, const WantedDataset& dataset, const v1::ProjectStep& step);

// PLAN_CHANGED if the PUBLISH would take `latest` from a manifest that the plan did not mean to
// replace. The new data has not been measured against that one's.
Task<void> CheckLatest(amp::Upstream upstream, const WantedDataset& dataset,
                       const Observed& observed, const v1::DatasetPlan& plan,
                       const v1::ProjectStep& step);

// PLAN_CHANGED if the version has moved to a third manifest since the plan.
Task<void> Publish(Rpcs rpcs, const WantedDataset& dataset, const v1::ProjectStep& step);

}  // namespace ampgw::project
