// Amp takes two deploys of one manifest under two names, and leaves the first job with no tables.
// So a deploy holds its manifest's lock from its check for such a job until Amp has answered it.
// The locks are this process's own: another replica does not see them.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>

#include "server/amp/upstream.h"
#include "server/async/wait.h"

namespace ampgw::operations {

class DeployLocks {
 public:
  // Destroying it releases the lock.
  using Lock = std::shared_ptr<async::Signal>;

  // Waits while another call holds the lock of this hash on this controller.
  Task<Lock> Acquire(amp::Upstream upstream, std::string manifest_hash);

 private:
  // By controller and hash. Each is notified on release.
  std::map<std::pair<std::string, std::string>, async::Signal> held_;
};

}  // namespace ampgw::operations
