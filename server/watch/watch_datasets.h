// WatchDatasets. docs/streams.md states its guarantees.
#pragma once

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/fleet/fleet.h"
#include "server/watch/hub.h"

namespace ampgw::watch {

// The references must outlive the task.
Task<void> WatchDatasets(Hub& hub, fleet::Fleet& fleet, Call call,
                         const v1::WatchDatasetsRequest& request, call::Send send);

}  // namespace ampgw::watch
