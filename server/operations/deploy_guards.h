// Deploys that Amp would accept, and that would do harm.
#pragma once

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/rules/sync_options.h"
#include "server/operations/operation.h"

namespace ampgw::operations {

// ACTIVE_JOB_CONFLICT unless the running `job` has these options.
absl::Status RequireSameOptions(const amp::Upstream& upstream, const v1::Job& job,
                                const amp::SyncOptions& options);

// Deploying a job that is still stopping can end its worker. JOB_STOPPING if it is.
absl::Status RequireNotStopping(const amp::Upstream& upstream, const v1::Job& job);

// A job keeps its count of attempts when it is deployed again, so a backoff that is safe for a new
// job may overflow for this one. INVALID_REQUEST if it would.
Task<void> RequireSafeBackoff(amp::Upstream upstream, v1::Job earlier, amp::SyncOptions options);
// The same with ten attempts to spare, on every release.
Task<void> RequireRoomInBackoff(amp::Upstream upstream, v1::Job earlier, amp::SyncOptions options);

// Amp fails a derived job for good if a dependency has no tables yet. Waits briefly for one that is
// just starting, and otherwise gives DEPENDENCY_NOT_DEPLOYED. DEPENDENCY_CHANGED if one lacks what
// the SQL reads. WRONG_TABLES for a raw dataset whose tables are not those of its kind.
// Gives the lock of an addition, under which this was seen. It waits without that lock.
Task<Lock> RequireAbleToSync(Operation& operation, amp::Upstream upstream, v1::Dataset dataset);

// Amp keys tables by manifest, and gives them to the job deployed last. MANIFEST_IN_USE if an
// unsettled job syncs this manifest under another name. A token that may not list jobs cannot tell.
Task<void> RequireManifestUnused(Operation& operation, amp::Upstream upstream,
                                 amp::DatasetRef pinned);

// A running job claims its tables once, so a repeated deploy cannot take them back. TAKEN_OVER if
// the dataset's own job has lost them.
Task<void> RequireOwnTables(amp::Upstream upstream, amp::DatasetRef pinned);

}  // namespace ampgw::operations
