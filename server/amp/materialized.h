// The routes under `/materialized-datasets`, where newer releases keep a dataset's deployment: a
// composite job, the job that fills the tables, and a `gc` job. Never cached.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

struct Materialized {
  int64_t composite_id = 0;
  v1::JobStatus composite_status = v1::JOB_STATUS_UNSPECIFIED;
  // 0 once that job has been deleted.
  int64_t sync_job_id = 0;
  v1::JobStatus sync_status = v1::JOB_STATUS_UNSPECIFIED;
};

Request MaterializedRequest(const Upstream& upstream, absl::string_view verb,
                            const DatasetRef& pinned);

// Unset if the dataset has no deployment, or this Amp has no such route. It reads no progress.
Task<std::optional<Materialized>> FindMaterialized(Upstream upstream, DatasetRef pinned);

// The events of one job of a deployment, oldest first.
Task<std::vector<v1::JobEvent>> ListMaterializedEvents(Upstream upstream, v1::Job job);

// NOT_MATERIALIZED: Amp tells `what`, such as "progress", only of a deployment's jobs.
absl::Status NotMaterialized(const Upstream& upstream, int64_t job_id, absl::string_view what);

// Stops the deployment that `job` is the composite or the sync job of. False, with nothing written,
// if no running composite leads to it.
Task<bool> StopMaterialized(Upstream upstream, v1::Job job);

// Amp ignores a deploy while the composite runs, which it may do after its sync job has ended or
// failed. Waits for the composite to follow, or else stops it. Gives whether it did that, and from
// then on is not cancelled with the call. `earlier` is the sync job as the caller last saw it: an
// answer from before that is asked for again.
Task<bool> EndIdleComposite(Upstream upstream, DatasetRef pinned, std::optional<v1::Job> earlier);

}  // namespace ampgw::amp
