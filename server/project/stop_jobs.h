// Stopping jobs, before a restart or a retirement.
#pragma once

#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

// The jobs of one revision, with their composite in front if they have one that is not among them.
Task<std::vector<v1::Job>> WithComposite(amp::Upstream upstream, amp::DatasetRef pinned,
                                         std::vector<v1::Job> jobs);

// Stops the jobs of one revision, and waits until Amp will delete or deploy them: they are settled,
// in ERROR, or gone. JOB_STOPPING if that takes over a minute.
Task<void> StopJobs(Rpcs rpcs, std::vector<v1::Job> jobs);

}  // namespace ampgw::project
