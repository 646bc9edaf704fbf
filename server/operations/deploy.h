// Deploying a dataset: safe to repeat, and the same on every release.
#pragma once

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/deploy_request.h"
#include "server/amp/rules/sync_options.h"
#include "server/operations/operation.h"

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
Task<v1::DeployDatasetResponse> Deploy(Operation& operation, amp::Upstream upstream,
                                       amp::DatasetRef named, DeployOptions options);

// Its two halves, for a restart, which stops the job between them. The caller holds the manifest's
// lock. `earlier` is the dataset's job, if it has one. The first gives the lock of an
// addition, to hold until a job exists.
Task<Lock> CheckDeploy(Operation& operation, amp::Upstream upstream, v1::Dataset dataset,
                       DeployOptions options, std::optional<v1::Job> earlier);
Task<v1::DeployDatasetResponse> SendDeploy(Operation& operation, amp::Upstream upstream,
                                           amp::DeployRequest request,
                                           std::optional<v1::Job> earlier);

}  // namespace ampgw::operations
