#include "server/operations/diagnose.h"

#include <algorithm>

#include "server/amp/datasets.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/fleet/fan_out.h"
#include "server/operations/sync_verdict.h"

namespace ampgw::operations {
namespace {

absl::Status KeepOnlyTable(const std::string& table, v1::Dataset& dataset) {
  if (absl::Status known = amp::CheckHasTable(dataset, table); !known.ok()) return known;
  dataset.clear_tables();
  dataset.add_tables(table);
  return absl::OkStatus();
}

// Ends shortly before the caller's deadline, so that the first look can still be the answer.
Task<SyncFacts> LookAgain(amp::Upstream upstream, v1::Dataset dataset) {
  async::Scheduler& scheduler = upstream.scheduler();
  const call::Subcall part(scheduler, upstream.call,
                           fleet::Cutoff(upstream, fleet::Patience::kUntilDeadline),
                           fleet::TooSlow(upstream));
  const absl::Duration affordable =
      fleet::Cutoff(upstream, fleet::Patience::kHalf) - scheduler.Now();
  co_await Try(
      async::Sleep(scheduler, part.call().cancellation, std::min(kTimeBetweenLooks, affordable)));
  co_return co_await ReadSyncFacts(upstream.With(part.call()), std::move(dataset));
}

}  // namespace

Task<v1::DiagnoseSyncResponse> Diagnose(amp::Upstream upstream, amp::DatasetRef named,
                                        std::string table) {
  v1::Dataset dataset = *co_await Try(amp::Resolve(upstream, named));
  if (!table.empty()) co_await Try(KeepOnlyTable(table, dataset));

  const SyncFacts first = co_await Try(ReadSyncFacts(upstream, dataset));
  v1::DiagnoseSyncResponse response = JudgeSync(first, nullptr);
  if (response.verdict() == v1::SYNC_VERDICT_UNKNOWN) {
    const absl::StatusOr<SyncFacts> second = co_await LookAgain(upstream, dataset);
    if (!call::HasReason(second.status(), reason::kControllerSlow)) {
      response = JudgeSync(co_await Try(second), &first);
    }
  }
  response.set_controller(upstream.name());
  response.set_manifest_hash(dataset.manifest_hash());
  co_return response;
}

}  // namespace ampgw::operations
