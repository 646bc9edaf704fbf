// Deploying a dataset: safe to repeat, and the same on every release.
#pragma once

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/deploy.h"
#include "server/operations/deploy_locks.h"

namespace ampgw::operations {

struct DeployOptions {
  amp::SyncOptions sync = {};
  // Deploy although a dependency has no tables yet, the tables are not those of their kind, or the
  // job is still stopping.
  bool force = false;
  // Deploy although a job syncs the same manifest under another name.
  bool take_over = false;
};

// Starts the job that fills the tables of `named`, unless it already runs with these options.
// `upstream` is fresh, as a write's is.
Task<v1::DeployDatasetResponse> Deploy(DeployLocks& locks, amp::Upstream upstream,
                                       amp::DatasetRef named, DeployOptions options);

}  // namespace ampgw::operations
