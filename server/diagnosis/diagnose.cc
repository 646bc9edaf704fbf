#include "server/diagnosis/diagnose.h"

#include <algorithm>
#include <vector>

#include "server/amp/datasets.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/diagnosis/sync_finding.h"
#include "server/diagnosis/sync_verdict.h"
#include "server/fleet/fan_out.h"

namespace ampgw::diagnosis {
namespace {

absl::Status KeepOnlyTable(const std::string& table, v1::Dataset& dataset) {
  if (absl::Status known = amp::CheckHasTable(dataset, table); !known.ok()) return known;
  dataset.clear_tables();
  dataset.add_tables(table);
  return absl::OkStatus();
}

// The dataset, then the dependency that it may be waiting for, and so on.
Task<std::vector<SyncFacts>> ReadPath(amp::Upstream upstream, v1::Dataset dataset,
                                      const std::vector<SyncFacts>& earlier) {
  constexpr size_t kLongestPath = 16;
  std::vector<SyncFacts> path;
  path.push_back(co_await Try(ReadSyncFacts(upstream, std::move(dataset))));
  while (path.size() < kLongestPath) {
    const DependencyFacts* next =
        LevelDependency(path.back(), FindLook(earlier, path.back().reference));
    if (next == nullptr || FindLook(path, next->reference) != nullptr) break;
    SyncFacts facts = co_await Try(ReadSourceFacts(upstream, *next));
    path.push_back(std::move(facts));
  }
  co_return path;
}

bool NeedsSecondLook(const v1::DiagnoseSyncResponse& response) {
  const v1::SyncVerdict verdict =
      response.has_root_cause() ? response.root_cause().verdict() : response.verdict();
  return verdict == v1::SYNC_VERDICT_UNKNOWN || verdict == v1::SYNC_VERDICT_WILL_NOT_RESTART;
}

// Ends shortly before the caller's deadline, so that the first look can still be the answer.
Task<std::vector<SyncFacts>> LookAgain(amp::Upstream upstream, v1::Dataset dataset,
                                       const std::vector<SyncFacts>& first) {
  async::Scheduler& scheduler = upstream.scheduler();
  const call::Subcall part(scheduler, upstream.call,
                           fleet::Cutoff(upstream, fleet::Patience::kUntilDeadline),
                           fleet::TooSlow(upstream));
  const absl::Duration affordable =
      fleet::Cutoff(upstream, fleet::Patience::kHalf) - scheduler.Now();
  co_await Try(
      async::Sleep(scheduler, part.call().cancellation, std::min(kTimeBetweenLooks, affordable)));
  co_return co_await ReadPath(upstream.With(part.call()), std::move(dataset), first);
}

}  // namespace

Task<v1::DiagnoseSyncResponse> Diagnose(amp::Upstream upstream, amp::DatasetRef named,
                                        std::string table) {
  v1::Dataset dataset = *co_await Try(amp::Resolve(upstream, named));
  if (!table.empty()) co_await Try(KeepOnlyTable(table, dataset));

  const std::vector<SyncFacts> none;
  const std::vector<SyncFacts> first = co_await Try(ReadPath(upstream, dataset, none));
  v1::DiagnoseSyncResponse response = JudgePath(first, none);
  if (NeedsSecondLook(response)) {
    const auto second = co_await LookAgain(upstream, dataset, first);
    if (!call::HasReason(second.status(), reason::kControllerSlow)) {
      response = JudgePath(co_await Try(second), first);
    }
  }
  response.set_controller(upstream.name());
  response.set_manifest_hash(dataset.manifest_hash());
  co_return response;
}

}  // namespace ampgw::diagnosis
