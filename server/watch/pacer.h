// Keeps one kind of request within a share of a controller's time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "server/async/wait.h"

namespace ampgw::watch {

// Work takes turns in lanes. A turn that took `d` closes its lane for `d / share` from its start.
//
// So that one request that hangs does not hold up the rest, a lane reopens after `longest_hold`
// even if its turn goes on, up to two turns a lane. Such a turn is charged in full once it
// succeeds, and only `longest_hold` if it fails.
class Pacer {
 public:
  struct Turn {
    size_t lane = 0;
    absl::Time started_at;
  };

  // `share` must outlive the pacer, and may change.
  Pacer(async::Scheduler& scheduler, size_t lanes, const double& share, absl::Duration longest_hold)
      : scheduler_(scheduler),
        share_(share),
        longest_hold_(longest_hold),
        opens_at_(lanes, absl::InfinitePast()) {}

  // First come, first served, except that urgent work passes routine work that has not waited long.
  // Each turn needs one Leave.
  Task<Turn> Enter(async::Cancellation cancellation, bool urgent);
  void Leave(const Turn& turn, bool succeeded);

  double share() const { return share_; }

 private:
  void WakeFirst();

  async::Scheduler& scheduler_;
  const double& share_;
  absl::Duration longest_hold_;
  std::vector<absl::Time> opens_at_;
  size_t turns_under_way_ = 0;
  std::map<std::pair<absl::Time, uint64_t>, async::Signal*> queue_;
  uint64_t arrivals_ = 0;
};

}  // namespace ampgw::watch
