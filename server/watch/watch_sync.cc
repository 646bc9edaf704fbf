#include "server/watch/watch_sync.h"

#include "server/call/error.h"
#include "server/watch/job_pieces.h"
#include "server/watch/stream.h"
#include "server/watch/sync_lookup.h"
#include "server/watch/sync_tracker.h"

namespace ampgw::watch {
namespace {

class SyncStream : public Stream {
 public:
  SyncStream(Hub& hub, async::Scheduler& scheduler, const Call& call,
             const v1::WatchSyncRequest& request, std::shared_ptr<SyncLookup> lookup)
      : Stream(scheduler, hub.options(), call),
        hub_(hub),
        call_(call),
        request_(request),
        lookup_(std::move(lookup)),
        on_lookup_change_(lookup_->OnChange(Waker())),
        round_(lookup_->Ask(call.deadline)),
        began_at_(scheduler.WallTime()) {}

 private:
  absl::StatusOr<Step> Next(bool heartbeat) override {
    if (!tracker_) {
      if (!lookup_->ended().ok()) return lookup_->ended();
      const absl::StatusOr<SyncTarget>* target = lookup_->Answer(round_);
      if (target == nullptr) return AwaitTarget(heartbeat);
      if (!target->ok()) return Refusal(target->status());
      if (const absl::Status started = Track(**target); !started.ok()) return started;
    }
    const std::optional<absl::Status> verdict = tracker_->Update();
    const JobFeed* job = tracker_->job();
    if (job != nullptr) NoteJob(*job);
    // The first response waits a moment, so as to have the job and its progress.
    const bool little_to_say = !verdict && tracker_->reading() == nullptr && !tracker_->outage();
    if (!greeted_ && little_to_say && !Reached(greet_by_)) return Step();

    const bool news =
        outage_ != tracker_->outage() ||
        (job != nullptr &&
         (job_version_ != job->version() || place_ < job->log().events().size())) ||
        (tracker_->reading() != nullptr && progress_version_ != tracker_->progress_version());
    // A reader gets what led to a failure before the failure.
    if (verdict && !verdict->ok() && !(news && absl::IsFailedPrecondition(*verdict)))
      return *verdict;
    if (!news && !heartbeat && !verdict && greeted_) return Step();
    greeted_ = late_ = true;
    return Respond(job, verdict && verdict->ok());
  }

  Step AwaitTarget(bool heartbeat) {
    if (std::exchange(outage_, lookup_->outage()) == lookup_->outage() && !heartbeat) return {};
    late_ = true;
    v1::WatchSyncResponse response;
    response.set_controller(lookup_->controller_name());
    if (outage_) *response.mutable_outage() = *outage_;
    return {call::Wire{call::Serialize(response)}};
  }

  // The error may name the job's dataset, which this reader may have no right to.
  absl::Status Refusal(const absl::Status& error) const {
    const bool may_name = !request_.has_sync_job() || call_.caller().ReadsAll();
    if (may_name || !(absl::IsNotFound(error) || absl::IsInvalidArgument(error))) return error;
    return call::Error(error.code(), call::InfoOf(error),
                       "sync_job is not found, fills no tables, or is on another network");
  }

  absl::Status Track(const SyncTarget& target) {
    const amp::Upstream upstream{target.controller, call_};
    absl::Status allowed = CheckMayWatch(call_, target.dataset->namespace_());
    if (!allowed.ok()) return allowed;
    absl::StatusOr<SyncGoal> goal = SyncGoal::Of(request_, *target.dataset, target.skips_slots);
    if (!goal.ok()) return goal.status();
    v1::WatchSyncResponse heading;
    heading.set_controller(target.controller->name());
    heading.set_dataset(goal->dataset().ToString());
    heading_ = call::Serialize(heading);
    tracker_.emplace(upstream, hub_.HoldPoller(upstream), *std::move(goal), Waker());
    controller_ = target.controller;
    on_lookup_change_ = nullptr;
    greet_by_ = Now() + options().poll_interval / 2;
    return absl::OkStatus();
  }

  // Finds where "since the stream began" is in the log of a job that is new to it.
  void NoteJob(const JobFeed& job) {
    if (std::exchange(jobs_followed_, tracker_->jobs_followed()) == tracker_->jobs_followed())
      return;
    // A job that was read at once needs no comparison of Amp's clock with ours.
    place_ = late_ || tracker_->waited()
                 ? job.log().PlaceAfter(began_at_ + controller_->clock_offset())
                 : job.log().events().size();
    job_version_ = 0;
  }

  Step Respond(const JobFeed* job, bool reached) {
    v1::WatchSyncResponse response;
    if (job != nullptr) {
      const size_t batch_end = BatchEnd(job->log(), place_);
      while (place_ < batch_end) *response.add_events() = job->log().events()[place_++];
      response.set_reached(reached && place_ == job->log().events().size());
      if (std::exchange(job_version_, job->version()) != job->version() || response.reached()) {
        *response.mutable_job() = job->job();
      }
    }
    if (const Reading* reading = tracker_->reading()) {
      const bool moved = std::exchange(progress_version_, tracker_->progress_version()) !=
                         tracker_->progress_version();
      const bool newer = std::exchange(observed_at_, reading->asked_at) != reading->asked_at;
      if (moved || newer || response.reached()) *response.mutable_progress() = tracker_->progress();
    }
    outage_ = tracker_->outage();
    if (outage_ && !response.reached()) *response.mutable_outage() = *outage_;
    return {call::Wire{heading_, call::Serialize(response)}, response.reached()};
  }

  Hub& hub_;
  const Call call_;
  const v1::WatchSyncRequest& request_;
  // Held to the end, so that it goes on spacing the rounds of streams that come later.
  const std::shared_ptr<SyncLookup> lookup_;
  async::Subscription on_lookup_change_;
  const uint64_t round_;
  const absl::Time began_at_;

  // These are set once the target is known.
  std::shared_ptr<controller::Controller> controller_;
  std::optional<SyncTracker> tracker_;
  absl::Time greet_by_;
  call::Bytes heading_;
  bool greeted_ = false;
  // It has sent a response, perhaps before it knew the target.
  bool late_ = false;

  // What the reader has had.
  uint64_t jobs_followed_ = 0;
  size_t place_ = 0;
  uint64_t job_version_ = 0;
  uint64_t progress_version_ = 0;
  absl::Time observed_at_;
  Outage outage_;
};

}  // namespace

Task<void> WatchSync(Hub& hub, const fleet::Fleet& fleet, Call call,
                     const v1::WatchSyncRequest& request, call::Send send) {
  co_await Try(CheckSyncRequest(request));
  if (request.has_dataset()) {
    const amp::DatasetRef named =
        co_await Try(amp::ParseDataset(request.dataset(), amp::RevisionRule::kLatestByDefault));
    co_await Try(CheckMayWatch(call, named.ns));
  }
  SyncStream stream(hub, fleet.scheduler(), call, request,
                    co_await Try(SyncLookup::Hold(hub, fleet, call, request)));
  co_return co_await stream.Run(send);
}

}  // namespace ampgw::watch
