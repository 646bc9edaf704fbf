#include "server/watch/deployment_feed.h"

namespace ampgw::watch {

DeploymentFeed::DeploymentFeed(std::shared_ptr<Feed> poller, amp::DatasetRef pinned)
    : Feed(std::move(poller), &Budget::lookups, "deployments"),
      pinned_(std::move(pinned)),
      on_write_(upstream().controller->OnWrite([this] { Changed(); })) {}

Task<void> DeploymentFeed::Read() {
  deployment_ = co_await Try(amp::FindDeployment(upstream(), pinned_));
  Answered(asked());
  Changed();
  co_return absl::OkStatus();
}

}  // namespace ampgw::watch
