#include "server/watch/polling/sync_lookup.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/dependencies.h"
#include "server/amp/jobs.h"
#include "server/amp/rules/raw_tables.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/fleet/routing.h"

namespace ampgw::watch {
namespace {

// After a poll for this many streams, the next waits a whole poll interval; after one for fewer,
// in proportion. So a lone stream is not held up, and a crowd that trickles in takes few polls.
constexpr int64_t kStreamsPerInterval = 25;

absl::StatusOr<amp::DatasetRef> NamedDataset(const v1::WatchSyncRequest& request) {
  return amp::ParseDataset(request.dataset(), amp::RevisionRule::kLatestByDefault);
}

// A hash's tables never change, so the cache will do, unless it predates the registration.
Task<amp::Shared<v1::Dataset>> DatasetOfHash(amp::Upstream upstream, amp::DatasetRef pinned) {
  auto dataset = co_await amp::ResolveForJob(upstream, pinned);
  if (!absl::IsNotFound(dataset.status())) co_return dataset;
  co_return co_await amp::ResolveForJob(upstream.Fresh(), pinned);
}

Task<amp::Shared<v1::Dataset>> DatasetFilledBy(amp::Upstream upstream, int64_t id) {
  const v1::Job job = co_await Try(amp::GetJob(upstream, id));
  const absl::StatusOr<amp::DatasetRef> pinned = amp::PinnedRefOf(job);
  if (!amp::IsSyncJob(job) || !pinned.ok()) {
    co_return upstream.Error(absl::StatusCode::kInvalidArgument, reason::kInvalidRequest,
                             absl::StrCat("job ", id, " (kind ", call::Quoted(job.kind()),
                                          ") fills no tables: use the deploy's sync_job"));
  }
  co_return co_await DatasetOfHash(std::move(upstream), *pinned);
}

// The raw datasets that a dataset is or reads.
struct Sources {
  std::set<std::string> networks;
  bool has_solana = false;
  // False if one is deleted, or hidden from this token.
  bool complete = true;
};

Task<Sources> SourcesOf(amp::Upstream upstream, v1::Dataset dataset) {
  const amp::DependencyGraph graph = co_await Try(
      amp::WalkDependencies(std::move(upstream), std::move(dataset), call::View::Everything()));
  Sources sources;
  for (const amp::DependencyGraph::Node& node : graph.nodes) {
    sources.complete &= node.status.ok();
    if (!node.status.ok()) continue;
    if (!node.manifest->network.empty()) sources.networks.insert(node.manifest->network);
    sources.has_solana |= amp::SkipsSlots(node.manifest->kind);
  }
  co_return sources;
}

Task<SyncTarget> ResolveSyncTarget(amp::Upstream upstream, const v1::WatchSyncRequest& request,
                                   bool any_hash) {
  amp::Shared<v1::Dataset> dataset;
  if (request.has_sync_job()) {
    dataset = co_await Try(DatasetFilledBy(upstream, request.sync_job().id()));
  } else {
    const amp::DatasetRef named = co_await Try(NamedDataset(request));
    dataset = co_await Try(any_hash ? DatasetOfHash(upstream, named)
                                    : amp::Resolve(upstream.Fresh(), named));
  }
  const std::string& network = request.network();
  if (dataset->kind() != amp::kDerivedKind && network.empty()) {
    co_return SyncTarget{upstream.controller, dataset, amp::SkipsSlots(dataset->kind())};
  }
  const amp::DatasetRef pinned = amp::PinnedRef(*dataset);
  const absl::StatusOr<Sources> read = co_await SourcesOf(upstream, *dataset);
  // The name has just resolved, so a replica lags or the dataset has changed. Both need another
  // look.
  if (absl::IsNotFound(read.status()) && !request.has_sync_job() && !any_hash) {
    co_return absl::UnavailableError(read.status().message());
  }
  const Sources sources = co_await Try(read);
  // Older releases report no network with a range, so only the manifests can expose a wrong one.
  if (!network.empty() && sources.complete && !sources.networks.empty() &&
      !sources.networks.contains(network)) {
    co_return call::InvalidRequest(absl::StrCat(pinned.Dataset(), " is on the network \"",
                                                absl::StrJoin(sources.networks, "\" and \""),
                                                "\", not ", call::Quoted(network)));
  }
  co_return SyncTarget{upstream.controller, dataset, sources.has_solana};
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
  auto candidates = CandidatesFor(fleet, call, request);
  if (!candidates.ok()) return candidates.status();
  v1::WatchSyncRequest target;
  target.set_dataset(request.dataset());
  if (request.has_sync_job()) target.mutable_sync_job()->set_id(request.sync_job().id());
  target.set_network(request.network());
  std::vector<std::string> key = {"targets", target.SerializeAsString(),
                                  any_hash ? "any hash" : ""};
  const Call shared = call::SharedCall(call.origin->amp_tokens);
  for (amp::Upstream& one : *candidates) {
    one.call = shared;
    key.insert(key.end(), {one.name(), one.controller->CredentialKey(call)});
  }
  return hub.HoldRoot(key, [&] {
    return std::make_shared<SyncLookup>(hub.options(), *std::move(candidates), std::move(target),
                                        any_hash);
  });
}

SyncLookup::SyncLookup(const Options& options, std::vector<amp::Upstream> candidates,
                       v1::WatchSyncRequest request, bool any_hash)
    : Feed(candidates.front(),
           std::make_shared<PollContext>(
               PollContext{.options = options, .searches = candidates.size() > 1}),
           "targets"),
      candidates_(std::move(candidates)),
      request_(std::move(request)),
      any_hash_(any_hash) {
  for (const amp::Upstream& one : candidates_) {
    follows_candidates_.push_back(upstream().call.cancellation.Follow(one.controller->retired()));
  }
}

Tick SyncLookup::Ask(absl::Time deadline) {
  ++waiting_;
  deadline_ = std::min(deadline_, deadline);
  const Tick now = NextTick();
  Refresh(now);
  return now;
}

Task<void> SyncLookup::Read() {
  const int64_t streams = std::exchange(waiting_, 0);
  const absl::Time deadline = std::max(std::exchange(deadline_, absl::InfiniteFuture()),
                                       scheduler().Now() + options().poll_interval);
  absl::StatusOr<SyncTarget> found = co_await Find(deadline);
  if (IsOutage(found.status())) {
    co_return call::Error(absl::StatusCode::kUnavailable, call::InfoOf(found.status()),
                          found.status().message());
  }
  answer_ = std::move(found);
  Answered(asked());
  Changed();
  RestFor(options().poll_interval * std::min(streams, kStreamsPerInterval) / kStreamsPerInterval);
  co_return absl::OkStatus();
}

Task<SyncTarget> SyncLookup::Find(absl::Time deadline) {
  amp::Upstream holder = upstream();
  if (candidates_.size() > 1) {
    Call search = holder.call.Fresh();
    search.deadline = deadline;
    std::vector<amp::Upstream> candidates = candidates_;
    for (amp::Upstream& one : candidates) one.call = search;
    const amp::DatasetRef dataset = co_await Try(NamedDataset(request_));
    const fleet::Route route =
        co_await Try(fleet::SearchFleet(std::move(candidates), dataset, fleet::Subject::kState));
    holder.controller = route.upstreams.front().controller;
  }
  co_return co_await ResolveSyncTarget(holder, request_, any_hash_);
}

bool SyncLookup::IsOutage(const absl::Status& outcome) const {
  if (absl::IsUnauthenticated(outcome) || absl::IsPermissionDenied(outcome)) {
    // The gateway's own token is the operator's to mend.
    const auto refuser =
        std::ranges::find(candidates_, call::InfoOf(outcome).controller, &amp::Upstream::name);
    return refuser != candidates_.end() && !refuser->controller->options().forward_token;
  }
  return !outcome.ok() && !absl::IsNotFound(outcome) && !absl::IsInvalidArgument(outcome) &&
         !absl::IsFailedPrecondition(outcome) && !absl::IsUnimplemented(outcome);
}

}  // namespace ampgw::watch
