#include "server/watch/watch_datasets.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/watch/catalog_feed.h"
#include "server/watch/stream.h"

namespace ampgw::watch {
namespace {

// One reader's place in one controller's catalog.
class CatalogReader {
 public:
  CatalogReader(std::shared_ptr<CatalogFeed> feed, const DatasetFilter& filter,
                const std::function<void()>& wake)
      : feed_(std::move(feed)),
        filter_(filter),
        joined_(feed_->NextTick()),
        on_change_(feed_->OnChange(wake)) {
    feed_->wanted().Add(filter_);
  }
  CatalogReader(const CatalogReader&) = delete;
  ~CatalogReader() { feed_->wanted().Remove(filter_); }

  // Adds what the reader has not had. An error ends the stream.
  absl::Status Read(const std::string& controller, Batch& batch) {
    if (!feed_->ended().ok()) return feed_->ended();
    if (!cursor_.has_value()) {
      // Only a round that began after the call has polled for this filter.
      feed_->Refresh(joined_);
      if (!feed_->IsFresh(joined_) || feed_->HasBacklogFor(filter_)) return absl::OkStatus();
      cursor_.emplace(feed_->log());
    }
    const auto on_row = [&](const std::string& dataset, const CatalogFeed::Row& row) {
      if (filter_.Sees(dataset)) batch.Add(row.piece);
    };
    const auto on_change = [&](const CatalogFeed::Change& change, uint64_t) {
      if (filter_.Sees(change.dataset)) batch.Add(change.piece);
    };
    if (!cursor_->Read(batch, on_row, on_change)) {
      return call::ControllerError(
          absl::StatusCode::kResourceExhausted, reason::kReaderTooSlow, controller,
          "this reader fell too far behind: call again for a new snapshot");
    }
    caught_up_ =
        caught_up_ || (cursor_->caught_up() && !batch.full() && !feed_->LacksRowFor(filter_));
    return absl::OkStatus();
  }

  bool caught_up() const { return caught_up_; }
  Outage outage() const { return feed_->OutageFor(filter_); }

 private:
  const std::shared_ptr<CatalogFeed> feed_;
  const DatasetFilter& filter_;
  const Tick joined_;
  const async::Subscription on_change_;
  std::optional<CatalogFeed::Log::Cursor> cursor_;
  bool caught_up_ = false;
};

class DatasetsStream : public Stream {
 public:
  DatasetsStream(Hub& hub, fleet::Fleet& fleet, const Call& call,
                 const v1::WatchDatasetsRequest& request, DatasetFilter filter)
      : Stream(fleet.scheduler(), hub.options(), call),
        hub_(hub),
        fleet_(fleet),
        call_(call),
        request_(request),
        filter_(std::move(filter)),
        on_fleet_change_(fleet.OnChange([this, wake = Waker()] {
          // If a named controller is gone, its reader stays, and its ended feed ends the stream.
          FollowFleet().IgnoreError();
          wake();
        })) {}

  // A watch of the whole fleet gains and loses controllers with it.
  absl::Status FollowFleet() {
    const auto watched = fleet_.Listed(call_, request_.controllers());
    if (!watched.ok()) return watched.status();
    std::erase_if(readers_, [&watched](const auto& reader) {
      return std::none_of(watched->begin(), watched->end(), [&reader](const amp::Upstream& one) {
        return one.name() == reader.first;
      });
    });
    for (const amp::Upstream& upstream : *watched) {
      if (readers_.contains(upstream.name())) continue;
      readers_.try_emplace(upstream.name(), hub_.HoldCatalog(upstream), filter_, Waker());
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<Step> Next(bool heartbeat) override {
    Batch batch;
    // Starting after the controller that filled the last batch, so that a busy one starves no
    // other.
    auto at = readers_.upper_bound(filled_by_);
    for (size_t left = readers_.size(); left > 0 && !batch.full(); --left, ++at) {
      if (at == readers_.end()) at = readers_.begin();
      if (const absl::Status read = at->second.Read(at->first, batch); !read.ok()) return read;
      if (batch.full()) filled_by_ = at->first;
    }
    call::Bytes states = SerializeStates();
    const bool news = states_
                          ? *states != *states_
                          : std::any_of(readers_.begin(), readers_.end(), [](const auto& reader) {
                              return reader.second.caught_up() || reader.second.outage();
                            });
    if (batch.wire.empty() && !news && !heartbeat) return Step();
    states_ = std::move(states);
    batch.Add(states_);
    return Step{std::move(batch.wire)};
  }

  call::Bytes SerializeStates() const {
    v1::WatchDatasetsResponse piece;
    for (const auto& [name, reader] : readers_) {
      v1::ControllerWatchState& state = *piece.add_controllers();
      state.set_controller(name);
      state.set_caught_up(reader.caught_up());
      if (const Outage outage = reader.outage()) *state.mutable_outage() = *outage;
    }
    return call::Serialize(piece);
  }

  Hub& hub_;
  fleet::Fleet& fleet_;
  const Call& call_;
  const v1::WatchDatasetsRequest& request_;
  const DatasetFilter filter_;
  const async::Subscription on_fleet_change_;
  std::map<std::string, CatalogReader> readers_;
  std::string filled_by_;
  // The controllers' states as the reader knows them. Null before the first response.
  call::Bytes states_;
};

}  // namespace

Task<void> WatchDatasets(Hub& hub, fleet::Fleet& fleet, Call call,
                         const v1::WatchDatasetsRequest& request, call::Send send) {
  DatasetsStream stream(hub, fleet, call, request, co_await Try(ParseDatasetFilter(call, request)));
  co_await Try(stream.FollowFleet());
  co_return co_await stream.Run(send);
}

}  // namespace ampgw::watch
