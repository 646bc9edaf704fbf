#include "server/watch/watch_jobs.h"

#include <map>

#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/watch/roster.h"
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
struct Seat {
  Seat(std::shared_ptr<Roster> held, const JobFilter& wanted, const std::function<void()>& wake)
      : roster(std::move(held)),
        filter(wanted),
        joined(roster->poller().NextTick()),
        on_change(roster->OnChange([this, wake] {
          stirred = true;
          wake();
        })) {
    roster->AddFilter(filter);
  }
  ~Seat() { roster->RemoveFilter(filter); }

  const std::shared_ptr<Roster> roster;
  const JobFilter& filter;
  const Tick joined;
  const async::Subscription on_change;
  // The roster has changed since the reader last looked.
  bool stirred = true;
  absl::Time snapshot_by = absl::InfiniteFuture();
  std::optional<Board::Cursor> cursor;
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
      if (const absl::Status seated = TakeSeats(); !seated.ok()) return seated;
    }
    call::Wire wire;
    size_t room = call::kMaxBatchBytes;
    // Starting after the controller that filled the last batch, so that a busy one starves no
    // other.
    auto at = seats_.upper_bound(filled_by_);
    for (size_t left = seats_.size(); left > 0; --left, ++at) {
      if (at == seats_.end()) at = seats_.begin();
      const bool had_room = room > 0;
      if (const absl::Status read = Read(at->first, at->second, wire, room); !read.ok())
        return read;
      if (had_room && room == 0) filled_by_ = at->first;
    }
    if (wire.empty() && states_ && !heartbeat) return Step();
    if (!states_) states_ = SerializeStates();
    wire.push_back(states_);
    return Step{std::move(wire)};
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
  // keeps its seat, and so ends the stream: its reader needs a new snapshot.
  absl::Status TakeSeats() {
    const bool first = seats_.empty() && !states_;
    const auto watched = WatchedControllers();
    if (!watched.ok()) return first ? watched.status() : absl::OkStatus();
    const size_t dropped = std::erase_if(seats_, [&watched](const auto& seat) {
      const auto same = [&seat](const amp::Upstream& other) { return other.name() == seat.first; };
      return std::none_of(watched->begin(), watched->end(), same);
    });
    const size_t kept = seats_.size();
    for (const amp::Upstream& upstream : *watched) {
      if (seats_.contains(upstream.name())) continue;
      seats_.try_emplace(upstream.name(), Poller::HoldRoster(hub_.HoldPoller(upstream)), filter_,
                         Waker());
    }
    if (dropped > 0 || seats_.size() > kept) states_ = nullptr;
    // The first response is the first news, not an empty one.
    if (first) states_ = SerializeStates();
    return absl::OkStatus();
  }

  absl::Status Read(const std::string& name, Seat& seat, call::Wire& wire, size_t& room) {
    if (!seat.roster->poller().ended().ok()) return seat.roster->poller().ended();
    if (seat.cursor && !seat.stirred) return absl::OkStatus();
    if (!seat.cursor && SnapshotIsReady(seat)) seat.cursor.emplace(seat.roster->board(), filter_);
    if (seat.cursor && !seat.cursor->Read(wire, room)) {
      return call::ControllerError(
          absl::StatusCode::kResourceExhausted, reason::kReaderTooSlow, name,
          "this reader fell too far behind: call again for a new snapshot");
    }
    seat.stirred = room == 0;
    const bool caught_up = seat.cursor && seat.cursor->caught_up();
    const Outage outage = seat.roster->OutageFor(filter_);
    if (seat.caught_up != caught_up || seat.outage != outage) states_ = nullptr;
    seat.caught_up = caught_up;
    seat.outage = outage;
    return absl::OkStatus();
  }

  // It needs a round that began after the call, and waits a little for what that round turned up.
  bool SnapshotIsReady(Seat& seat) {
    if (seat.snapshot_by == absl::InfiniteFuture()) {
      if (!seat.roster->poller().Confirm(seat.joined)) return false;
      seat.snapshot_by = Now() + options().poll_interval;
    }
    return seat.roster->quiet() || Reached(seat.snapshot_by);
  }

  call::Bytes SerializeStates() const {
    v1::WatchJobsResponse piece;
    for (const auto& [name, seat] : seats_) {
      v1::ControllerWatchState& state = *piece.add_controllers();
      state.set_controller(name);
      state.set_caught_up(seat.caught_up);
      if (seat.outage) *state.mutable_outage() = *seat.outage;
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
  std::map<std::string, Seat> seats_;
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
