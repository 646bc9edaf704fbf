// What a deploy that succeeds should still tell its caller.
#pragma once

#include <vector>

#include "server/amp/rules/sync_options.h"
#include "server/operations/operation.h"

namespace ampgw::operations {

// Only a derived dataset has any. A read that fails or is slow only leaves a warning out.
// `running` is the job that the deploy left as it was, or null before a deploy that starts one.
Task<std::vector<v1::Warning>> FindDeployWarnings(Operation& operation, amp::Upstream upstream,
                                                  v1::Dataset dataset, amp::SyncOptions options,
                                                  const v1::Job* running);

// Gives the response `warnings`, with the commands that need its job's id.
void AddDeployWarnings(std::vector<v1::Warning> warnings, v1::DeployDatasetResponse& response);

}  // namespace ampgw::operations
