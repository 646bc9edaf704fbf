#pragma once

#include "amp/gateway/v1/fleet_service.pb.h"
#include "client/cli/views/format.h"

namespace ampgw::cli {

// Each controller's state and live workers, then its features or why it is down.
Lines ControllersView(const v1::ListControllersResponse& response, bool with_features);

// A row for each deployed dataset, with the figures of its slowest table.
Lines SyncStatesView(const v1::ListSyncStatesResponse& response);

// The finding first, then the facts behind it.
Lines ComparisonView(const v1::CompareDatasetResponse& response);
Lines DiagnosisView(const v1::DiagnoseSyncResponse& response);

}  // namespace ampgw::cli
