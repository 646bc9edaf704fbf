// The tables that Amp writes for each kind of raw dataset.
#pragma once

#include "absl/status/status.h"
#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/call/wire.h"

namespace ampgw::amp {

// A job panics unless its dataset has exactly the tables of its kind. WRONG_TABLES names those that
// are missing or too many. A kind that is not known passes, as does every dataset of a release that
// ignores the manifest's tables, once Amp has resolved it.
absl::Status CheckTablesOfKind(const v1::Dataset& dataset);

}  // namespace ampgw::amp
