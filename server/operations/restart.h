// Moving jobs: Amp has no call for it, and never does it by itself.
#pragma once

#include <cstdint>
#include <string>

#include "amp/gateway/v1/fleet_service.pb.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "server/amp/rules/sync_options.h"
#include "server/operations/operation.h"

namespace ampgw::operations {

// As in RestartJobRequest.
struct RestartOptions {
  std::string worker_id = {};
  bool force = false;
  bool clear_end = false;
  // In place of the job's own. Its `worker_id` is ignored.
  std::optional<amp::SyncOptions> sync = {};
  std::optional<absl::Time> if_updated_at = {};
  bool unattended = false;
};

// Checks that the job could start again, stops it, waits, and deploys it. `upstream` is fresh.
Task<v1::RestartJobResponse> Restart(Operation& operation, amp::Upstream upstream, int64_t job_id,
                                     RestartOptions options);

// Restarts each job of `node_id` on another worker that fits `options.worker_id`.
Task<v1::DrainWorkerResponse> Drain(Operation& operation, amp::Upstream upstream,
                                    std::string node_id, RestartOptions options);

}  // namespace ampgw::operations
