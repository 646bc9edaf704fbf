// Follows the job that fills a WatchSync's tables, and decides when the watch is over.
//
// It first forms a verdict from the state that the feeds have, at no cost. Only then does it have
// them confirm what the verdict rests on, so that watchers add no load while they wait.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "server/watch/poller.h"
#include "server/watch/progress_feed.h"
#include "server/watch/sync_goal.h"

namespace ampgw::watch {

class SyncJudge {
 public:
  // OK: the data is there. Unset: keep watching.
  using Verdict = std::optional<absl::Status>;

  // `wake` runs when Judge may have something new to say. `request` must outlive the judge.
  SyncJudge(std::shared_ptr<Poller> poller, const v1::WatchSyncRequest& request, SyncGoal goal,
            const v1::Dataset& dataset, std::function<void()> wake);

  // Brings everything below up to date.
  Verdict Judge();

  // Null while there is none, and until it has been read for this watch.
  const JobFeed* job() const {
    return followed_ && followed_->ready ? followed_->job.get() : nullptr;
  }
  // Null before the job's first reading. progress() is that reading, narrowed.
  const Reading* reading() const { return job() != nullptr ? followed_->reading.get() : nullptr; }
  const v1::JobProgress& progress() const { return followed_->progress; }
  // Each rises when there is another job, or when progress() is not the SameProgress.
  uint64_t jobs_followed() const { return jobs_followed_; }
  uint64_t progress_version() const { return progress_version_; }
  // It has found no job at least once.
  bool waited() const { return waited_; }
  const Outage& outage() const;

 private:
  struct Followed {
    std::shared_ptr<JobFeed> job;
    std::shared_ptr<ProgressFeed> progress_feed;
    async::Subscription on_job_change;
    async::Subscription on_progress_change;
    async::Subscription on_progress_repeat;
    bool ready = false;
    // In its run, when it became ready.
    size_t failures_before = 0;
    std::shared_ptr<const Reading> reading = nullptr;
    v1::JobProgress progress = {};
    absl::Time advanced_at = {};
    // When the stall timeout was seen to have passed. 0 before that.
    Tick stalled = 0;
  };

  // An error is one that ends the watch.
  absl::Status ChooseJob();
  void Follow(int64_t id);
  void TakeReading();
  void KeepEyeOnWriter();

  Verdict JudgeWithoutJob();
  Verdict JudgeWithoutProgress();
  Verdict JudgeJob();
  // Why the condition cannot come to hold, if the feeds are right.
  Verdict Obstacle() const;
  Verdict LostPatience();
  bool FailedTooOften() const;
  absl::Status TooManyFailures() const;
  // In a watch by dataset: another name's job has the tables, and the dataset's own is starting.
  bool OwnJobMayTakeOver() const;
  // Whether `job` may yet take the tables from their writer.
  bool MayClaimTables(const v1::Job& job) const;
  absl::Status Failure(absl::string_view reason, absl::string_view what) const;
  absl::Status JobFailure(absl::string_view reason, absl::string_view what) const;

  const std::shared_ptr<Poller> poller_;
  const v1::WatchSyncRequest& request_;
  const SyncGoal goal_;
  const std::string controller_;
  const std::string dataset_;
  const std::function<void()> wake_;
  const std::shared_ptr<DeploymentFeed> deployment_;
  const async::Subscription on_deployment_change_;
  const Tick joined_;

  std::optional<Followed> followed_;
  // When the job that was followed turned out to be gone. 0 if none has.
  Tick lost_job_ = 0;
  bool waited_ = false;
  uint64_t jobs_followed_ = 0;
  uint64_t progress_version_ = 0;
  async::Timer stall_timer_;
};

}  // namespace ampgw::watch
