// What a job, its worker and one reading show. `workers` is null when they could not be listed, and
// `now` is on Amp's clock.
#pragma once

#include <vector>

#include "amp/gateway/v1/fleet_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::diagnosis {

// Null unless the job's worker is known to be dead.
const v1::Worker* DeadWorkerOf(const v1::Job& job, const std::vector<v1::Worker>* workers);

// `progress` is null when there is no reading.
v1::SyncHealth HealthOfJob(const v1::Job& job, const v1::JobProgress* progress,
                           const std::vector<v1::Worker>* workers, absl::Time now);

// Sets the row's health and advice from its job and progress.
void JudgeHealth(v1::SyncState& row, const std::vector<v1::Worker>* workers, absl::Time now);

}  // namespace ampgw::diagnosis
