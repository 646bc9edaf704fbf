// Asking controllers for a dataset's versions, without waiting again and again for one that is slow
// to say that it lacks the dataset.
#pragma once

#include <vector>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/fleet/fan_out.h"

namespace ampgw::fleet {

using VersionList = amp::Shared<v1::ListDatasetVersionsResponse>;

// Each controller's answer. If another holds the revision, one that was slow last time and did not
// hold the dataset is left out, and is asked in the background for the next search. A fresh call
// waits for them all.
Task<std::vector<Answer<VersionList>>> AskForVersions(std::vector<amp::Upstream> upstreams,
                                                      amp::DatasetRef dataset);

}  // namespace ampgw::fleet
