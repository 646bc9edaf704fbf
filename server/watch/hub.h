// The pollers that all streams share.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "server/amp/upstream.h"
#include "server/watch/listing.h"
#include "server/watch/options.h"

namespace ampgw::watch {

class CatalogFeed;
class Poller;
class SyncLookup;

// For work that serves every subscriber: it has the first one's credentials, but neither its trace
// nor its request id.
Call SharedCall(const Call& call);

class Hub {
 public:
  explicit Hub(Options options) : options_(options) {}
  Hub(const Hub&) = delete;

  // Streams go on, and follow the new options from their next poll or heartbeat.
  void Reconfigure(Options options) { options_ = options; }
  const Options& options() const { return options_; }

  // The poller of this controller under this caller's credential. It polls while it is held.
  // A stream of one job ends when its forwarded token is denied that job, and a stream of every job
  // must go on. So a forwarded token has a poller for each.
  enum class Scope { kOneJob, kEveryJob };
  std::shared_ptr<Poller> HoldPoller(const amp::Upstream& upstream, Scope scope = Scope::kOneJob);
  // The same for its datasets. A denial is an outage, as with kEveryJob.
  std::shared_ptr<CatalogFeed> HoldCatalog(const amp::Upstream& upstream);
  std::shared_ptr<Budget> BudgetOf(const amp::Upstream& upstream);
  // For SyncLookup::Hold.
  auto& sync_lookups() { return sync_lookups_; }

  // Call it after a deletion has succeeded. Streams then need not rule out a lagging replica.
  void NoteDeletion(const amp::Upstream& upstream, const Deletion& deletion);

 private:
  struct ControllerBudget {
    std::weak_ptr<controller::Controller> controller;
    std::shared_ptr<Budget> budget;
  };

  template <typename Root, typename Key>
  std::shared_ptr<Root> HoldRoot(std::map<Key, std::weak_ptr<Root>>& roots,
                                 const amp::Upstream& upstream, Scope scope);

  Options options_;
  // By the controller's name, the credential and `ends_when_denied`. A retired controller's have
  // ended.
  std::map<std::tuple<std::string, std::string, bool>, std::weak_ptr<Poller>> pollers_;
  std::map<std::tuple<std::string, std::string, bool>, std::weak_ptr<CatalogFeed>> catalogs_;
  std::map<std::string, ControllerBudget> budgets_;
  std::map<std::vector<std::string>, std::weak_ptr<SyncLookup>> sync_lookups_;
};

}  // namespace ampgw::watch
