#include "server/watch/deployment_feed.h"

namespace ampgw::watch {

DeploymentFeed::DeploymentFeed(std::shared_ptr<Feed> poller, amp::DatasetRef pinned)
    : Feed(std::move(poller), &Budget::lookups, "jobs"),
      pinned_(std::move(pinned)),
      on_write_(upstream().controller->OnWrite([this] { Changed(); })) {}

Task<void> DeploymentFeed::Read() {
  absl::StatusOr<amp::Deployment> found = co_await amp::FindDeployment(upstream(), pinned_);
  // NOT_FOUND: the manifest itself has been deleted.
  if (!found.ok() && !absl::IsNotFound(found.status())) co_return found.status();
  deployment_ = std::move(found).value_or(amp::Deployment());
  Answered(asked());
  Changed();
  co_return absl::OkStatus();
}

}  // namespace ampgw::watch
