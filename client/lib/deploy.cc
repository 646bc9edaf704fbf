#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "amp/gateway/client.h"
#include "client/lib/retry.h"

namespace amp::gateway {

absl::StatusOr<v1::WaitSyncResponse> Client::DeployAndWait(const v1::DeployDatasetRequest& deploy,
                                                           v1::WaitSyncRequest wait,
                                                           const CallOptions& options) const {
  if (wait.until_case() == v1::WaitSyncRequest::UNTIL_NOT_SET) {
    if (deploy.end_case() == v1::DeployDatasetRequest::END_NOT_SET) {
      return absl::InvalidArgumentError(
          "a job with no end never completes: give an end, until_block or until_lag");
    }
    wait.set_until_completed(true);
  }
  const internal::Stopwatch stopwatch;
  const auto deployed = Call(deploy, options);
  if (!deployed.ok()) return deployed.status();
  if (deployed->has_sync_job()) {
    *wait.mutable_sync_job() = deployed->sync_job();
  } else {
    const std::string name = deploy.dataset().substr(0, deploy.dataset().find('@'));
    wait.set_dataset(absl::StrCat(name, "@", deployed->manifest_hash()));
    wait.set_controller(deployed->job().controller());
    wait.set_wait_for_job(true);
  }
  CallOptions rest = options;
  if (rest.timeout) *rest.timeout -= stopwatch.elapsed();
  return Wait(wait, rest);
}

}  // namespace amp::gateway
