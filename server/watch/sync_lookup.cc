#include "server/watch/sync_lookup.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/fleet/routing.h"

namespace ampgw::watch {
namespace {

// After a round for this many streams, the next waits a whole poll interval; after one for fewer,
// in proportion. So a lone stream is not held up, and a crowd that trickles in takes few rounds.
constexpr int64_t kStreamsPerInterval = 25;

absl::StatusOr<amp::DatasetRef> NamedDataset(const v1::WatchSyncRequest& request) {
  return amp::ParseDataset(request.dataset(), amp::RevisionRule::kLatestByDefault);
}

// The controllers that may hold the target.
absl::StatusOr<std::vector<amp::Upstream>> CandidatesFor(const fleet::Fleet& fleet,
                                                         const Call& call,
                                                         const v1::WatchSyncRequest& request) {
  absl::StatusOr<amp::Upstream> only;
  if (request.has_sync_job()) {
    v1::JobRef job = request.sync_job();
    if (job.controller().empty()) job.set_controller(request.controller());
    only = fleet.OfJob(call, job);
  } else {
    const absl::StatusOr<amp::DatasetRef> dataset = NamedDataset(request);
    if (!dataset.ok()) return dataset.status();
    if (request.controller().empty() && !fleet.HasOwner(dataset->ns)) return fleet.Some(call, "");
    only = fleet.Owner(call, request.controller(), dataset->ns);
  }
  if (!only.ok()) return only.status();
  return std::vector{*std::move(only)};
}

}  // namespace

absl::StatusOr<std::shared_ptr<SyncLookup>> SyncLookup::Hold(Hub& hub, const fleet::Fleet& fleet,
                                                             const Call& call,
                                                             const v1::WatchSyncRequest& request,
                                                             bool any_hash) {
  const auto candidates = CandidatesFor(fleet, call, request);
  if (!candidates.ok()) return candidates.status();
  v1::WatchSyncRequest target;
  target.set_dataset(request.dataset());
  if (request.has_sync_job()) target.mutable_sync_job()->set_id(request.sync_job().id());
  target.set_network(request.network());
  std::vector<std::string> key = {target.SerializeAsString(), any_hash ? "any hash" : ""};
  for (const amp::Upstream& one : *candidates) {
    key.insert(key.end(), {one.name(), one.controller->CredentialKey(call)});
  }
  return HoldIn(hub.sync_lookups(), key, [&] {
    return std::make_shared<SyncLookup>(
        hub.options(), fleet, SharedCall(call), std::move(target), any_hash,
        candidates->size() == 1 ? candidates->front().controller : nullptr);
  });
}

SyncLookup::SyncLookup(const Options& options, const fleet::Fleet& fleet, const Call& call,
                       v1::WatchSyncRequest request, bool any_hash,
                       std::shared_ptr<controller::Controller> controller)
    : options_(options),
      fleet_(fleet),
      call_(call),
      request_(std::move(request)),
      any_hash_(any_hash),
      controller_(std::move(controller)),
      asked_(fleet.scheduler()) {
  if (controller_) follows_controller_ = call_.cancellation.Follow(controller_->retired());
}

uint64_t SyncLookup::Ask(absl::Time deadline) {
  ++waiting_;
  deadline_ = std::min(deadline_, deadline);
  asked_.Notify();
  return started_ + 1;
}

void SyncLookup::Start() {
  fleet_.scheduler().Post([self = shared_from_this()] {
    async::Spawn(Run(self), [self](const absl::Status&) { self->on_change_.Notify(); });
  });
}

Task<void> SyncLookup::Run(std::shared_ptr<SyncLookup> self) {
  for (;;) {
    while (self->waiting_ == 0) co_await Try(self->asked_.Wait(self->call_.cancellation));
    co_await Try(self->RunRound());
  }
}

Task<void> SyncLookup::RunRound() {
  async::Scheduler& scheduler = fleet_.scheduler();
  const int64_t streams = std::exchange(waiting_, 0);
  const absl::Time deadline = std::max(std::exchange(deadline_, absl::InfiniteFuture()),
                                       scheduler.Now() + options_.poll_interval);
  ++started_;
  async::Timer overdue = scheduler.After(options_.outage_after, [this] {
    ReportOutage(controller_name(), absl::StrCat("a request has had no answer for ",
                                                 absl::FormatDuration(options_.outage_after)));
  });
  absl::StatusOr<SyncTarget> found = co_await Find(deadline);
  overdue = {};
  co_await Try(ended());

  absl::Duration rest = options_.poll_interval;
  if (IsOutage(found.status())) {
    waiting_ += streams;
    ReportOutage(call::InfoOf(found.status()).controller, found.status().message());
  } else {
    answer_ = std::move(found);
    answered_ = started_;
    outage_ = nullptr;
    on_change_.Notify();
    rest = rest * std::min(streams, kStreamsPerInterval) / kStreamsPerInterval;
  }
  co_return co_await async::Sleep(scheduler, call_.cancellation, rest);
}

Task<SyncTarget> SyncLookup::Find(absl::Time deadline) {
  amp::Upstream upstream{controller_, call_};
  if (controller_ == nullptr) {
    Call search = call_.Fresh();
    search.deadline = deadline;
    const amp::DatasetRef dataset = co_await Try(NamedDataset(request_));
    const fleet::Route route =
        co_await Try(fleet::RouteRead(fleet_, search, "", dataset, fleet::Subject::kState));
    upstream.controller = route.upstreams.front().controller;
  }
  co_return co_await ResolveSyncTarget(upstream, request_, any_hash_);
}

bool SyncLookup::IsOutage(const absl::Status& outcome) const {
  if (absl::IsUnauthenticated(outcome) || absl::IsPermissionDenied(outcome)) {
    // The gateway's own token is the operator's to mend.
    const std::string name = call::InfoOf(outcome).controller;
    const absl::StatusOr<amp::Upstream> refuser = fleet_.One(call_, name);
    return !name.empty() && refuser.ok() && !refuser->controller->options().forward_token;
  }
  return !outcome.ok() && !absl::IsNotFound(outcome) && !absl::IsInvalidArgument(outcome) &&
         !absl::IsFailedPrecondition(outcome) && !absl::IsUnimplemented(outcome);
}

void SyncLookup::ReportOutage(const std::string& controller, absl::string_view cause) {
  if (outage_ && (controller.empty() || outage_->controller() == controller)) return;
  auto outage = std::make_shared<v1::ControllerOutage>();
  outage->set_controller(controller);
  *outage->mutable_since() = call::ToProto(fleet_.scheduler().WallTime());
  outage->set_message(std::string(cause));
  if (const auto failing = fleet_.One(call_, controller); failing.ok()) {
    *outage = failing->controller->outage().value_or(*outage);
  }
  outage_ = std::move(outage);
  on_change_.Notify();
}

}  // namespace ampgw::watch
