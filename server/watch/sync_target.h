// The start of a WatchSync: from its request to one manifest's tables on one controller.
#pragma once

#include <memory>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::watch {

struct SyncTarget {
  std::shared_ptr<controller::Controller> controller;
  amp::Shared<v1::Dataset> dataset;
  // It is Solana's, or reads a dataset that is.
  bool skips_slots = false;
};

// The dataset as it resolves now, or the one that `sync_job` fills. INVALID_ARGUMENT for a job that
// fills none, and for a `network` that the manifest rules out. `request` must outlive the task.
// With `any_hash`, the dataset's revision is a hash that need no longer belong to it.
Task<SyncTarget> ResolveSyncTarget(amp::Upstream upstream, const v1::WatchSyncRequest& request,
                                   bool any_hash);

}  // namespace ampgw::watch
