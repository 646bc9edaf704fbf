// WatchSync. docs/streams.md states its guarantees.
#pragma once

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/watch/hub.h"

namespace ampgw::watch {

// `upstream` is the target's controller, and `request` has passed CheckSyncRequest. `hub` and
// `request` must outlive the task.
Task<void> WatchSync(Hub& hub, amp::Upstream upstream, const v1::WatchSyncRequest& request,
                     call::Send send);

}  // namespace ampgw::watch
