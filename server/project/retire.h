// RetireDataset.
#pragma once

#include "amp/gateway/v1/project_service.pb.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

// The revision of `named` is a version, a hash, or empty for the whole dataset. The upstream is
// fresh, and `request` must outlive the task.
Task<v1::RetireDatasetResponse> Retire(Rpcs rpcs, amp::DatasetRef named,
                                       const v1::RetireDatasetRequest& request);

}  // namespace ampgw::project
