// Which dataset a composite job is for. Its descriptor may not say, and rights and filters go by
// it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

// Sets `dataset` and `manifest_hash` of each `wanted` composite that lacks them. One that no
// deployment claims keeps none, and so belongs to no namespace. Each costs a request or two, once.
// `jobs` must outlive the task.
Task<void> NameComposites(Upstream upstream, std::vector<v1::Job>& jobs,
                          std::function<bool(const v1::Job&)> wanted = nullptr);
Task<v1::Job> NameComposite(Upstream upstream, v1::Job job);

// For a composite that NameComposites has just left without a dataset: an error if that is because
// Amp failed a lookup, so that a later one may succeed. It is OK once they have failed for long.
absl::Status CheckNotAwaitingName(const Upstream& upstream, const v1::Job& job);
bool IsUnnamedComposite(const v1::Job& job);
// Gives such a composite the dataset of an earlier state of it.
void KeepName(const v1::Job& earlier, v1::Job& job);

// The composite that stands for the dataset's jobs. Unset if there is none; and if it is settled,
// on an Amp without `/materialized-datasets`.
Task<std::optional<v1::Job>> FindComposite(Upstream upstream, DatasetRef pinned);

}  // namespace ampgw::amp
