// WatchSync. docs/streams.md states its guarantees.
#pragma once

#include <functional>
#include <optional>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/fleet/fleet.h"
#include "server/watch/hub.h"

namespace ampgw::watch {

// Gives the error with which a stream ends, from its STALLED and the dataset with the watched
// tables.
using ExplainStall = std::function<Task<void>(amp::Upstream, v1::Dataset, absl::Status)>;

// `hub`, `fleet` and `request` must outlive the task.
Task<void> WatchSync(Hub& hub, const fleet::Fleet& fleet, Call call,
                     const v1::WatchSyncRequest& request, call::Send send, ExplainStall explain);

}  // namespace ampgw::watch
