// What a deploy tells its caller. The deploy has succeeded by now, so a read that fails or is slow
// only leaves fields unset.
#pragma once

#include <cstdint>
#include <optional>

#include "server/amp/rules/sync_options.h"

namespace ampgw::operations {

// Amp accepted the deploy, and named `job_id`. `earlier` is the dataset's job from before it.
// ACTIVE_JOB_CONFLICT if the deploy turns out to have lost a race to one with other options.
Task<v1::DeployDatasetResponse> DescribeStartedJob(amp::Upstream upstream, amp::DatasetRef pinned,
                                                   amp::SyncOptions options, int64_t job_id,
                                                   std::optional<v1::Job> earlier);

Task<v1::DeployDatasetResponse> DescribeRunningJob(amp::Upstream upstream, amp::DatasetRef pinned,
                                                   v1::Job sync_job);

}  // namespace ampgw::operations
