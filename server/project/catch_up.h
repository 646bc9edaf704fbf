// Waiting until a dataset's new data may be published.
#pragma once

#include <cstdint>

#include "server/fleet/fleet.h"
#include "server/project/reporter.h"
#include "server/project/wanted.h"
#include "server/watch/hub.h"

namespace ampgw::project {

// What all waits of an apply share.
struct Waiting {
  watch::Hub& hub;
  const fleet::Fleet& fleet;
  Reporter& reporter;
  absl::Duration stall_timeout;
  uint32_t max_failures;
};

// Waits until the tables of `plan.manifest_hash` meet the dataset's goal as it stands now: the
// version that it replaces may have moved on by then. Gives how long they were behind. It waits
// through an outage. `step` gets the job. The references must outlive the task.
Task<absl::Duration> CatchUp(const Waiting& waiting, amp::Upstream upstream,
                             const WantedDataset& dataset, const v1::DatasetPlan& plan,
                             v1::ProjectStep& step);

// SETTLED_SHORT, TOO_MANY_FAILURES or JOB_DELETED unless the job runs or is COMPLETED. Data that
// has caught up would otherwise fall behind again.
Task<void> RequireHealthyJob(amp::Upstream upstream, int64_t id);

}  // namespace ampgw::project
