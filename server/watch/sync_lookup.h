// Finds a SyncTarget once for all the streams that connect together.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "server/fleet/fleet.h"
#include "server/watch/feed.h"
#include "server/watch/hub.h"
#include "server/watch/sync_target.h"

namespace ampgw::watch {

// It works in rounds, so that each stream gets an answer to requests that began after it asked. As
// in a feed, a round that fails is an outage and is repeated. It is no Feed, since it may have to
// search for the controller.
class SyncLookup : public std::enable_shared_from_this<SyncLookup> {
 public:
  // The lookup of this request's target, shared by all who would get the same answer. `hub` and
  // `fleet` must outlive it. `any_hash` is as for ResolveSyncTarget.
  static absl::StatusOr<std::shared_ptr<SyncLookup>> Hold(Hub& hub, const fleet::Fleet& fleet,
                                                          const Call& call,
                                                          const v1::WatchSyncRequest& request,
                                                          bool any_hash);

  SyncLookup(const Options& options, const fleet::Fleet& fleet, const Call& call,
             v1::WatchSyncRequest request, bool any_hash,
             std::shared_ptr<controller::Controller> controller);

  // Gives the round that will answer. A search leaves out controllers too slow for `deadline`.
  uint64_t Ask(absl::Time deadline);
  // Null until that round, or a later one, has an answer.
  const absl::StatusOr<SyncTarget>* Answer(uint64_t round) const {
    return answered_ >= round ? &answer_ : nullptr;
  }
  const Outage& outage() const { return outage_; }
  // Empty if it searches.
  std::string controller_name() const { return controller_ ? controller_->name() : ""; }
  // Runs when Answer, outage() or ended() has changed.
  [[nodiscard]] async::Subscription OnChange(std::function<void()> callback) {
    return on_change_.Add(std::move(callback));
  }

  // As a Feed's.
  void Start();
  void End(absl::Status why) { call_.cancellation.Cancel(std::move(why)); }
  const absl::Status& ended() const { return call_.cancellation.status(); }

 private:
  static Task<void> Run(std::shared_ptr<SyncLookup> self);
  Task<void> RunRound();
  Task<SyncTarget> Find(absl::Time deadline);
  bool IsOutage(const absl::Status& outcome) const;
  void ReportOutage(const std::string& controller, absl::string_view cause);

  const Options& options_;
  const fleet::Fleet& fleet_;
  const Call call_;
  const v1::WatchSyncRequest request_;
  const bool any_hash_;
  // Null if it searches.
  const std::shared_ptr<controller::Controller> controller_;
  async::Subscription follows_controller_;

  // For the next round: how many streams wait for it, and their earliest deadline.
  int64_t waiting_ = 0;
  absl::Time deadline_ = absl::InfiniteFuture();
  async::Signal asked_;

  uint64_t started_ = 0;
  uint64_t answered_ = 0;
  absl::StatusOr<SyncTarget> answer_;
  Outage outage_;
  async::Listeners on_change_;
};

}  // namespace ampgw::watch
