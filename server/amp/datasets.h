// Datasets, versions and tags. Reads are cached; use a fresh Upstream to ask Amp.
#pragma once

#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

// Every dataset that has a version, without paging, by namespace and then name.
Task<Shared<v1::ListDatasetsResponse>> ListDatasets(Upstream upstream);

// Every version, highest first, and the tags. NOT_FOUND for an unknown dataset. The revision of
// `dataset` is ignored.
Task<Shared<v1::ListDatasetVersionsResponse>> ListVersions(Upstream upstream, DatasetRef dataset);

// What a revision stands for. NOT_FOUND for a hash that does not belong to the dataset. `tags` may
// be empty.
Task<Shared<v1::Dataset>> Resolve(Upstream upstream, DatasetRef dataset);

// What a stored hash stands for, whether or not it belongs to the dataset: a job goes on after its
// dataset has been deleted.
Task<Shared<v1::Dataset>> ResolveForJob(Upstream upstream, DatasetRef pinned);

// Resolve with the tags, ready to send.
Task<Shared<Frozen<v1::GetDatasetResponse>>> GetDataset(Upstream upstream, DatasetRef dataset);

// The hash that a version or `dev` holds now, or empty. It works even for a manifest that crashes
// Amp.
Task<std::string> HashOfVersion(Upstream upstream, DatasetRef dataset);
// The same for a version, with its times. Unset if there is none.
Task<std::optional<v1::DatasetVersion>> ReadVersion(Upstream upstream, DatasetRef dataset);

// These two ask Amp, and leave the cache alone. The state has no versions if the dataset has none.
// `known` is an earlier state or empty, and saves a request if `latest` cannot have moved.
Task<v1::ListDatasetsResponse> ReadDatasetList(const Upstream& upstream);
Task<v1::DatasetState> ReadDatasetState(Upstream upstream, DatasetRef dataset,
                                        v1::DatasetState known);
// Drops what the cache has of a dataset that was changed elsewhere, under every credential.
void ForgetDataset(const Upstream& upstream, const DatasetRef& dataset);

// `namespace/name@hash`.
DatasetRef PinnedRef(const v1::Dataset& dataset);
// INVALID_ARGUMENT lists the tables that it has.
absl::Status CheckHasTable(const v1::Dataset& dataset, const std::string& table);

// `manifest_json` is a manifest, or a hash as a JSON string. The revision is a version or empty.
Task<v1::Dataset> RegisterDataset(Upstream upstream, DatasetRef dataset, std::string manifest_json);
Task<void> DeleteVersion(Upstream upstream, DatasetRef dataset);
Task<void> DeleteDataset(Upstream upstream, DatasetRef dataset);

}  // namespace ampgw::amp
