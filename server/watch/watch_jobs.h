// WatchJobs. docs/streams.md states its guarantees.
#pragma once

#include "amp/gateway/v1/job_service.pb.h"
#include "server/fleet/fleet.h"
#include "server/watch/hub.h"

namespace ampgw::watch {

// The references must outlive the task.
Task<void> WatchJobs(Hub& hub, fleet::Fleet& fleet, Call call, const v1::WatchJobsRequest& request,
                     call::Send send);

}  // namespace ampgw::watch
