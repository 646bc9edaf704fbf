// When `repair --watch` restarts a job again, and when it gives up.
#pragma once

#include <map>
#include <string>

#include "absl/time/time.h"

namespace ampgw::cli {

class RepairSchedule {
 public:
  enum class Turn { kNow, kLater, kGiveUp, kGivenUp };

  // The pause after a restart starts at `backoff`, and doubles up to an hour.
  RepairSchedule(absl::Duration backoff, int max_restarts)
      : backoff_(backoff), max_restarts_(max_restarts) {}

  // For a job that needs a restart, whose state is of `updated_at`. A change that this did not make
  // counts as a restart too, be it a person's or another repair's. kGiveUp comes once for each
  // state.
  Turn Ask(const std::string& job, absl::Time updated_at, absl::Time now);
  // Also one that was refused.
  void NoteRestart(const std::string& job, absl::Time now);
  // Until the job changes.
  void GiveUp(const std::string& job) { jobs_.at(job).given_up = true; }
  // A job that has needed nothing for an hour starts anew. Call it after each listing.
  void ForgetMended(absl::Time now);

  int RestartsOf(const std::string& job) const { return jobs_.at(job).restarts; }

 private:
  struct Record {
    int restarts = 0;
    absl::Time restarted_at = absl::InfinitePast();
    absl::Time updated_at;
    absl::Time asked_at = {};
    // The job's next change is this one's restart.
    bool expects_change = false;
    bool given_up = false;
  };

  absl::Duration backoff_;
  int max_restarts_;
  std::map<std::string, Record> jobs_;
};

}  // namespace ampgw::cli
