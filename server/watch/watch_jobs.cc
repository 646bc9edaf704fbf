#include "server/watch/watch_jobs.h"

#include <map>

#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/watch/job_tracker.h"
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

// One reader's share of one controller.
struct ControllerCursor {
  ControllerCursor(std::shared_ptr<JobTracker> held, const JobFilter& wanted,
                   const std::function<void()>& wake)
      : tracker(std::move(held)),
        filter(wanted),
        joined(tracker->poller().NextTick()),
        on_change(tracker->OnChange([this, wake] {
          has_changes = true;
          wake();
        })) {
    tracker->AddFilter(filter);
  }
  ~ControllerCursor() { tracker->RemoveFilter(filter); }

  const std::shared_ptr<JobTracker> tracker;
  const JobFilter& filter;
  const Tick joined;
  const async::Subscription on_change;
  // The tracker has changed since the reader last looked.
  bool has_changes = true;
  absl::Time snapshot_by = absl::InfiniteFuture();
  std::optional<JobIndex::Cursor> cursor;
  // What the reader was last told.
  bool caught_up = false;
  Outage outage;
};

class JobsStream : public Stream {
 public:
  JobsStream(Hub& hub, fleet::Fleet& fleet, const Call& call, const v1::WatchJobsRequest& request,
             JobFilter filter)
      : Stream(fleet.scheduler(), hub.options(), call),
        hub_(hub),
        fleet_(fleet),
        call_(call),
        request_(request),
        filter_(std::move(filter)),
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
      if (const absl::Status read = Read(at->first, at->second, batch); !read.ok()) return read;
      if (had_room && batch.full()) filled_by_ = at->first;
    }
    if (batch.wire.empty() && states_ && !heartbeat) return Step();
    if (!states_) states_ = SerializeStates();
    batch.Add(states_);
    return Step{std::move(batch.wire)};
  }

  absl::StatusOr<std::vector<amp::Upstream>> WatchedControllers() const {
    if (request_.controllers().empty()) return fleet_.Some(call_, "");
    std::vector<amp::Upstream> named;
    for (const std::string& name : request_.controllers()) {
      if (name.empty()) return call::InvalidRequest("controllers holds an empty name");
      absl::StatusOr<amp::Upstream> upstream = fleet_.One(call_, name);
      if (!upstream.ok()) return upstream.status();
      named.push_back(*std::move(upstream));
    }
    return named;
  }

  // A watch of the whole fleet gains and loses controllers with it. Any other retired controller
  // keeps its place, and so ends the stream: its reader needs a new snapshot.
  absl::Status UpdateCursors() {
    const bool first = cursors_.empty() && !states_;
    const auto watched = WatchedControllers();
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
      cursors_.try_emplace(upstream.name(),
                           Poller::HoldTracker(hub_.HoldPoller(upstream, Hub::Scope::kEveryJob)),
                           filter_, Waker());
    }
    if (dropped > 0 || cursors_.size() > kept) states_ = nullptr;
    // The first response is the first news, not an empty one.
    if (first) states_ = SerializeStates();
    return absl::OkStatus();
  }

  absl::Status Read(const std::string& name, ControllerCursor& place, Batch& batch) {
    const Poller& poller = place.tracker->poller();
    if (!poller.ended_for_lists().ok()) return poller.ended_for_lists();
    if (place.cursor && !place.has_changes) return absl::OkStatus();
    if (!place.cursor && PrepareSnapshot(place)) place.cursor.emplace(place.tracker->index());
    if (place.cursor && !place.tracker->index().Read(*place.cursor, filter_, batch)) {
      return call::ControllerError(
          absl::StatusCode::kResourceExhausted, reason::kReaderTooSlow, name,
          "this reader fell too far behind: call again for a new snapshot");
    }
    place.has_changes = batch.full();
    const bool caught_up = place.cursor && place.cursor->caught_up();
    const Outage outage = place.tracker->OutageFor(filter_);
    if (place.caught_up != caught_up || place.outage != outage) states_ = nullptr;
    place.caught_up = caught_up;
    place.outage = outage;
    return absl::OkStatus();
  }

  // Gives whether it can begin. It needs a round that began after the call, and waits a little for
  // what that round turned up.
  bool PrepareSnapshot(ControllerCursor& place) {
    if (place.snapshot_by == absl::InfiniteFuture()) {
      place.tracker->poller().Refresh(place.joined);
      if (!place.tracker->poller().IsFresh(place.joined) || place.tracker->poller().lists_denied())
        return false;
      place.snapshot_by = Now() + options().poll_interval;
    }
    return place.tracker->idle() || Reached(place.snapshot_by);
  }

  call::Bytes SerializeStates() const {
    v1::WatchJobsResponse piece;
    for (const auto& [name, place] : cursors_) {
      v1::ControllerWatchState& state = *piece.add_controllers();
      state.set_controller(name);
      state.set_caught_up(place.caught_up);
      if (place.outage) *state.mutable_outage() = *place.outage;
    }
    return call::Serialize(piece);
  }

  Hub& hub_;
  fleet::Fleet& fleet_;
  const Call& call_;
  const v1::WatchJobsRequest& request_;
  const JobFilter filter_;
  const async::Subscription on_fleet_change_;
  bool fleet_changed_ = true;
  std::map<std::string, ControllerCursor> cursors_;
  std::string filled_by_;
  // The controllers' states as the reader knows them. Null when they have changed.
  call::Bytes states_;
};

}  // namespace

Task<void> WatchJobs(Hub& hub, fleet::Fleet& fleet, Call call, const v1::WatchJobsRequest& request,
                     call::Send send) {
  JobsStream stream(hub, fleet, call, request, co_await Try(FilterOf(request)));
  co_return co_await stream.Run(send);
}

}  // namespace ampgw::watch
