// How large a project may be. A plan keeps far more for each part than the part takes in a request.
#pragma once

#include "absl/status/status.h"
#include "amp/gateway/v1/project_service.pb.h"
#include "server/call/wire.h"

namespace ampgw::project {

// INVALID_ARGUMENT, with the limit, for too many datasets, overrides, tables or dependencies. It
// parses the project's documents to count theirs, so it belongs off the loop.
absl::Status CheckLimits(const v1::Project& project, int max_json_depth);

// The same for what `events` and a table's checks stand for, which shows one dataset at a time.
class GeneratedSize {
 public:
  absl::Status Add(const v1::ProjectDataset& expanded);

 private:
  size_t tables_ = 0;
  size_t sql_bytes_ = 0;
};

}  // namespace ampgw::project
