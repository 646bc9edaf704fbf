// One WatchJobs reader's way through one controller: what it missed, then the snapshot or what is
// left of it, then each change.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "amp/gateway/v1/job_service.pb.h"
#include "server/watch/job_replay.h"
#include "server/watch/jobs_token.h"

namespace ampgw::watch {

class ControllerCursor {
 public:
  // `filter` must outlive it. `wake` runs when Read may have more.
  ControllerCursor(std::shared_ptr<JobTracker> tracker, const JobFilter& filter, JobsPlace start,
                   const std::function<void()>& wake);
  ~ControllerCursor() { tracker_->RemoveFilter(filter_); }

  // Adds changes until `batch` is full or there are no more. An error ends the stream.
  absl::Status Read(Batch& batch);
  // Whether caught_up, outage, reset or dead_workers has changed since TakeState.
  bool has_new_state() const { return has_new_state_; }
  // For the response that carries what Read has added. Its `controller` is unset.
  v1::ControllerWatchState TakeState();
  // After everything that Read has added.
  JobsPlace place() const;

 private:
  enum class Database { kSame, kOther, kNotYetKnown };

  bool PrepareIndex();
  Database CheckDatabase(const Checkpoint& checkpoint);
  void Begin();
  // Whether `time` has come. If not, the reader is woken then.
  bool Reached(absl::Time time);

  const std::shared_ptr<JobTracker> tracker_;
  const JobFilter& filter_;
  JobsPlace start_;
  const Tick joined_;
  const std::function<void()> wake_;
  const async::Subscription on_change_;
  bool has_changes_ = true;

  // Until it begins.
  async::Timer timer_;
  absl::Time begin_by_ = absl::InfiniteFuture();
  std::shared_ptr<JobFeed> latest_job_;
  async::Subscription on_latest_job_change_;
  absl::Time grace_ends_at_ = absl::InfiniteFuture();
  Tick grace_ended_ = 0;

  std::deque<JobReplay> replays_;
  std::optional<JobIndex::Reader> reader_;

  bool caught_up_ = false;
  Outage outage_;
  std::vector<DeadWorker> dead_workers_;
  bool reset_ = false;
  bool has_new_state_ = false;
};

}  // namespace ampgw::watch
