#include "server/project/catch_up.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/diagnosis/sync_facts.h"
#include "server/watch/watch_sync.h"

namespace ampgw::project {
namespace {

constexpr absl::Duration kOutageRetryInterval = absl::Seconds(1);

// Runs `read()` until the controller answers it.
template <typename T, typename Read>
Task<T> ThroughOutage(amp::Upstream upstream, Read read) {
  for (;;) {
    absl::StatusOr<T> result = co_await read();
    const bool passing = absl::IsUnavailable(result.status()) ||
                         call::HasReason(result.status(), reason::kControllerBusy);
    if (!passing || upstream.controller->retired().cancelled()) co_return result;
    co_await Try(
        async::Sleep(upstream.scheduler(), upstream.call.cancellation, kOutageRetryInterval));
  }
}

// How far every table of a published manifest has come. Amp reports the second only without the
// first.
struct Height {
  std::optional<uint64_t> block = {};
  std::optional<absl::Time> watermark = {};
};

// Empty if Amp shows none, or if the tables are another chain's.
Task<Height> HeightOf(amp::Upstream upstream, const WantedDataset& dataset, std::string hash) {
  const amp::DatasetRef pinned = dataset.ref.At(hash);
  const auto old = co_await amp::ResolveForJob(upstream, pinned);
  if (absl::IsNotFound(old.status())) co_return Height();
  co_await Try(old.status());
  const auto manifest = co_await Try(amp::ManifestOf(upstream, pinned));
  if (!dataset.content.derived() && manifest->kind != amp::kDerivedKind &&
      manifest->network != dataset.content.network) {
    co_return Height();
  }
  const diagnosis::TableFacts facts = co_await Try(diagnosis::ReadTableFacts(upstream, **old));
  // A height that cannot be read must not pass for none.
  if (!absl::IsNotFound(facts.progress.status())) co_await Try(facts.progress.status());
  co_return Height{facts.SyncedBlock(), facts.SyncedWatermark()};
}

Task<Height> ReplacedHeight(amp::Upstream upstream, const WantedDataset& dataset,
                            const v1::DatasetPlan& plan) {
  std::set<std::string> hashes = {plan.previous_hash()};
  for (const v1::ProjectStep& step : plan.steps()) hashes.insert(step.replaced_hash());
  hashes.erase("");
  Height height;
  for (const std::string& hash : hashes) {
    const Height one = co_await Try(HeightOf(upstream, dataset, hash));
    height = {std::max(height.block, one.block), std::max(height.watermark, one.watermark)};
  }
  co_return height;
}

// The apply diagnoses every failure itself.
Task<void> LeaveUnexplained(amp::Upstream, v1::Dataset, absl::Status stall) { co_return stall; }

// Turns the responses of one WatchSync into reports.
struct Relay {
  Task<void> Take(call::Wire wire) {
    v1::WatchSyncResponse response;
    for (const call::Bytes& piece : wire) response.MergeFromString(*piece);
    if (!response.reached() && !behind_since) behind_since = scheduler.Now();
    if (response.has_job()) *step.mutable_job() = amp::RefOf(response.job());
    const bool outage_changed = response.has_outage() != latest.has_outage();
    if (!response.has_progress() && !outage_changed) co_return absl::OkStatus();

    latest.clear_outage();
    if (response.has_outage()) *latest.mutable_outage() = response.outage();
    if (response.has_progress()) *latest.mutable_progress() = response.progress();
    reporter.Report(latest);
    co_return absl::OkStatus();
  }

  async::Scheduler& scheduler;
  Reporter& reporter;
  v1::ProjectStep& step;
  v1::ProjectProgress latest = {};
  std::optional<absl::Time> behind_since = {};
};

}  // namespace

Task<absl::Duration> CatchUp(const Waiting& waiting, amp::Upstream upstream,
                             const WantedDataset& dataset, const v1::DatasetPlan& plan,
                             v1::ProjectStep& step) {
  co_await Try(upstream.call.cancellation.status());
  v1::WatchSyncRequest request;
  request.set_controller(upstream.name());
  request.set_dataset(dataset.ref.At(plan.manifest_hash()).ToString());
  request.set_max_failures(waiting.max_failures);
  *request.mutable_stall_timeout() = call::ToProto(waiting.stall_timeout);

  Relay relay{upstream.scheduler(), waiting.reporter, step};
  bool first_block_only = false;
  std::optional<absl::Time> watermark;
  const v1::ProjectReady& ready = dataset.spec.ready();
  if (ready.has_lag()) {
    *request.mutable_until_lag() = ready.lag();
  } else if (ready.has_block() || dataset.sync->end_block) {
    request.set_until_block(ready.has_block() ? ready.block() : *dataset.sync->end_block);
  } else if (dataset.sync->behind_head) {
    request.set_until_completed(true);
  } else {
    const Height height = co_await Try(
        ThroughOutage<Height>(upstream, [&] { return ReplacedHeight(upstream, dataset, plan); }));
    first_block_only = !height.block || *height.block < dataset.content.start_block;
    request.set_until_block(first_block_only ? dataset.content.start_block : *height.block);
    watermark = height.watermark;
    // Any watermark shows the first block.
    if (first_block_only && !watermark) watermark = absl::InfinitePast();
  }
  relay.latest.set_dataset(dataset.name);
  if (request.has_until_block() && !first_block_only) {
    relay.latest.set_target_block(request.until_block());
  }
  co_await Try(watch::WatchSync(
      waiting.hub, waiting.fleet, upstream.call, request,
      [&relay](call::Wire wire) { return relay.Take(std::move(wire)); }, LeaveUnexplained,
      watermark));
  const absl::Time now = upstream.scheduler().Now();
  co_return now - relay.behind_since.value_or(now);
}

Task<void> RequireHealthyJob(amp::Upstream upstream, int64_t id) {
  const absl::StatusOr<v1::Job> job =
      co_await ThroughOutage<v1::Job>(upstream, [&] { return amp::GetJob(upstream, id); });
  const auto failure = [&](absl::string_view reason, absl::string_view state) {
    return upstream.Error(absl::StatusCode::kFailedPrecondition, reason,
                          absl::StrCat("job ", id, " has caught up, but is ", state));
  };
  if (absl::IsNotFound(job.status())) co_return failure(reason::kJobDeleted, "deleted");
  co_await Try(job.status());
  if (amp::IsActive(job->status()) || job->status() == v1::JOB_STATUS_COMPLETED) {
    co_return absl::OkStatus();
  }
  co_return failure(
      job->status() == v1::JOB_STATUS_ERROR ? reason::kTooManyFailures : reason::kSettledShort,
      job->status_text());
}

}  // namespace ampgw::project
