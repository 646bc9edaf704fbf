#include "server/watch/controller_cursor.h"

#include <algorithm>

#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::watch {
namespace {

// Whether these jobs cannot be, or have nothing left of, the ones that `checkpoint` was made of.
bool AreOtherJobs(const std::map<int64_t, IndexedJob>& jobs, const Checkpoint& checkpoint) {
  const JobTime& highest = checkpoint.highest_job;
  const auto is_listed = [](const auto& job) {
    return job.second.missing_since == absl::InfiniteFuture();
  };
  const auto created = [](const auto& job) {
    return absl::ToUnixMicros(job.second.stamp.created_at);
  };
  if (highest.id == 0) return false;
  for (const JobTime& known : {highest, checkpoint.lowest_job}) {
    const auto job = jobs.find(known.id);
    if (job == jobs.end() || !is_listed(*job)) continue;
    if (created(*job) != known.time) return true;
    if (known == highest) return false;
  }
  // Amp never gives out a lower id again.
  return std::none_of(jobs.begin(), jobs.end(), is_listed) ||
         std::any_of(jobs.begin(), jobs.lower_bound(highest.id),
                     [&](const auto& job) { return created(job) > highest.time; });
}

}  // namespace

ControllerCursor::ControllerCursor(std::shared_ptr<JobTracker> tracker, const JobFilter& filter,
                                   JobsPlace start, const std::function<void()>& wake)
    : tracker_(std::move(tracker)),
      filter_(filter),
      start_(std::move(start)),
      joined_(tracker_->poller().NextTick()),
      wake_([this, wake] {
        has_changes_ = true;
        wake();
      }),
      on_change_(tracker_->OnChange(wake_)) {
  tracker_->AddFilter(filter_);
}

absl::Status ControllerCursor::Read(Batch& batch) {
  const Poller& poller = tracker_->poller();
  if (!poller.ended_for_lists().ok()) return poller.ended_for_lists();
  if (!std::exchange(has_changes_, false)) return absl::OkStatus();
  if (!reader_ && PrepareIndex()) Begin();
  while (!replays_.empty() && replays_.front().Read(batch, reader_->replayed)) replays_.pop_front();
  if (reader_ && replays_.empty() && !tracker_->index().Read(*reader_, filter_, batch)) {
    return call::ControllerError(absl::StatusCode::kResourceExhausted, reason::kReaderTooSlow,
                                 poller.controller_name(),
                                 "this reader fell too far behind: resume with its last token");
  }
  has_changes_ |= batch.full();

  const bool caught_up = reader_ && replays_.empty() && reader_->cursor.caught_up();
  Outage outage = tracker_->OutageFor(filter_);
  if (!outage && !replays_.empty()) outage = replays_.front().outage();
  if (!outage && latest_job_) outage = latest_job_->outage();
  // An outage lasts until the reader has something to show for its end.
  if (!outage && !reader_) outage = outage_;
  std::vector<DeadWorker> dead_workers = tracker_->DeadWorkersFor(filter_);
  has_new_state_ |= caught_up_ != caught_up || outage_ != outage || dead_workers_ != dead_workers;
  dead_workers_ = std::move(dead_workers);
  caught_up_ = caught_up;
  outage_ = std::move(outage);
  return absl::OkStatus();
}

v1::ControllerWatchState ControllerCursor::TakeState() {
  has_new_state_ = false;
  v1::ControllerWatchState state;
  state.set_caught_up(caught_up_);
  if (outage_) *state.mutable_outage() = *outage_;
  for (const DeadWorker& dead : dead_workers_) *state.add_dead_workers() = *dead;
  state.set_reset(std::exchange(reset_, false));
  return state;
}

JobsPlace ControllerCursor::place() const {
  // A token has room for two checkpoints, so it stays as it is while the first of two is replayed.
  if (!reader_ || replays_.size() > 1) return start_;
  const JobIndex& index = tracker_->index();
  if (!replays_.empty()) {
    return {start_.checkpoint, reader_->checkpoint, replays_.front().next_id(),
            start_.snapshot_from};
  }
  JobsPlace place{.checkpoint = reader_->cursor.position() == index.end() ? index.checkpoint()
                                                                          : reader_->checkpoint,
                  .snapshot_from = std::nullopt};
  const std::optional<int64_t> unsent = reader_->cursor.first_unsent();
  if (unsent.has_value() && start_.snapshot_from.has_value()) {
    place.snapshot_from = std::max(*unsent, *start_.snapshot_from);
  }
  return place;
}

// Gives whether the index is fit to begin with. That takes a round that began after the call, and a
// short wait for what the round turned up.
bool ControllerCursor::PrepareIndex() {
  Poller& poller = tracker_->poller();
  if (begin_by_ == absl::InfiniteFuture()) {
    poller.Refresh(joined_);
    if (!poller.IsFresh(joined_) || poller.lists_denied()) return false;
    begin_by_ = poller.scheduler().Now() + poller.options().poll_interval;
  }
  return tracker_->idle() || Reached(begin_by_);
}

ControllerCursor::Database ControllerCursor::CheckDatabase(const Checkpoint& checkpoint) {
  const auto& jobs = tracker_->index().rows();
  if (AreOtherJobs(jobs, checkpoint)) return Database::kOther;
  const auto job = jobs.find(checkpoint.latest_change.id);
  const absl::Time changed_at = absl::FromUnixMicros(checkpoint.latest_change.time);
  if (job == jobs.end() || job->second.stamp.updated_at >= changed_at) return Database::kSame;

  // The index lacks a change that the reader has had. If the job's log does too, a replica of Amp
  // lags; and if it still does after the grace, the database was restored from a backup.
  if (!latest_job_) {
    latest_job_ = tracker_->HoldHistory(job->first);
    on_latest_job_change_ = latest_job_->OnChange(wake_);
    grace_ends_at_ = latest_job_->scheduler().Now() + latest_job_->options().resume_grace;
  }
  const JobLog& log = latest_job_->log();
  if (latest_job_->gone() || latest_job_->stamp().updated_at >= changed_at ||
      log.FirstAfter(changed_at - absl::Microseconds(1)) < log.events().size()) {
    return Database::kSame;
  }
  if (grace_ended_ == 0 && Reached(grace_ends_at_)) grace_ended_ = latest_job_->NextTick();
  latest_job_->Refresh(std::max(joined_, grace_ended_));
  return grace_ended_ != 0 && latest_job_->IsFresh(grace_ended_) ? Database::kOther
                                                                 : Database::kNotYetKnown;
}

void ControllerCursor::Begin() {
  if (start_.checkpoint) {
    const Database database =
        CheckDatabase(start_.replayed ? *start_.replayed : *start_.checkpoint);
    if (database == Database::kNotYetKnown) return;
    on_latest_job_change_ = nullptr;
    latest_job_ = nullptr;
    if (database == Database::kOther) {
      // What happened there since is still sent, so that a needless reset loses no event.
      start_ = {std::make_shared<const Checkpoint>(Checkpoint{start_.checkpoint->complete_until})};
      reset_ = has_new_state_ = true;
    }
    if (start_.replayed) {
      replays_.emplace_back(*tracker_, filter_, start_.replayed, 0, start_.replayed_below, wake_);
    }
    replays_.emplace_back(*tracker_, filter_, start_.checkpoint, start_.replayed_below,
                          kHighestJobId, wake_);
  }
  reader_.emplace(tracker_->index(), filter_, start_.snapshot_from);
}

bool ControllerCursor::Reached(absl::Time time) {
  async::Scheduler& scheduler = tracker_->poller().scheduler();
  if (scheduler.Now() >= time) return true;
  timer_ = scheduler.After(time - scheduler.Now(), wake_);
  return false;
}

}  // namespace ampgw::watch
