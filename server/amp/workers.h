// Workers. Never cached.
#pragma once

#include <string>
#include <vector>

#include "amp/gateway/v1/fleet_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

// Amp's own rule.
inline constexpr absl::Duration kLiveHeartbeatAge = absl::Seconds(5);

// Dead ones included.
Task<std::vector<v1::Worker>> ListWorkers(Upstream upstream);
Task<v1::Worker> GetWorker(Upstream upstream, std::string node_id);

// Amp has three errors for a job that no worker can take, one of them a catch-all 500. Gives
// NO_LIVE_WORKER if that is why `failure` happened, and otherwise `failure`.
Task<void> ExplainSchedulingFailure(Upstream upstream, std::string selector, absl::Status failure);

}  // namespace ampgw::amp
