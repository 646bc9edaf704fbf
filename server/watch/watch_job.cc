#include "server/watch/watch_job.h"

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/watch/job_pieces.h"
#include "server/watch/poller.h"
#include "server/watch/progress_feed.h"
#include "server/watch/resume_token.h"
#include "server/watch/stream.h"
#include "server/watch/worker_feed.h"

namespace ampgw::watch {
namespace {

absl::Status TokenMismatch(absl::string_view controller, absl::string_view why) {
  return call::ControllerError(absl::StatusCode::kOutOfRange, reason::kResumeTokenMismatch,
                               controller, absl::StrCat("resume_token ", why));
}

absl::StatusOr<ResumePoint> StartOf(const std::string& controller,
                                    const v1::WatchJobRequest& request) {
  const int64_t id = request.job().id();
  if (request.resume_token().empty()) {
    return ResumePoint{
        .controller = controller, .job_id = id, .skip_history = request.skip_history()};
  }
  absl::StatusOr<ResumePoint> point = OpenResumeToken(request.resume_token());
  if (!point.ok() || (point->controller == controller && point->job_id == id)) return point;
  return TokenMismatch(controller, absl::StrCat("is from job ", point->job_id, " of controller ",
                                                call::Quoted(point->controller), ", not job ", id));
}

class JobStream : public Stream {
 public:
  JobStream(Hub& hub, const amp::Upstream& upstream, const v1::WatchJobRequest& request,
            ResumePoint start)
      : Stream(upstream.scheduler(), hub.options(), upstream.call),
        request_(request),
        start_(std::move(start)),
        poller_(hub.HoldPoller(upstream)),
        worker_(poller_, Waker()) {
    Join();
  }

 private:
  void Join() {
    job_ = Poller::HoldJob(poller_, start_.job_id);
    joined_ = job_->NextTick();
    joined_old_feed_ = job_->known();
    if (start_.job_created_at.has_value()) job_->ExpectToExist();
    on_job_change_ = job_->OnChange(Waker());
    if (request_.omit_progress()) return;
    progress_ = HoldProgress(job_);
    on_progress_change_ = progress_->OnChange(Waker());
  }

  // The deepest feed shows the end and the outage of those above it.
  const Feed& feed() const { return progress_ ? static_cast<const Feed&>(*progress_) : *job_; }

  absl::StatusOr<Step> Next(bool heartbeat) override {
    if (!place_.has_value()) {
      // The job that the feed had lost may not be the one that this caller means.
      if (joined_old_feed_ && absl::IsOutOfRange(job_->ended())) Join();
      // The job may have been made after Amp was asked for it, and before this call.
      if (job_->WasNotFoundBefore(joined_)) Join();
      if (!feed().ended().ok()) return feed().ended();
      if (absl::Status shown = job_->CheckLogNotHidden(joined_); !shown.ok()) return shown;
      if (const absl::Status placed = FindPlace(); !placed.ok()) return placed;
      if (!place_.has_value()) return StepWithoutPlace(heartbeat);
      first_response_by_ = Now() + options().poll_interval / 2;
    }
    const bool behind = *place_ < job_->log().events().size() || job_version_ != job_->version();
    // What was read before a deletion is still delivered.
    if (!feed().ended().ok() && !(behind && job_->gone())) return feed().ended();
    if (absl::Status shown = job_->CheckLogNotHidden(joined_); !shown.ok() && !behind) return shown;
    const DeadWorker dead_worker = worker_.Check(&job_->job());
    // The first response waits a moment, so as to have progress and the worker too.
    const bool lacks_progress = progress_ && !progress_->follows_job() && !feed().outage();
    if (job_version_ == 0 && (lacks_progress || worker_.pending()) && !heartbeat && !job_->gone() &&
        !Reached(first_response_by_)) {
      return Step();
    }
    const bool worker_changed = std::exchange(dead_worker_, dead_worker) != dead_worker;
    return Respond(heartbeat || behind || worker_changed);
  }

  // Sets place_, unless that needs another reading.
  absl::Status FindPlace() {
    if (!job_->known()) return absl::OkStatus();
    // The shared state will do if the stream cannot end on it, and need not know where "now" is.
    // After an outage it may be of another job, of a database that has been rebuilt.
    const bool needs_fresh_state =
        start_.skip_history || amp::IsSettled(job_->job().status()) || job_->outage();
    const Tick since = needs_fresh_state ? joined_ : 0;
    job_->Refresh(since);
    if (!job_->IsFresh(since)) return absl::OkStatus();
    if (start_.job_created_at.has_value()) return FindPlaceOfToken();
    if (!start_.skip_history) {
      place_ = 0;
    } else if (job_->log_complete()) {
      place_ = job_->log().events().size();
    }
    return absl::OkStatus();
  }

  absl::Status FindPlaceOfToken() {
    const std::vector<v1::JobEvent>& events = job_->log().events();
    const std::optional<ResumePoint::Event>& last = start_.last_event;
    const size_t place = last.has_value() ? job_->log().PlaceAfterId(last->id) : 0;
    const bool same_job = SameMicrosecond(*start_.job_created_at, job_->job().created_at());
    const bool found = place > 0 && events[place - 1].id() == last->id;
    const bool fits =
        same_job && (!last.has_value() ||
                     (found && SameMicrosecond(last->created_at, events[place - 1].created_at())));
    if (fits && !(start_.before_run && place == events.size())) {
      place_ = place;
      return absl::OkStatus();
    }
    job_->Refresh(joined_);
    if (!job_->IsFresh(joined_)) return absl::OkStatus();
    if (fits || (same_job && !found && place == events.size())) return WaitForLog();
    return TokenMismatch(start_.controller,
                         absl::StrCat("is from another job with the id ", start_.job_id,
                                      ": the controller's database was rebuilt or restored"));
  }

  // Only a reading from after the grace shows that the token stays ahead.
  absl::Status WaitForLog() {
    if (job_->log_refused()) return absl::OkStatus();
    grace_ends_at_ = std::min(grace_ends_at_, Now() + options().resume_grace);
    if (!Reached(grace_ends_at_)) return absl::OkStatus();
    if (grace_ended_ == 0) grace_ended_ = job_->NextTick();
    job_->Refresh(grace_ended_);
    if (!job_->IsFresh(grace_ended_)) return absl::OkStatus();
    return call::ControllerError(
        absl::StatusCode::kOutOfRange, reason::kResumeTokenAhead, start_.controller,
        absl::StrCat("resume_token is after event ", start_.last_event->id, ", and job ",
                     start_.job_id, "'s log has still not come that far after ",
                     absl::FormatDuration(options().resume_grace)));
  }

  Step StepWithoutPlace(bool heartbeat) {
    // Waiting for a log takes the whole grace.
    const bool waits_for_log =
        job_->known() && job_->IsFresh(joined_) && job_->fit() == Fit::kLogBehind;
    const DeadWorker dead_worker = waits_for_log ? worker_.Check(&job_->job()) : dead_worker_;
    const bool worker_changed = std::exchange(dead_worker_, dead_worker) != dead_worker;
    // An outage lasts until the reader has something to show for its end.
    const Outage outage = !feed().outage() && job_->log_refused() ? outage_ : feed().outage();
    if (!heartbeat && !worker_changed && outage_ == outage) return {};
    v1::WatchJobResponse response;
    if (dead_worker_) *response.mutable_dead_worker() = *dead_worker_;
    response.set_resume_token(SealResumeToken(start_));
    outage_ = outage;
    if (outage_) *response.mutable_outage() = *outage_;
    return {call::Wire{call::Serialize(response)}};
  }

  // Whether the stream would end, if the job's state were fresh.
  bool LooksSettled() const {
    return !request_.follow() && amp::IsSettled(job_->job().status()) && feed().ended().ok() &&
           (!progress_ || progress_->has_last_word());
  }

  Step Respond(bool wanted) {
    const size_t batch_end = BatchEnd(job_->log(), *place_);
    const bool may_end = batch_end == job_->log().events().size() && LooksSettled();
    if (may_end) job_->Refresh(joined_);
    const bool last = may_end && job_->IsFresh(joined_) && job_->log_agrees();
    const std::shared_ptr<const Reading> reading = progress_ ? progress_->reading() : nullptr;
    const bool moved = reading && (!reading_ || reading_->version != reading->version);
    if (!wanted && !last && !moved && outage_ == feed().outage()) return {};

    JobPieces& pieces = PiecesOf(*job_);
    call::Wire wire = {pieces.Events(job_->job(), job_->log(), *place_, batch_end)};
    place_ = batch_end;
    if (std::exchange(job_version_, job_->version()) != job_->version() || last) {
      wire.push_back(pieces.Job(job_->job(), job_version_));
    }
    if (reading && (std::exchange(reading_, reading) != reading || last)) {
      wire.push_back(pieces.Progress(reading));
    }
    outage_ = feed().outage();
    if ((outage_ || dead_worker_) && !last) {
      v1::WatchJobResponse piece;
      if (outage_) *piece.mutable_outage() = *outage_;
      if (dead_worker_) *piece.mutable_dead_worker() = *dead_worker_;
      wire.push_back(call::Serialize(piece));
    }
    return {std::move(wire), last};
  }

  const v1::WatchJobRequest& request_;
  const ResumePoint start_;
  const std::shared_ptr<Poller> poller_;
  JobWorker worker_;
  std::shared_ptr<JobFeed> job_;
  std::shared_ptr<ProgressFeed> progress_;
  async::Subscription on_job_change_;
  async::Subscription on_progress_change_;
  Tick joined_ = 0;
  bool joined_old_feed_ = false;
  absl::Time grace_ends_at_ = absl::InfiniteFuture();
  Tick grace_ended_ = 0;
  absl::Time first_response_by_;

  // What the reader has had. The place is an index into the log, unset until it has been found.
  std::optional<size_t> place_;
  uint64_t job_version_ = 0;
  std::shared_ptr<const Reading> reading_;
  Outage outage_;
  DeadWorker dead_worker_;
};

}  // namespace

Task<void> WatchJob(Hub& hub, amp::Upstream upstream, const v1::WatchJobRequest& request,
                    call::Send send) {
  JobStream stream(hub, upstream, request, co_await Try(StartOf(upstream.name(), request)));
  co_return co_await stream.Run(send);
}

}  // namespace ampgw::watch
