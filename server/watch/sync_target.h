// The start of a WatchSync: from its request to one manifest's tables.
#pragma once

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::watch {

// The dataset as it resolves now, or the one that `sync_job` fills. INVALID_ARGUMENT for a job that
// fills none, and for a `network` that the manifest rules out. `request` must outlive the task.
Task<amp::Shared<v1::Dataset>> ResolveSyncTarget(amp::Upstream upstream,
                                                 const v1::WatchSyncRequest& request);

}  // namespace ampgw::watch
