#include "server/watch/watch_sync.h"

#include "absl/strings/str_cat.h"
#include "amp/gateway/v1/fleet_service.pb.h"
#include "server/amp/datasets.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/watch/job_pieces.h"
#include "server/watch/resume_token.h"
#include "server/watch/stream.h"
#include "server/watch/sync_lookup.h"
#include "server/watch/sync_position.h"
#include "server/watch/sync_tracker.h"
#include "server/watch/worker_feed.h"

namespace ampgw::watch {
namespace {

// It finds its target; then, if it resumes, sends what the reader missed of the token's job; and
// then follows the tracker.
class SyncStream : public Stream {
 public:
  SyncStream(Hub& hub, async::Scheduler& scheduler, const Call& call,
             const v1::WatchSyncRequest& request, SyncPosition start,
             std::shared_ptr<SyncLookup> lookup, ExplainStall explain)
      : Stream(scheduler, hub.options(), call),
        hub_(hub),
        call_(call),
        request_(request),
        explain_(std::move(explain)),

        lookup_(std::move(lookup)),
        on_lookup_change_(lookup_->OnChange(Waker())),
        round_(lookup_->Ask(call.deadline)),
        position_(std::move(start)),
        late_(!request.resume_token().empty()) {}

 private:
  // Both are for a stream that has found its target. The dataset lists only the watched tables.
  amp::Upstream upstream() const { return {target_.controller, call_}; }
  v1::Dataset watched() const {
    v1::Dataset dataset = *target_.dataset;
    if (!request_.tables().empty()) *dataset.mutable_tables() = request_.tables();
    return dataset;
  }

  // The job that a token's stream followed last.
  struct Resumed {
    std::shared_ptr<JobFeed> job;
    async::Subscription on_change;
    Tick since = 0;
    absl::Time grace_ends_at = absl::InfiniteFuture();
    bool grace_over = false;
  };

  // The diagnosis of a stall, which may outlast the stream.
  struct Explanation {
    std::function<void()> wake;
    std::optional<absl::Status> end = {};
  };

  absl::StatusOr<Step> Next(bool heartbeat) override {
    if (!explanation_) {
      absl::StatusOr<Step> step = Watch(heartbeat);
      if (!call::HasReason(step.status(), reason::kStalled)) return step;
      Explain(step.status());
    }
    if (explanation_->end.has_value()) return *explanation_->end;
    return Wait(outage_, heartbeat);
  }

  void Explain(const absl::Status& stalled) {
    explanation_ = std::make_shared<Explanation>(Explanation{Waker()});
    // The advice for TAKEN_OVER names the writer, which may have changed since the stall.
    const JobFeed* job = tracker_->job();
    const bool hidden = job == nullptr;
    const bool may_name_writer =
        call_.caller().ReadsAll() ||
        (!hidden && job->job().dataset() != amp::PinnedRef(*target_.dataset).Dataset());
    async::Spawn(explain_(upstream(), watched(), stalled),
                 [=, weak = std::weak_ptr(explanation_)](const absl::Status& end) {
                   const std::shared_ptr<Explanation> explanation = weak.lock();
                   if (!explanation) return;
                   const call::ErrorInfo info = call::InfoOf(end);
                   const bool taken_over =
                       info.verdict == v1::SyncVerdict_Name(v1::SYNC_VERDICT_TAKEN_OVER);
                   explanation->end = hidden || (taken_over && !may_name_writer)
                                          ? call::Error(end.code(), info, stalled.message())
                                          : end;
                   explanation->wake();
                 });
  }

  absl::StatusOr<Step> Watch(bool heartbeat) {
    if (!tracker_) {
      if (!lookup_->ended().ok()) return lookup_->ended();
      const absl::StatusOr<SyncTarget>* target = lookup_->Answer(round_);
      if (target == nullptr) return Wait(lookup_->outage(), heartbeat);
      if (!target->ok()) return Refusal(target->status());
      if (const absl::Status started = Track(**target); !started.ok()) return started;
    }
    return resumed_ ? CatchUp(heartbeat) : Follow(heartbeat);
  }

  // The lookup's failures may name the job's dataset, which this reader may have no right to.
  bool MayQuoteLookup() const { return !request_.has_sync_job() || call_.caller().ReadsAll(); }

  absl::Status Refusal(const absl::Status& error) const {
    if (MayQuoteLookup() || !(absl::IsNotFound(error) || absl::IsInvalidArgument(error))) {
      return error;
    }
    return call::Error(error.code(), call::InfoOf(error),
                       "sync_job is not found, fills no tables, or is on another network");
  }

  absl::Status Track(const SyncTarget& target) {
    absl::Status allowed = CheckMayWatch(call_, target.dataset->namespace_());
    if (!allowed.ok()) return allowed;
    absl::StatusOr<SyncGoal> goal = SyncGoal::Of(request_, *target.dataset, target.skips_slots);
    if (!goal.ok()) return goal.status();
    target_ = target;
    on_lookup_change_ = nullptr;
    position_.controller = target.controller->name();
    position_.dataset = goal->dataset().ToString();
    poller_ = hub_.HoldPoller(upstream());
    if (position_.followed() != nullptr) Resume();
    tracker_.emplace(upstream(), poller_, *std::move(goal), position_, Waker());
    worker_.emplace(poller_, Waker());
    greet_by_ = Now() + options().poll_interval / 2;
    return absl::OkStatus();
  }

  void Resume() {
    const std::shared_ptr<JobFeed> job = Poller::HoldJob(poller_, position_.followed_id);
    job->ExpectToExist();
    resumed_ = Resumed{job, job->OnChange(Waker()), job->NextTick()};
  }

  // Another job may have the tables by now, so this does not wait for the tracker.
  absl::StatusOr<Step> CatchUp(bool heartbeat) {
    // The job that a shared feed lost to a rebuild may not be the token's.
    if (absl::IsOutOfRange(resumed_->job->ended())) Resume();
    JobFeed& job = *resumed_->job;
    if (!job.ended().ok()) return job.gone() ? StopCatchingUp(heartbeat) : job.ended();
    job.Refresh(resumed_->since);
    if (!job.IsFresh(resumed_->since)) return Wait(job.outage(), heartbeat);

    const SyncPosition::Job known = *position_.followed();
    if (!SameMicrosecond(known.created_at, job.job().created_at()) ||
        tracker_->FillsOtherTables(job.job())) {
      if (!request_.has_sync_job()) return StopCatchingUp(heartbeat);
      return TokenError(reason::kResumeTokenMismatch,
                        "is from another job with this id: the controller's database was rebuilt "
                        "or restored");
    }
    if (tracker_->Hides(job.job())) {
      position_.Forget(job.id());
      return StopCatchingUp(heartbeat);
    }
    const absl::Status allowed = CheckMayWatch(call_, job.job().dataset());
    if (!allowed.ok()) return allowed;
    if (!request_.has_sync_job()) tracker_->ResumeFrom(job.id());
    if (absl::Status shown = job.CheckLogNotHidden(resumed_->since); !shown.ok()) return shown;
    const std::vector<v1::JobEvent>& events = job.log().events();
    const int64_t newest = events.empty() ? 0 : events.back().id();
    if (newest < known.last_event_id.value_or(0)) return AwaitLog(heartbeat);
    if (newest == known.last_event_id.value_or(newest)) return StopCatchingUp(heartbeat);
    dead_worker_ = worker_->Check(&job.job());
    if (worker_->pending() && !heartbeat && !Reached(greet_by_)) return Step();
    v1::WatchSyncResponse response;
    AddEvents(job, response);
    *response.mutable_job() = job.job();
    return Respond(std::move(response), ToShow(job.outage()));
  }

  absl::StatusOr<Step> StopCatchingUp(bool heartbeat) {
    resumed_feed_ = std::exchange(resumed_, std::nullopt)->job;
    return Follow(heartbeat);
  }

  // A replica of Amp that lags behind the token would have the stream judge the past.
  absl::StatusOr<Step> AwaitLog(bool heartbeat) {
    Resumed& resumed = *resumed_;
    if (resumed.job->log_refused()) return Wait(resumed.job->outage(), heartbeat);
    if (resumed.grace_over) {
      return TokenError(
          reason::kResumeTokenAhead,
          absl::StrCat("is after an event that job ", resumed.job->id(),
                       "'s log still lacks after ", absl::FormatDuration(options().resume_grace)));
    }
    resumed.grace_ends_at = std::min(resumed.grace_ends_at, Now() + options().resume_grace);
    if (Reached(resumed.grace_ends_at)) {
      // Only a poll from after the grace shows that the token stays ahead.
      resumed.grace_over = true;
      resumed.since = resumed.job->NextTick();
      resumed.job->Refresh(resumed.since);
    }
    return Wait(resumed.job->outage(), heartbeat);
  }

  absl::Status TokenError(absl::string_view reason, absl::string_view why) const {
    return call::ControllerError(absl::StatusCode::kOutOfRange, reason, position_.controller,
                                 absl::StrCat("resume_token ", why));
  }

  absl::StatusOr<Step> Follow(bool heartbeat) {
    const std::optional<absl::Status> verdict = tracker_->Update();
    if (tracker_->jobs_followed() > 0) resumed_feed_ = nullptr;
    const JobFeed* job = tracker_->job();
    const Reading* reading = tracker_->reading();
    const DeadWorker dead_worker = worker_->Check(job != nullptr ? &job->job() : nullptr);
    if (std::exchange(jobs_followed_, tracker_->jobs_followed()) != tracker_->jobs_followed()) {
      job_version_ = 0;
    }
    const bool has_events = job != nullptr && PlaceIn(*job) < job->log().events().size();
    const Outage outage = ToShow(tracker_->outage());
    // The first response waits a moment, so as to have the job, its progress and its worker.
    const bool little_to_say =
        !verdict && (reading == nullptr || worker_->pending()) && !tracker_->outage();
    if (!greeted_ && little_to_say && !heartbeat && !Reached(greet_by_)) return Step();

    const bool moved = reading != nullptr && progress_version_ != tracker_->progress_version();
    const bool job_changed = job != nullptr && job_version_ != job->version();
    const bool news =
        has_events || moved || job_changed || outage_ != outage || dead_worker_ != dead_worker;
    // A reader gets what led to a failure before the failure.
    if (verdict && !verdict->ok() && !(news && absl::IsFailedPrecondition(*verdict)))
      return *verdict;
    if (!news && !heartbeat && !verdict && greeted_ && sent_ == position_) return Step();
    greeted_ = true;

    v1::WatchSyncResponse response;
    const bool all_sent = job == nullptr || AddEvents(*job, response);
    response.set_reached(all_sent && verdict && verdict->ok());
    if (job != nullptr) {
      if (job_changed || response.reached()) *response.mutable_job() = job->job();
      job_version_ = job->version();
    }
    if (reading != nullptr) {
      const bool newer = std::exchange(observed_at_, reading->asked_at) != reading->asked_at;
      if (moved || newer || response.reached()) *response.mutable_progress() = tracker_->progress();
      progress_version_ = tracker_->progress_version();
    }
    dead_worker_ = dead_worker;
    return Respond(std::move(response), outage);
  }

  // The index of the first event that the reader has not had.
  size_t PlaceIn(const JobFeed& job) {
    const JobLog& log = job.log();
    std::optional<int64_t>& last = position_.Note(job.job(), 0).last_event_id;
    if (!last.has_value()) {
      // A job that was read at once needs no comparison of Amp's clock with ours.
      const absl::Duration age = upstream().scheduler().WallTime() - position_.began_at;
      const size_t place = late_ || tracker_->waited()
                               ? log.PlaceAfter(target_.controller->AmpTime() - age)
                               : log.events().size();
      last = place == 0 ? 0 : log.events()[place - 1].id();
    }
    return log.PlaceAfterId(*last);
  }

  // Adds a batch of the events that the reader has not had. Gives whether it was the last.
  bool AddEvents(const JobFeed& job, v1::WatchSyncResponse& response) {
    const std::vector<v1::JobEvent>& events = job.log().events();
    const size_t first = PlaceIn(job);
    const size_t end = BatchEnd(job.log(), first);
    for (size_t place = first; place < end; ++place) *response.add_events() = events[place];
    if (end > first) position_.Note(job.job(), 0).last_event_id = events[end - 1].id();
    return end == events.size();
  }

  // An outage lasts until the reader has something to show for its end.
  Outage ToShow(const Outage& current) const {
    return current || (tracker_ && !tracker_->pending()) ? current : outage_;
  }

  Step Wait(const Outage& current, bool heartbeat) {
    const Outage outage = ToShow(current);
    return outage_ == outage && !heartbeat ? Step() : Respond({}, outage);
  }

  Step Respond(v1::WatchSyncResponse response, const Outage& outage) {
    late_ = true;
    outage_ = outage;
    sent_ = position_;
    response.set_controller(tracker_ ? position_.controller : lookup_->controller_name());
    response.set_dataset(position_.dataset);
    response.set_resume_token(SealSyncToken(position_));
    if (dead_worker_) *response.mutable_dead_worker() = *dead_worker_;
    if (outage && !response.reached()) *response.mutable_outage() = *outage;
    if (outage && !tracker_ && !MayQuoteLookup()) {
      response.mutable_outage()->set_message("sync_job or its dataset cannot be read from Amp");
    }
    return {call::Wire{call::Serialize(response)}, response.reached()};
  }

  Hub& hub_;
  const Call call_;
  const v1::WatchSyncRequest& request_;
  const ExplainStall explain_;

  // Held to the end, so that it goes on spacing the rounds of streams that come later.
  const std::shared_ptr<SyncLookup> lookup_;
  async::Subscription on_lookup_change_;
  const uint64_t round_;
  SyncPosition position_;
  // A response has been sent, perhaps on an earlier connection.
  bool late_;

  // These are set once the target is known.
  SyncTarget target_;
  std::shared_ptr<Poller> poller_;
  std::optional<Resumed> resumed_;
  // Held until the tracker has a job. A new feed of the same job could begin with an older state
  // than was sent.
  std::shared_ptr<JobFeed> resumed_feed_;
  std::shared_ptr<Explanation> explanation_;
  std::optional<SyncTracker> tracker_;
  std::optional<JobWorker> worker_;
  absl::Time greet_by_;

  // What the reader has had.
  bool greeted_ = false;
  SyncPosition sent_;
  uint64_t jobs_followed_ = 0;
  uint64_t job_version_ = 0;
  uint64_t progress_version_ = 0;
  absl::Time observed_at_;
  Outage outage_;
  DeadWorker dead_worker_;
};

// What the lookup is asked. A token that has a hash stays with it, whatever has become of the tag.
v1::WatchSyncRequest QueryOf(const v1::WatchSyncRequest& request, const SyncPosition& start) {
  if (start.dataset.empty()) return request;
  v1::WatchSyncRequest query;
  query.set_controller(start.controller);
  query.set_dataset(start.dataset);
  query.set_network(request.network());
  return query;
}

}  // namespace

Task<void> WatchSync(Hub& hub, const fleet::Fleet& fleet, Call call,
                     const v1::WatchSyncRequest& request, call::Send send, ExplainStall explain) {
  co_await Try(CheckSyncRequest(request));
  if (request.has_dataset()) {
    const amp::DatasetRef named =
        co_await Try(amp::ParseDataset(request.dataset(), amp::RevisionRule::kLatestByDefault));
    co_await Try(CheckMayWatch(call, named.ns));
  }
  SyncPosition start = co_await Try(StartOfSync(request, fleet.scheduler().WallTime()));
  // Anyone can write a token.
  if (!start.dataset.empty()) co_await Try(CheckMayWatch(call, start.dataset));
  // A token's hash is not checked against its dataset, which may be deleted, unless the reader's
  // rights depend on that.
  const bool any_hash = !start.dataset.empty() && call.caller().ReadsAll();
  auto lookup = co_await Try(SyncLookup::Hold(hub, fleet, call, QueryOf(request, start), any_hash));
  SyncStream stream(hub, fleet.scheduler(), call, request, std::move(start), std::move(lookup),
                    std::move(explain));
  co_return co_await stream.Run(send);
}

}  // namespace ampgw::watch
