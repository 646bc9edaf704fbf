// WatchSync. docs/streams.md states its guarantees.
#pragma once

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/fleet/fleet.h"
#include "server/watch/hub.h"

namespace ampgw::watch {

// `hub`, `fleet` and `request` must outlive the task.
Task<void> WatchSync(Hub& hub, const fleet::Fleet& fleet, Call call,
                     const v1::WatchSyncRequest& request, call::Send send);

}  // namespace ampgw::watch
