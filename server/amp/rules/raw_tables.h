// The tables that Amp writes for each kind of raw dataset.
#pragma once

#include <set>
#include <string>

#include "absl/status/status.h"
#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/call/wire.h"

namespace ampgw::amp {

// Null for a kind that is not raw, or not known.
const std::set<std::string>* TablesOfKind(const std::string& kind);

// A job panics unless its dataset has exactly the tables of its kind. WRONG_TABLES names those that
// are missing or too many. A kind that is not known passes, as does every dataset of a release that
// ignores the manifest's tables, once Amp has resolved it.
absl::Status CheckTablesOfKind(const v1::Dataset& dataset);

// A chain of this kind has block numbers with no block.
bool SkipsSlots(absl::string_view kind);

// Whether every derived job, at any distance, reads this table of a dataset of this kind, whatever
// its SQL says.
bool IsReadByEveryJob(absl::string_view kind, absl::string_view table);

}  // namespace ampgw::amp
