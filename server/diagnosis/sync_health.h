// The health of a row of ListSyncStates.
#pragma once

#include <vector>

#include "amp/gateway/v1/fleet_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::diagnosis {

// Sets `health`, `trouble` and `command` from the row's job and progress. `workers` is null when
// they could not be listed, and `now` is on Amp's clock.
void JudgeHealth(v1::SyncState& row, const std::vector<v1::Worker>* workers, absl::Time now);

}  // namespace ampgw::diagnosis
