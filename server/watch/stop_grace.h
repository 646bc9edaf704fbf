// The time for which a job that was stopped may yet be deployed again, as a restart does.
#pragma once

#include "amp/gateway/v1/common.pb.h"
#include "server/watch/feed.h"

namespace ampgw::watch {

// It lasts `resume_grace` from the stop, by Amp's clock, so every watch and replica agrees on it.
class StopGrace {
 public:
  // Takes the job as it is now, or null. `feed` supplies the clocks, the options and the ticks.
  void Note(const v1::Job* job, Feed& feed);

  bool running() const { return ends_at_ != absl::InfiniteFuture(); }
  // On the scheduler's clock. Infinite unless it is running.
  absl::Time ends_at() const { return ends_at_; }
  // When one last ran out, or 0. Only a later read shows that the job has stayed stopped.
  Tick ran_out() const { return ran_out_; }

 private:
  absl::Time stopped_at_ = absl::InfinitePast();
  absl::Time ends_at_ = absl::InfiniteFuture();
  Tick ran_out_ = 0;
};

}  // namespace ampgw::watch
