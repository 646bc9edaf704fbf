#include "server/operations/deploy_locks.h"

namespace ampgw::operations {

Task<DeployLocks::Lock> DeployLocks::Acquire(amp::Upstream upstream, std::string manifest_hash) {
  for (;;) {
    const auto entry = held_.try_emplace({upstream.name(), manifest_hash}, upstream.scheduler());
    if (entry.second) {
      co_return Lock(&entry.first->second, [this, place = entry.first](async::Signal* released) {
        released->Notify();
        held_.erase(place);
      });
    }
    co_await Try(entry.first->second.Wait(upstream.call.cancellation));
  }
}

}  // namespace ampgw::operations
