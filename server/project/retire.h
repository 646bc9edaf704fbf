// Retiring a revision. Its tables go first, then its jobs, and its versions last: a call that is
// repeated after a failure finds what is left through the versions and jobs.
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
