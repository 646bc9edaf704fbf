// Waiting for a job to stop, before a restart or a retirement.
#pragma once

#include "server/amp/jobs.h"

namespace ampgw::operations {

// `job` is its state before it was asked to stop. Gives it once it has ended or has been deployed
// again. It gives one that is still stopping only if no worker will finish that stop, and is
// JOB_STOPPING at `give_up_at`.
Task<v1::Job> AwaitStop(amp::Upstream upstream, v1::Job job, absl::Time give_up_at);

}  // namespace ampgw::operations
