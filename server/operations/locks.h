// Amp has no transactions and no compare-and-set, so a write holds a lock from its check until Amp
// has answered it. The locks are this process's own: another replica does not see them.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "server/amp/upstream.h"
#include "server/async/wait.h"

namespace ampgw::operations {

// Destroying it releases the lock.
using Lock = std::shared_ptr<void>;

class Locks {
 public:
  enum class Mode { kShared, kExclusive };

  // Waits while another owner holds `key` on this controller, unless both share it.
  Task<Lock> Acquire(amp::Upstream upstream, const void* owner, std::string key, Mode mode);
  bool IsHeldByAnother(const amp::Upstream& upstream, const void* owner,
                       const std::string& key) const;
  bool IsAnyHeld(const amp::Upstream& upstream, const std::string& key_prefix) const;

 private:
  struct Holders {
    explicit Holders(async::Scheduler& scheduler) : released(scheduler) {}
    bool Exclude(const void* owner, Mode mode) const;

    std::multiset<std::pair<const void*, Mode>> all;
    async::Signal released;
  };

  // By controller and key.
  std::map<std::pair<std::string, std::string>, Holders> held_;
};

}  // namespace ampgw::operations
