// A deploy's options, and how each release spells them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

// Refuses options that no Amp would take, or that Amp would ignore for this dataset.
absl::Status CheckDeployOptions(const v1::DeployDatasetRequest& options,
                                const v1::Dataset& dataset);

// The body of a deploy for this controller. UNIMPLEMENTED for an option that it would ignore. Each
// option that differs between releases is probed now, so an upgrade cannot make one vanish.
Task<std::string> DeployBody(Upstream upstream, v1::Dataset dataset,
                             v1::DeployDatasetRequest options);

// Gives the id of the job that Amp names.
Task<int64_t> Deploy(Upstream upstream, DatasetRef pinned, std::string body);

// How `job` differs from what `options` ask, after defaults, for people. Empty when it does not.
std::string OptionsDifference(const v1::DeployDatasetRequest& options, const v1::Job& job);

// After how many attempts Amp gives the job up. Unset when it has no such limit.
std::optional<uint64_t> MaxAttemptsOf(const v1::Job& job);

}  // namespace ampgw::amp
