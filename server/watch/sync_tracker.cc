#include "server/watch/sync_tracker.h"

#include <algorithm>

#include "server/amp/jobs.h"
#include "server/auth/rights.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"

namespace ampgw::watch {
namespace {

// Keeps a sum of whatever ranges Amp gives within an integer.
constexpr double kMostBlocks = 1e19;
// Stands in for Amp's errors, which name the job that was asked for.
constexpr char kUnreadableJob[] = "the job that fills the tables cannot be read from Amp";

}  // namespace

absl::Status CheckMayWatch(const Call& call, absl::string_view dataset) {
  return auth::RequireRole(call.caller(), dataset, call::Role::kReader, "watching this sync");
}

SyncTracker::SyncTracker(amp::Upstream upstream, std::shared_ptr<Poller> poller, SyncGoal goal,
                         SyncPosition& position, std::function<void()> wake)
    : upstream_(std::move(upstream)),
      poller_(std::move(poller)),
      goal_(std::move(goal)),
      position_(position),
      wake_(std::move(wake)),
      deployment_(Poller::HoldDeployment(poller_, goal_.dataset())),
      on_deployment_change_(deployment_->OnChange(wake_)),
      joined_(poller_->NextTick()) {
  if (goal_.request().has_sync_job()) Follow(goal_.request().sync_job().id());
}

const Outage& SyncTracker::outage() {
  if (blind_) return blind_;
  const bool of_tables = tables_.feed && tables_.feed->outage();
  if (!of_tables && own_.feed && own_.feed->outage()) return own_.feed->outage();
  const Outage& outage = of_tables ? tables_.feed->outage() : deployment_->outage();
  // A lookup asks for the writer before it knows whose that is.
  const bool withhold = of_tables ? job_.hidden : !upstream_.call.caller().ReadsAll();
  if (!outage || !withhold) return outage;
  if (std::exchange(withheld_, outage) != outage) {
    const std::optional<v1::ControllerOutage> down = upstream_.controller->outage();
    auto shown = std::make_shared<v1::ControllerOutage>(*outage);
    shown->set_message(down ? down->message() : kUnreadableJob);
    shown_instead_ = std::move(shown);
  }
  return shown_instead_;
}

bool SyncTracker::Hides(const v1::Job& job) const {
  return !goal_.request().has_sync_job() && !upstream_.call.caller().MayRead(job.dataset());
}

absl::Status SyncTracker::ErrorAbout(const HeldJob& job, const absl::Status& error) const {
  // The refusal of a token ends all of its feeds, whichever job the request was for.
  const bool withhold = absl::IsUnauthenticated(error)
                            ? !upstream_.call.caller().ReadsAll()
                            : job.hidden && !error.ok() && !absl::IsUnavailable(error);
  if (!withhold) return error;
  const absl::Status vague = goal_.Failure(
      "", absl::IsUnauthenticated(error) ? "Amp refuses the forwarded token" : kUnreadableJob);
  return call::Error(error.code(), call::InfoOf(error), vague.message());
}

std::optional<absl::Status> SyncTracker::Update() {
  if (const absl::Status chosen = ChooseJob(); !chosen.ok()) return ErrorAbout(job_, chosen);
  if (const absl::Status shown = CheckLogNotHidden(job_); !shown.ok()) return shown;
  const absl::Status& denial = deployment_->deployment().blinded_by;
  if (job_.feed || denial.ok()) {
    blind_ = nullptr;
  } else if (!blind_) {
    blind_ = NewOutage(upstream_, denial.message());
  }
  SyncFacts facts{.deployment = deployment_->deployment(),
                  .now = upstream_.controller->AmpTime(),
                  .clock_offset = upstream_.controller->clock_offset(),
                  .job = FactsOf(job_),
                  .lost_job = lost_job_ != 0 || position_.followed_id != 0,
                  .grace_over = Now() >= grace_ends_at_};
  if (job_.feed) {
    if (facts.job.state == nullptr) return std::nullopt;
    const absl::Status allowed = CheckMayWatch(upstream_.call, facts.job.state->dataset());
    if (!allowed.ok() && !job_.hidden) return allowed;
    NoteFollowed();
    AddProgress(facts);
  }
  AddStops(facts);
  AddOwnJob(facts);
  if (own_.feed && !own_.feed->ended().ok()) return ErrorAbout(own_, own_.feed->ended());
  if (const absl::Status shown = CheckLogNotHidden(own_); !shown.ok()) return shown;
  facts.fresh = CheckFresh(0);

  const SyncVerdict verdict = JudgeSync(goal_, facts);
  if (verdict.end && call::HasReason(*verdict.end, reason::kTakenOver) &&
      !upstream_.call.caller().MayRead(facts.deployment.writer->dataset())) {
    return goal_.Failure(reason::kTakenOver, "a job of another namespace has taken the tables");
  }
  if (verdict.end.has_value()) return verdict.end;
  CheckFresh(verdict.needs);
  PlanWriterLookup(facts);
  grace_ends_at_ = verdict.over_limit
                       ? std::min(grace_ends_at_, Now() + poller_->options().resume_grace)
                       : absl::InfiniteFuture();
  const absl::Time next = std::min({facts.stalled ? absl::InfiniteFuture() : tables_.stalls_at,
                                    facts.grace_over ? absl::InfiniteFuture() : grace_ends_at_,
                                    stop_.ends_at(), own_stop_.ends_at()});
  if (next != absl::InfiniteFuture()) timer_ = poller_->scheduler().After(next - Now(), wake_);
  return std::nullopt;
}

absl::Status SyncTracker::ChooseJob() {
  // The job that a shared feed lost to a rebuild may not be the one that this caller means.
  if (job_.feed && !job_.failures_at_start && absl::IsOutOfRange(job_.feed->ended())) {
    Follow(job_.feed->id(), job_.hidden);
  }
  if (job_.feed &&
      (job_.feed->gone() || (job_.feed->IsFresh(joined_) && FillsOtherTables(job_.feed->job())))) {
    tables_ = {};
    job_ = {};
    lost_job_ = poller_->NextTick();
  }
  if (job_.feed && !tables_.feed->ended().ok()) return tables_.feed->ended();
  if (!deployment_->ended().ok() || goal_.request().has_sync_job()) return deployment_->ended();
  if (!job_.feed && (CheckFresh(kWriterAfterJobLoss) & kWriterAfterJobLoss) == 0) {
    return absl::OkStatus();
  }
  const v1::Job* writer = deployment_->deployment().job();
  if (writer != nullptr && FillsOtherTables(*writer)) writer = nullptr;
  // A lookup that was refused does not show that the job has lost the tables.
  if (job_.feed && deployment_->deployment().partly_denied && !deployment_->deployment().writer) {
    writer = nullptr;
  }
  if (writer != nullptr && (!job_.feed || job_.feed->id() != writer->id()))
    Follow(writer->id(), Hides(*writer));
  if (resumed_job_ != 0 && deployment_->deployment().partly_denied) Follow(resumed_job_);
  waited_ |= !job_.feed;
  return absl::OkStatus();
}

bool SyncTracker::FillsOtherTables(const v1::Job& job) const {
  return !job.manifest_hash().empty() && job.manifest_hash() != goal_.dataset().revision;
}

void SyncTracker::Follow(int64_t id, bool hidden) {
  resumed_job_ = 0;
  job_ = HoldJob(id);
  job_.hidden = hidden;
  const std::shared_ptr<ProgressFeed> feed = HoldProgress(job_.feed);
  tables_ = {feed, feed->OnChange(wake_), feed->OnRepeat(wake_)};
  ++jobs_followed_;
}

SyncTracker::HeldJob SyncTracker::HoldJob(int64_t id) {
  const std::shared_ptr<JobFeed> feed = Poller::HoldJob(poller_, id);
  feed->ExpectToExist();
  return {feed, feed->OnChange(wake_)};
}

absl::Status SyncTracker::CheckLogNotHidden(const HeldJob& job) {
  if (!job.feed || !job.feed->log_hidden()) return absl::OkStatus();
  // Another job may have the tables by now.
  deployment_->Refresh(joined_);
  return deployment_->IsFresh(joined_) ? ErrorAbout(job, job.feed->CheckLogNotHidden(joined_))
                                       : absl::OkStatus();
}

SyncFacts::Job SyncTracker::FactsOf(HeldJob& job) {
  if (!job.feed || !job.feed->ended().ok()) return {};
  const JobLog& log = job.feed->log();
  if (!job.failures_at_start) {
    job.feed->Refresh(joined_);
    if (!job.feed->IsFresh(joined_) || !job.feed->log_complete()) return {};
    if (FillsOtherTables(job.feed->job())) return {};
  }
  job.hidden = Hides(job.feed->job());
  if (job.hidden) position_.Forget(job.feed->id());
  if (!job.failures_at_start) job.failures_at_start = FailuresAtStart(job);
  return {&job.feed->job(), amp::FailuresInRun(log.events()), *job.failures_at_start,
          log.ErrorAt(job.feed->stamp()), job.hidden};
}

size_t SyncTracker::FailuresAtStart(const HeldJob& job) {
  const JobLog& log = job.feed->log();
  const size_t failures = amp::FailuresInRun(log.events());
  if (!job.hidden) return position_.Note(job.feed->job(), failures).failures_at_start;
  if (goal_.request().resume_token().empty()) return failures;
  // A token has no count for a hidden job, but it has the watch's start.
  const size_t before = log.PlaceAfter(position_.began_at + upstream_.controller->clock_offset());
  return amp::FailuresInRun(
      {log.events().begin(), log.events().begin() + static_cast<ptrdiff_t>(before)});
}

// A stall is counted anew for each job.
void SyncTracker::NoteFollowed() {
  const int64_t id = job_.feed->id();
  const int64_t shown_before = std::exchange(position_.followed_id, job_.hidden ? 0 : id);
  const int64_t hidden_before = std::exchange(hidden_id_, job_.hidden ? id : 0);
  if (shown_before != position_.followed_id || (hidden_before != 0 && hidden_before != id)) {
    position_.advance.reset();
  }
}

void SyncTracker::TakeReading(std::shared_ptr<const Reading> latest) {
  // A fraction of the job's own range would give its end away.
  v1::JobProgress narrowed =
      goal_.Narrow(latest->progress, job_.hidden ? v1::Job::default_instance() : job_.feed->job());
  if (job_.hidden) {
    narrowed.clear_job();
    narrowed.clear_job_status();
    narrowed.clear_job_status_text();
  }
  const bool first = !tables_.reading;
  if (first || !SameProgress(tables_.progress, narrowed)) ++progress_version_;
  const auto blocks = static_cast<uint64_t>(std::min(ExtentOf(narrowed), kMostBlocks));
  const bool a_table_grew = AnyTableGrew(tables_.progress, narrowed);
  tables_.reading = std::move(latest);
  tables_.progress = std::move(narrowed);
  if (tables_.feed->follows_job()) {
    tables_.end_watch.Note(job_.feed->job(), tables_.progress,
                           upstream_.controller->clock_offset());
  }

  // Tables that differ from a token's may have grown, whatever their size now.
  std::optional<SyncPosition::Advance>& last = position_.advance;
  const bool grew = !last || (first ? blocks != last->blocks : a_table_grew);
  const absl::Time now = upstream_.controller->AmpTime();
  last = {grew ? now : std::min(last->at, now), blocks};
  if (goal_.request().has_stall_timeout() && (first || grew)) {
    tables_.stalls_at = Now() + call::FromProto(goal_.request().stall_timeout()) - (now - last->at);
    tables_.stalled = 0;
  }
}

void SyncTracker::AddProgress(SyncFacts& facts) {
  // Nothing else would read the tables of a job that is not running, and a write may change them.
  if (facts.job.state->status() != v1::JOB_STATUS_RUNNING) tables_.feed->Refresh(joined_);
  if (tables_.feed->reading() != tables_.reading) TakeReading(tables_.feed->reading());
  facts.stalled = Now() >= tables_.stalls_at;
  if (facts.stalled && tables_.stalled == 0) tables_.stalled = poller_->NextTick();
  facts.progress_failing = tables_.feed->failing_past_grace();
  if (facts.progress_failing) facts.progress_refusal = ErrorAbout(job_, tables_.feed->refusal());
  if (reading() == nullptr || facts.progress_failing) return;
  facts.progress = &progress();
  facts.reports_lag = reading()->reports_lag;
  facts.reports_blocks = reading()->reports_blocks;
  if (tables_.feed->follows_job()) facts.end_signs = tables_.end_watch.signs();
  // A reading counts as new for one interval. After that, lag has grown with the clock.
  facts.progress_age = std::max(absl::ZeroDuration(),
                                Now() - reading()->asked_at - poller_->options().poll_interval);
}

void SyncTracker::AddStops(SyncFacts& facts) {
  const std::optional<v1::Job>& own = facts.deployment.own;
  const bool is_another = own && job_.feed && own->id() != job_.feed->id();
  stop_.Note(facts.job.state, *poller_);
  own_stop_.Note(is_another ? &*own : nullptr, *poller_);
  facts.may_restart = stop_.running();
  facts.own_may_restart = own_stop_.running();
}

void SyncTracker::AddOwnJob(SyncFacts& facts) {
  const v1::Job* own = job_.feed ? AwaitedOwnJob(goal_, facts) : nullptr;
  if (own_.feed && own_.feed->gone()) {
    // After a rebuild the id can be the dataset's job again, which only a new lookup shows.
    own_ = {};
    lost_own_job_ = poller_->NextTick();
  }
  if (own == nullptr) {
    own_ = {};
  } else if (lost_own_job_ != 0 && !deployment_->IsFresh(lost_own_job_)) {
    deployment_->Refresh(lost_own_job_);
  } else if (!own_.feed || own_.feed->id() != own->id()) {
    own_ = HoldJob(own->id());
    lost_own_job_ = 0;
  }
  facts.own = FactsOf(own_);
}

FreshSet SyncTracker::CheckFresh(FreshSet needs) {
  FreshSet fresh = 0;
  const auto check = [&](Fresh fact, Feed* feed, Tick since, bool also = true) {
    if (feed == nullptr) return;
    since = std::max({since, stop_.ran_out(), own_stop_.ran_out()});
    if ((needs & fact) != 0) feed->Refresh(since);
    if (also && feed->IsFresh(since)) fresh |= fact;
  };
  check(kWriterAfterJobLoss, deployment_.get(), std::max(joined_, lost_job_));
  if (!job_.feed) return fresh;
  check(kWriterAfterJobChange, deployment_.get(), std::max(joined_, job_.feed->changed_at()));
  check(kFreshJob, job_.feed.get(), joined_);
  check(kFreshJobAndLog, job_.feed.get(), joined_, job_.feed->log_agrees());
  check(kFreshOwnJob, own_.feed.get(), joined_);
  check(kFreshProgress, tables_.feed.get(), joined_);
  check(kProgressAfterJobChange, tables_.feed.get(), joined_, tables_.feed->follows_job());
  check(kProgressAfterStall, tables_.feed.get(), tables_.stalled);
  return fresh;
}

// A running job that loses its tables shows it in its progress. For any other, only a lookup does.
void SyncTracker::PlanWriterLookup(const SyncFacts& facts) {
  const Options& options = poller_->options();
  if (facts.job.state == nullptr) return deployment_->PollWithin(options.poll_interval);
  if (facts.progress == nullptr) {
    if (!tables_.feed->refusal().ok()) deployment_->PollWithin(options.progress_interval);
    return;
  }
  const bool running = facts.job.state->status() == v1::JOB_STATUS_RUNNING;
  if ((running && !goal_.HasEveryTable(progress())) || OwnJobMayTakeOver(goal_, facts)) {
    deployment_->PollWithin(options.progress_interval);
  } else if (!running && !goal_.request().has_sync_job()) {
    deployment_->Refresh(joined_);
    deployment_->PollWithin(options.heartbeat_interval);
  }
}

}  // namespace ampgw::watch
