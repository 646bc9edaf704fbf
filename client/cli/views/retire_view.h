#pragma once

// What retiring or pruning removes, as people read it.

#include <string>

#include "amp/gateway/v1/project_service.pb.h"
#include "client/cli/views/format.h"

namespace ampgw::cli {

using RetiredTables = google::protobuf::RepeatedPtrField<v1::RetiredTable>;

// `version 1.0.0, job eu/5 and the files of 2 tables (1.5 MiB)`. Empty if it is nothing.
std::string RetiredParts(const v1::RetireDatasetResponse& response);

// `the files of 2 tables (1.5 MiB)`; `(at least 1.5 MiB)` or `(size unknown)` if Amp does not tell
// every size.
std::string FilesOf(const RetiredTables& tables);

// A line for each table, with its size, and for each note.
Lines RetiredDetails(const RetiredTables& tables,
                     const google::protobuf::RepeatedPtrField<std::string>& notes,
                     const std::string& indent);

}  // namespace ampgw::cli
