#include "server/operations/stall.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/call/error.h"
#include "server/fleet/fan_out.h"
#include "server/operations/sync_verdict.h"

namespace ampgw::operations {
namespace {

constexpr absl::Duration kTimeToExplainStall = absl::Seconds(5);

// The stall has shown that nothing moves, so one look stands for two.
Task<v1::DiagnoseSyncResponse> DiagnoseStall(amp::Upstream upstream, v1::Dataset dataset) {
  const SyncFacts facts = co_await Try(ReadSyncFacts(upstream.Fresh(), std::move(dataset)));
  v1::DiagnoseSyncResponse diagnosis = JudgeSync(facts, &facts);
  if (!diagnosis.commands().empty()) {
    absl::StrAppend(diagnosis.mutable_advice(),
                    " Run: ", absl::StrJoin(diagnosis.commands(), "; "));
  }
  co_return diagnosis;
}

}  // namespace

Task<void> ExplainStall(amp::Upstream upstream, v1::Dataset dataset, absl::Status stalled) {
  const call::Subcall part(upstream.scheduler(), upstream.call,
                           std::min(fleet::Cutoff(upstream, fleet::Patience::kHalf),
                                    upstream.scheduler().Now() + kTimeToExplainStall),
                           fleet::TooSlow(upstream));
  const auto diagnosis = co_await amp::Cached<v1::DiagnoseSyncResponse>(
      upstream.With(part.call()), amp::PinnedRef(dataset).Dataset(),
      absl::StrCat("stall ", dataset.manifest_hash(), " ", absl::StrJoin(dataset.tables(), " ")),
      [dataset](amp::Upstream own) { return DiagnoseStall(std::move(own), dataset); });
  const bool known = diagnosis.ok() && part.call().report->cache != call::CacheResult::kStale;
  // The advice can name other datasets.
  const bool advises = known && upstream.call.caller().ReadsAll();
  call::ErrorInfo info = call::InfoOf(stalled);
  info.verdict = v1::SyncVerdict_Name(known ? (*diagnosis)->verdict() : v1::SYNC_VERDICT_UNKNOWN);
  co_return call::Error(
      stalled.code(), info,
      absl::StrCat(stalled.message(), advises ? ". " + (*diagnosis)->advice() : ""));
}

}  // namespace ampgw::operations
