// WatchJob. docs/streams.md states its guarantees.
#pragma once

#include "amp/gateway/v1/job_service.pb.h"
#include "server/watch/hub.h"

namespace ampgw::watch {

// `upstream` is the job's controller. `hub` and `request` must outlive the task.
Task<void> WatchJob(Hub& hub, amp::Upstream upstream, const v1::WatchJobRequest& request,
                    call::Send send);

}  // namespace ampgw::watch
