#include "server/watch/watch_jobs.h"

#include <algorithm>
#include <map>

#include "google/protobuf/util/time_util.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/watch/controller_cursor.h"
#include "server/watch/stream.h"

namespace ampgw::watch {
namespace {

absl::StatusOr<JobFilter> FilterOf(const v1::WatchJobsRequest& request) {
  JobFilter filter{request.namespace_(), "", request.kind(), request.include_settled(),
                   request.include_progress()};
  if (!filter.ns.empty()) {
    if (absl::Status checked = amp::CheckNamespace(filter.ns); !checked.ok()) return checked;
  }
  if (request.dataset().empty()) return filter;
  const auto dataset = amp::ParseDataset(request.dataset(), amp::RevisionRule::kNone);
  if (!dataset.ok()) return dataset.status();
  if (!filter.ns.empty() && filter.ns != dataset->ns) {
    return call::InvalidRequest("dataset is not in namespace, so no job could match");
  }
  filter.dataset = dataset->Dataset();
  return filter;
}

// Where a controller that is not in the token starts.
absl::StatusOr<JobsPlace> FirstPlaceOf(const v1::WatchJobsRequest& request) {
  if (!request.has_since()) return JobsPlace();
  const google::protobuf::Timestamp& since = request.since();
  if (since.seconds() < 0 || since.nanos() < 0 || since.nanos() > 999'999'999 ||
      since.seconds() > google::protobuf::util::TimeUtil::kTimestampMaxSeconds) {
    return call::InvalidRequest("since must be a time from 1970 to 9999");
  }
  const Micros before = absl::ToUnixMicros(call::FromProto(since) - absl::Nanoseconds(1));
  return JobsPlace{std::make_shared<const Checkpoint>(Checkpoint{before})};
}

class JobsStream : public Stream {
 public:
  JobsStream(Hub& hub, fleet::Fleet& fleet, const Call& call, const v1::WatchJobsRequest& request,
             JobFilter filter, JobsPlaces resumed, JobsPlace first_place)
      : Stream(fleet.scheduler(), hub.options(), call),
        hub_(hub),
        fleet_(fleet),
        call_(call),
        request_(request),
        filter_(std::move(filter)),
        resumed_(std::move(resumed)),
        first_place_(std::move(first_place)),
        on_fleet_change_(fleet.OnChange([this, wake = Waker()] {
          fleet_changed_ = true;
          wake();
        })) {}

 private:
  absl::StatusOr<Step> Next(bool heartbeat) override {
    if (std::exchange(fleet_changed_, false)) {
      if (const absl::Status updated = UpdateCursors(); !updated.ok()) return updated;
    }
    Batch batch;
    // Starting after the controller that filled the last batch, so that a busy one starves no
    // other.
    auto at = cursors_.upper_bound(filled_by_);
    for (size_t left = cursors_.size(); left > 0; --left, ++at) {
      if (at == cursors_.end()) at = cursors_.begin();
      const bool had_room = !batch.full();
      if (const absl::Status read = at->second.Read(batch); !read.ok()) return read;
      has_new_states_ |= at->second.has_new_state();
      if (had_room && batch.full()) filled_by_ = at->first;
    }
    if (!std::exchange(has_new_states_, false) && batch.wire.empty() && !heartbeat) return Step();
    batch.Add(TakeStatesAndToken());
    return Step{std::move(batch.wire)};
  }

  // A watch of the whole fleet gains and loses controllers with it. Any other retired controller
  // keeps its place, and so ends the stream: its reader resumes, and is reset if need be.
  absl::Status UpdateCursors() {
    const bool first = !std::exchange(started_, true);
    const auto watched = fleet_.Listed(call_, request_.controllers());
    if (!watched.ok()) return first ? watched.status() : absl::OkStatus();
    const size_t dropped = std::erase_if(cursors_, [&watched](const auto& place) {
      const auto same = [&place](const amp::Upstream& other) {
        return other.name() == place.first;
      };
      return std::none_of(watched->begin(), watched->end(), same);
    });
    const size_t kept = cursors_.size();
    for (const amp::Upstream& upstream : *watched) {
      if (cursors_.contains(upstream.name())) continue;
      const auto resumed = resumed_.extract(upstream.name());
      cursors_.try_emplace(upstream.name(),
                           Poller::HoldTracker(hub_.HoldPoller(upstream, Hub::Scope::kEveryJob)),
                           filter_, resumed ? resumed.mapped() : first_place_, Waker());
    }
    // The first response is the first news, not an empty one.
    has_new_states_ = !first && (dropped > 0 || cursors_.size() > kept);
    return absl::OkStatus();
  }

  call::Bytes TakeStatesAndToken() {
    v1::WatchJobsResponse piece;
    JobsPlaces places;
    for (auto& [name, cursor] : cursors_) {
      (*piece.add_controllers() = cursor.TakeState()).set_controller(name);
      places.emplace(name, cursor.place());
    }
    piece.set_resume_token(SealJobsToken(places));
    return call::Serialize(piece);
  }

  Hub& hub_;
  fleet::Fleet& fleet_;
  const Call& call_;
  const v1::WatchJobsRequest& request_;
  const JobFilter filter_;
  // The places in the token that no cursor has taken.
  JobsPlaces resumed_;
  const JobsPlace first_place_;
  const async::Subscription on_fleet_change_;
  bool fleet_changed_ = true;
  std::map<std::string, ControllerCursor> cursors_;
  std::string filled_by_;
  bool started_ = false;
  bool has_new_states_ = false;
};

}  // namespace

Task<void> WatchJobs(Hub& hub, fleet::Fleet& fleet, Call call, const v1::WatchJobsRequest& request,
                     call::Send send) {
  JobFilter filter = co_await Try(FilterOf(request));
  if (!call.caller().ReadsAll()) filter.caller = call.origin->caller;
  JobsPlace first_place = co_await Try(FirstPlaceOf(request));
  JobsPlaces resumed;
  if (!request.resume_token().empty())
    resumed = co_await Try(OpenJobsToken(request.resume_token()));
  JobsStream stream(hub, fleet, call, request, std::move(filter), std::move(resumed),
                    std::move(first_place));
  co_return co_await stream.Run(send);
}

}  // namespace ampgw::watch
