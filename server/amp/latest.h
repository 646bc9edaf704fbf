// When Amp moves a dataset's `latest`.
#pragma once

#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/call/wire.h"

namespace ampgw::amp {

// Whether registering `version` with the manifest `hash` points `latest` at another manifest than
// now. An empty hash is a manifest that the dataset does not have yet.
//
// Amp compares the version not with the highest, but with the most recently updated one that holds
// `latest`'s manifest. So `latest` can move down, even if the version is registered again
// unchanged.
bool MovesLatest(const v1::ListDatasetVersionsResponse& dataset, const std::string& version,
                 const std::string& hash);

}  // namespace ampgw::amp
