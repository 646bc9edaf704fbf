// Why a WatchSync stalled.
#pragma once

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::diagnosis {

// Gives `stalled` with the diagnosis of the tables that `dataset` lists: its verdict in the
// ErrorInfo, and its advice in the message. The verdict is UNKNOWN if Amp does not answer in a few
// seconds. Streams that stall together share the requests.
Task<void> ExplainStall(amp::Upstream upstream, v1::Dataset dataset, absl::Status stalled);

}  // namespace ampgw::diagnosis
