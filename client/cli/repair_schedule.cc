#include "client/cli/repair_schedule.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ampgw::cli {
namespace {

constexpr absl::Duration kLongestPause = absl::Hours(1);
constexpr absl::Duration kTimeToMend = absl::Hours(1);

}  // namespace

RepairSchedule::Turn RepairSchedule::Ask(const std::string& job, absl::Time updated_at,
                                         absl::Time now) {
  Record& record = jobs_.try_emplace(job, Record{.updated_at = updated_at}).first->second;
  record.asked_at = now;
  if (std::exchange(record.updated_at, updated_at) != updated_at &&
      !std::exchange(record.expects_change, false)) {
    ++record.restarts;
    record.restarted_at = now;
    record.given_up = false;
  }
  if (record.given_up) return Turn::kGivenUp;
  const absl::Duration pause =
      std::min(backoff_ * std::exp2(record.restarts - 1), std::max(backoff_, kLongestPause));
  if (record.restarts < max_restarts_)
    return now - record.restarted_at < pause ? Turn::kLater : Turn::kNow;
  // The last restart gets its time to work.
  record.given_up = now - record.restarted_at >= backoff_;
  return record.given_up ? Turn::kGiveUp : Turn::kLater;
}

void RepairSchedule::NoteRestart(const std::string& job, absl::Time now) {
  Record& record = jobs_.at(job);
  ++record.restarts;
  record.restarted_at = now;
  record.expects_change = true;
}

void RepairSchedule::ForgetMended(absl::Time now) {
  for (auto at = jobs_.begin(); at != jobs_.end();) {
    at = now - at->second.asked_at > kTimeToMend ? jobs_.erase(at) : std::next(at);
  }
}

}  // namespace ampgw::cli
