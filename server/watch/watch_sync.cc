#include "server/watch/watch_sync.h"

#include "server/amp/datasets.h"
#include "server/call/proto_time.h"
#include "server/watch/job_pieces.h"
#include "server/watch/stream.h"
#include "server/watch/sync_target.h"
#include "server/watch/sync_tracker.h"

namespace ampgw::watch {
namespace {

class SyncStream : public Stream {
 public:
  SyncStream(Hub& hub, const amp::Upstream& upstream, SyncGoal goal, const v1::Dataset& dataset)
      : Stream(upstream.scheduler(), hub.options(), upstream.call),
        tracker_(hub.HoldPoller(upstream), std::move(goal), Waker()),
        began_at_(upstream.scheduler().WallTime()),
        greet_by_(Now() + options().poll_interval / 2) {
    v1::WatchSyncResponse heading;
    heading.set_controller(upstream.name());
    heading.set_dataset(amp::PinnedRef(dataset).ToString());
    heading_ = call::Serialize(heading);
  }

 private:
  absl::StatusOr<Step> Next(bool heartbeat) override {
    const std::optional<absl::Status> verdict = tracker_.Update();
    const JobFeed* job = tracker_.job();
    if (job != nullptr) NoteJob(*job);
    // The first response waits a moment, so as to have the job and its progress.
    const bool little_to_say = !verdict && tracker_.reading() == nullptr && !tracker_.outage();
    if (!greeted_ && little_to_say && !Reached(greet_by_)) return Step();

    const bool news =
        outage_ != tracker_.outage() ||
        (job != nullptr &&
         (job_version_ != job->version() || place_ < job->log().events().size())) ||
        (tracker_.reading() != nullptr && progress_version_ != tracker_.progress_version());
    // A reader gets what led to a failure before the failure.
    if (verdict && !verdict->ok() && !(news && absl::IsFailedPrecondition(*verdict)))
      return *verdict;
    if (!news && !heartbeat && !verdict && greeted_) return Step();
    greeted_ = true;
    return Respond(job, verdict && verdict->ok());
  }

  // Finds where "since the stream began" is in the log of a job that is new to it.
  void NoteJob(const JobFeed& job) {
    if (std::exchange(jobs_followed_, tracker_.jobs_followed()) == tracker_.jobs_followed()) return;
    // A job that was read at once needs no comparison of Amp's clock with ours.
    place_ =
        greeted_ || tracker_.waited() ? job.log().PlaceAfter(began_at_) : job.log().events().size();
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
    if (const Reading* reading = tracker_.reading()) {
      const bool moved =
          std::exchange(progress_version_, tracker_.progress_version()) != tracker_.progress_version();
      const bool newer = std::exchange(observed_at_, reading->asked_at) != reading->asked_at;
      if (moved || newer || response.reached()) *response.mutable_progress() = tracker_.progress();
    }
    outage_ = tracker_.outage();
    if (outage_ && !response.reached()) *response.mutable_outage() = *outage_;
    return {call::Wire{heading_, call::Serialize(response)}, response.reached()};
  }

  SyncTracker tracker_;
  const absl::Time began_at_;
  const absl::Time greet_by_;
  call::Bytes heading_;
  bool greeted_ = false;

  // What the reader has had.
  uint64_t jobs_followed_ = 0;
  size_t place_ = 0;
  uint64_t job_version_ = 0;
  uint64_t progress_version_ = 0;
  absl::Time observed_at_;
  Outage outage_;
};

// A watch that begins during an outage reports it and waits, like one that was already open.
Task<amp::Shared<v1::Dataset>> ResolveThroughOutage(const Options& options, amp::Upstream upstream,
                                                    const v1::WatchSyncRequest& request,
                                                    const call::Send& send) {
  async::Scheduler& scheduler = upstream.scheduler();
  const async::Cancellation resolving;
  const async::Subscription with_call = resolving.Follow(upstream.call.cancellation);
  const async::Subscription with_controller = resolving.Follow(upstream.controller->retired());
  for (absl::Time told_at = absl::InfinitePast();;) {
    auto dataset = co_await ResolveSyncTarget(upstream, request);
    const std::optional<v1::ControllerOutage> outage = upstream.controller->outage();
    if (!absl::IsUnavailable(dataset.status()) || !outage.has_value()) co_return dataset;
    co_await Try(resolving.status());
    if (scheduler.Now() >= told_at + options.heartbeat_interval) {
      v1::WatchSyncResponse response;
      response.set_controller(upstream.name());
      *response.mutable_outage() = *outage;
      co_await Try(send({call::Serialize(response)}));
      told_at = scheduler.Now();
    }
    co_await Try(async::Sleep(scheduler, resolving, options.poll_interval));
  }
}

}  // namespace

Task<void> WatchSync(Hub& hub, amp::Upstream upstream, const v1::WatchSyncRequest& request,
                     call::Send send) {
  const auto dataset = co_await Try(ResolveThroughOutage(hub.options(), upstream, request, send));
  SyncStream stream(hub, upstream, co_await Try(SyncGoal::Of(request, *dataset)),
                    *dataset);
  co_return co_await stream.Run(send);
}

}  // namespace ampgw::watch
