// Retiring a revision. The version goes last, and before it the job that fills the tables: they are
// what leads a repeated call to the rest.
#pragma once

#include <string>
#include <vector>

#include "amp/gateway/v1/project_service.pb.h"
#include "server/project/rpcs.h"

namespace ampgw::project {

struct RetireOptions {
  bool delete_data = false;
  bool validate_only = false;
  // With a hash: the versions that may go with it. Any other that holds it is a refusal.
  std::vector<std::string> versions = {};
};

// The revision of `named` is a version or a hash. The upstream is fresh.
Task<v1::RetireDatasetResponse> Retire(Rpcs rpcs, amp::DatasetRef named, RetireOptions options);

}  // namespace ampgw::project
