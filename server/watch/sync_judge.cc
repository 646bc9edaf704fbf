#include "server/watch/sync_judge.h"

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"

namespace ampgw::watch {
namespace {

bool Confirm(Feed& feed, Tick since) {
  feed.Refresh(since);
  return feed.IsFresh(since);
}

bool AnyTableGrew(const v1::JobProgress& before, const v1::JobProgress& after) {
  return std::any_of(after.tables().begin(), after.tables().end(), [&before](const auto& table) {
    const auto old =
        std::find_if(before.tables().begin(), before.tables().end(),
                     [&table](const auto& other) { return other.name() == table.name(); });
    return BlocksIn(table) > (old == before.tables().end() ? 0 : BlocksIn(*old));
  });
}

}  // namespace

SyncJudge::SyncJudge(std::shared_ptr<Poller> poller, const v1::WatchSyncRequest& request,
                     SyncGoal goal, const v1::Dataset& dataset, std::function<void()> wake)
    : poller_(std::move(poller)),
      request_(request),
      goal_(std::move(goal)),
      controller_(dataset.controller()),
      dataset_(amp::PinnedRef(dataset).ToString()),
      wake_(std::move(wake)),
      deployment_(Poller::HoldDeployment(poller_, amp::PinnedRef(dataset))),
      on_deployment_change_(deployment_->OnChange(wake_)),
      joined_(poller_->NextTick()) {
  if (request_.has_sync_job()) Follow(request_.sync_job().id());
}

const Outage& SyncJudge::outage() const {
  if (followed_ && followed_->progress_feed->outage()) return followed_->progress_feed->outage();
  return deployment_->outage();
}

SyncJudge::Verdict SyncJudge::Judge() {
  if (const absl::Status chosen = ChooseJob(); !chosen.ok()) return chosen;
  if (!followed_) return JudgeWithoutJob();
  JobFeed& job = *followed_->job;
  if (!followed_->ready) {
    if (!Confirm(job, joined_) || !job.log_complete()) return std::nullopt;
    followed_->ready = true;
    followed_->failures_before = job.log().FailuresInRun();
  }
  // Nothing else would read the tables of a job that is not running, and a write may change them.
  if (job.job().status() != v1::JOB_STATUS_RUNNING) Confirm(*followed_->progress_feed, joined_);
  TakeReading();
  if (followed_->progress_feed->failing_past_grace()) return JudgeWithoutProgress();
  if (!followed_->reading) return std::nullopt;
  KeepEyeOnWriter();
  return JudgeJob();
}

absl::Status SyncJudge::ChooseJob() {
  if (followed_ && followed_->job->gone()) {
    followed_.reset();
    lost_job_ = poller_->NextTick();
  }
  if (followed_ && !followed_->progress_feed->ended().ok())
    return followed_->progress_feed->ended();
  if (!deployment_->ended().ok() || request_.has_sync_job()) return deployment_->ended();
  if (!followed_ && !Confirm(*deployment_, std::max(joined_, lost_job_))) return absl::OkStatus();
  const v1::Job* writer = deployment_->deployment().job();
  if (writer != nullptr && (!followed_ || followed_->job->id() != writer->id()))
    Follow(writer->id());
  return absl::OkStatus();
}

void SyncJudge::Follow(int64_t id) {
  const std::shared_ptr<JobFeed> job = Poller::HoldJob(poller_, id);
  const std::shared_ptr<ProgressFeed> progress = HoldProgress(job);
  job->ExpectToExist();
  followed_ = Followed{job, progress, job->OnChange(wake_), progress->OnChange(wake_),
                       progress->OnRepeat(wake_)};
  ++jobs_followed_;
}

void SyncJudge::TakeReading() {
  const std::shared_ptr<const Reading>& latest = followed_->progress_feed->reading();
  if (latest == followed_->reading) return;
  v1::JobProgress narrowed = goal_.Narrow(latest->progress, followed_->job->job());
  const bool first = !followed_->reading;
  if (first || !SameProgress(followed_->progress, narrowed)) ++progress_version_;
  if (first || AnyTableGrew(followed_->progress, narrowed)) {
    followed_->advanced_at = poller_->scheduler().Now();
    followed_->stalled = 0;
    if (request_.has_stall_timeout()) {
      stall_timer_ = poller_->scheduler().After(call::FromProto(request_.stall_timeout()), wake_);
    }
  }
  followed_->reading = latest;
  followed_->progress = std::move(narrowed);
}

// A running job that loses its tables shows it in its progress. For any other, only a lookup does.
void SyncJudge::KeepEyeOnWriter() {
  const Options& options = poller_->options();
  const bool running = job()->job().status() == v1::JOB_STATUS_RUNNING;
  const bool by_dataset = !request_.has_sync_job();
  if ((running && !goal_.HasEveryTable(progress())) || OwnJobMayTakeOver()) {
    deployment_->PollWithin(options.progress_interval);
  } else if (by_dataset && !running && Confirm(*deployment_, joined_)) {
    deployment_->PollWithin(options.heartbeat_interval);
  }
}

SyncJudge::Verdict SyncJudge::JudgeWithoutJob() {
  if (request_.has_sync_job()) {
    return Failure(reason::kJobDeleted,
                   absl::StrCat("job ", request_.sync_job().id(), " was deleted"));
  }
  if (!Confirm(*deployment_, std::max(joined_, lost_job_))) return std::nullopt;
  if (request_.wait_for_job()) {
    waited_ = true;
    deployment_->PollWithin(poller_->options().poll_interval);
    return std::nullopt;
  }
  if (lost_job_ == 0 && deployment_->deployment().revisions.empty()) {
    return Failure(reason::kNotDeployed, "no job fills it: deploy it, or set wait_for_job");
  }
  return Failure(
      reason::kJobDeleted,
      "its job was deleted, and Amp reports progress only through a job: deploy it again");
}

// Whatever breaks a job's files can break its progress too, and then the job has the cause.
SyncJudge::Verdict SyncJudge::JudgeWithoutProgress() {
  JobFeed& job = *followed_->job;
  if (FailedTooOften() && Confirm(job, joined_)) return TooManyFailures();
  if (request_.until_case() == v1::WatchSyncRequest::UNTIL_NOT_SET ||
      job.job().status() != v1::JOB_STATUS_FATAL || !(Confirm(job, joined_) && job.log_agrees())) {
    return std::nullopt;
  }
  return Failure(
      reason::kSettledShort,
      absl::StrCat("job ", job.id(), " is FATAL, and Amp cannot report its progress",
                   job.job().has_error() ? "; last error: " : "", job.job().error().summary()));
}

SyncJudge::Verdict SyncJudge::JudgeJob() {
  JobFeed& job = *followed_->job;
  ProgressFeed& readings = *followed_->progress_feed;
  if (request_.has_until_lag() && !reading()->reports_lag) {
    return call::ControllerError(absl::StatusCode::kUnimplemented, reason::kUnsupportedFeature,
                                 controller_, "this Amp reports no lag, which until_lag needs");
  }
  // A reading counts as fresh for one interval. After that, lag has grown with the clock.
  const absl::Duration age =
      std::max(absl::ZeroDuration(),
               poller_->scheduler().Now() - reading()->asked_at - poller_->options().poll_interval);
  const auto confirm_job = [&] {
    return (Confirm(job, joined_) && job.log_agrees()) && readings.follows_job();
  };
  if (goal_.HoldsOn(progress(), job.job(), age)) {
    // Another name's job may have completed these tables to an end of its own.
    const auto confirm_completion = [&] {
      return confirm_job() &&
             (request_.has_sync_job() || (Confirm(*deployment_, joined_) && !OwnJobMayTakeOver()));
    };
    const bool sure =
        Confirm(readings, joined_) && (!request_.has_until_completed() || confirm_completion());
    return sure ? Verdict(absl::OkStatus()) : std::nullopt;
  }
  Verdict obstacle = Obstacle();
  if (!obstacle.has_value()) return LostPatience();
  const bool knows_writer = request_.has_sync_job() && goal_.HasEveryTable(progress());
  const bool sure = confirm_job() && Confirm(readings, joined_) &&
                    (knows_writer || Confirm(*deployment_, std::max(joined_, job.changed_at())));
  return sure ? obstacle : std::nullopt;
}

SyncJudge::Verdict SyncJudge::Obstacle() const {
  const v1::Job& job = followed_->job->job();
  const auto& [own, writer, revisions] = deployment_->deployment();
  if (OwnJobMayTakeOver()) return std::nullopt;
  if (request_.has_sync_job() && writer && writer->id() != job.id() &&
      !goal_.HasEveryTable(progress()) && !MayClaimTables(job)) {
    return Failure(reason::kTakenOver, absl::StrCat("job ", writer->id(), " of ", writer->dataset(),
                                                    " has taken the tables from job ", job.id()));
  }
  if (request_.until_case() == v1::WatchSyncRequest::UNTIL_NOT_SET) return std::nullopt;

  const bool settled = amp::IsSettled(job.status());
  const bool cut_short = settled && job.status() != v1::JOB_STATUS_COMPLETED;
  // Until a job has claimed tables that were there before it, their data cannot be seen.
  const bool data_seen = settled || !progress().tables().empty() || revisions.empty();
  if (request_.has_until_block() && job.has_end_block() &&
      job.end_block() < request_.until_block() && data_seen && !cut_short) {
    return JobFailure(reason::kEndBlockTooLow, absl::StrCat("ends at block ", job.end_block(),
                                                            ", before ", request_.until_block()));
  }
  if (settled) return JobFailure(reason::kSettledShort, absl::StrCat("is ", job.status_text()));
  return std::nullopt;
}

SyncJudge::Verdict SyncJudge::LostPatience() {
  ProgressFeed& readings = *followed_->progress_feed;
  if (FailedTooOften() && Confirm(readings, joined_) && Confirm(*followed_->job, joined_)) {
    return TooManyFailures();
  }
  const absl::Duration timeout = call::FromProto(request_.stall_timeout());
  if (!request_.has_stall_timeout() ||
      poller_->scheduler().Now() < followed_->advanced_at + timeout) {
    return std::nullopt;
  }
  // Only a reading from after the timeout shows a stall. An outage shows none.
  if (followed_->stalled == 0) followed_->stalled = poller_->NextTick();
  if (!Confirm(readings, followed_->stalled)) return std::nullopt;
  return JobFailure(reason::kStalled,
                    absl::StrCat("has advanced no table for ", absl::FormatDuration(timeout)));
}

bool SyncJudge::FailedTooOften() const {
  if (request_.max_failures() == 0) return false;
  const size_t failures = job()->log().FailuresInRun();
  // The log cannot tell a retry from a redeploy that mended the job, so old failures alone do not
  // end a watch of one that is running again.
  return failures >= request_.max_failures() &&
         (failures != followed_->failures_before || amp::IsFailure(job()->job().status()));
}

absl::Status SyncJudge::TooManyFailures() const {
  return JobFailure(reason::kTooManyFailures,
                    absl::StrCat("has failed ", job()->log().FailuresInRun(), " times"));
}

bool SyncJudge::OwnJobMayTakeOver() const {
  const std::optional<v1::Job>& own = deployment_->deployment().own;
  return !request_.has_sync_job() && own && own->id() != job()->id() && MayClaimTables(*own);
}

bool SyncJudge::MayClaimTables(const v1::Job& job) const {
  return deployment_->deployment().MayBeClaimedBy(job, poller_->scheduler().WallTime());
}

absl::Status SyncJudge::Failure(absl::string_view reason, absl::string_view what) const {
  return call::ControllerError(absl::StatusCode::kFailedPrecondition, reason, controller_,
                               absl::StrCat(dataset_, ": ", what));
}

absl::Status SyncJudge::JobFailure(absl::string_view reason, absl::string_view what) const {
  const v1::Job& job = followed_->job->job();
  const v1::JobError* error = reason == reason::kTooManyFailures || job.has_error()
                                  ? followed_->job->log().ErrorAt(followed_->job->stamp())
                                  : nullptr;
  return Failure(
      reason, absl::StrCat("job ", job.id(), " ", what, ", and ", goal_.Shortfall(progress(), job),
                           error != nullptr ? "; last error: " + error->summary() : ""));
}

}  // namespace ampgw::watch
