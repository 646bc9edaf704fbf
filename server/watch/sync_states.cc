#include "server/watch/sync_states.h"

#include <algorithm>

#include "server/amp/jobs.h"
#include "server/amp/progress.h"
#include "server/call/reasons.h"
#include "server/fleet/fan_out.h"

namespace ampgw::watch {
namespace {

// A job whose error cannot be read still has a row.
Task<void> AddJobError(amp::Upstream upstream, v1::SyncState& row) {
  *row.mutable_job() = co_await Try(amp::WithError(std::move(upstream), row.job()));
  co_return absl::OkStatus();
}

}  // namespace

Task<std::shared_ptr<const Reading>> TakeReading(Budget& budget, amp::Upstream upstream,
                                                 const v1::Job& job) {
  const absl::Time asked_at = upstream.scheduler().Now();
  amp::ProgressReading answer = co_await Try(amp::GetProgress(upstream, job));
  const Span span = co_await Try(SpanOf(upstream, job, answer.progress));
  MeasureAgainst(span, answer.progress);
  auto reading =
      std::make_shared<const Reading>(Reading{std::move(answer.progress), answer.reports_lag,
                                              Stamp::Of(job), asked_at, 0, answer.reports_blocks});
  budget.readings.Put(upstream.controller->CredentialKey(upstream.call), job.id(), reading);
  co_return reading;
}

Task<std::shared_ptr<const Reading>> ReadingSince(Budget& budget, amp::Upstream upstream,
                                                  const v1::Job& job, absl::Time oldest) {
  const std::string credential = upstream.controller->CredentialKey(upstream.call);
  const auto recent = [&] {
    std::shared_ptr<const Reading> kept = budget.readings.Find(credential, job);
    return kept && kept->asked_at >= oldest ? kept : nullptr;
  };
  if (auto kept = recent()) co_return kept;
  const Pacer::Turn turn =
      co_await Try(budget.progress.Enter(upstream.call.cancellation, /*urgent=*/false));
  // Someone ahead in the queue may have read it.
  if (auto kept = recent()) {
    budget.progress.Leave(turn, /*succeeded=*/true);
    co_return kept;
  }
  auto reading = co_await TakeReading(budget, upstream, job);
  budget.progress.Leave(turn, reading.ok());
  co_return reading;
}

Task<void> FillSyncStates(Hub& hub, amp::Upstream upstream, std::vector<v1::SyncState*> rows,
                          absl::Duration max_age, absl::Duration wait) {
  const std::shared_ptr<Budget> budget = hub.BudgetOf(upstream);
  const absl::Time now = upstream.scheduler().Now();
  const call::Subcall part(
      upstream.scheduler(), upstream.call,
      std::min(fleet::Cutoff(upstream, fleet::Patience::kUntilDeadline), now + wait),
      upstream.Error(
          absl::StatusCode::kUnavailable, reason::kControllerSlow,
          "there was no time to read this job's progress: call again, or raise max_age"));
  const amp::Upstream timed = upstream.With(part.call());

  std::vector<Task<void>> errors;
  for (v1::SyncState* row : rows) {
    if (amp::IsFailure(row->job().status())) errors.push_back(AddJobError(timed, *row));
  }
  co_await Try(async::WhenAll(std::move(errors), amp::kRequestsPerCall));

  // Oldest reading first, so that calls which run out of time still get round to every row.
  const std::string credential = upstream.controller->CredentialKey(upstream.call);
  const auto read_at = [&](const v1::SyncState* row) {
    const std::shared_ptr<const Reading> kept = budget->readings.Find(credential, row->job());
    return kept ? kept->asked_at : absl::InfinitePast();
  };
  std::stable_sort(rows.begin(), rows.end(), [&](const auto* left, const auto* right) {
    return read_at(left) < read_at(right);
  });
  for (v1::SyncState* row : rows) {
    const auto reading = co_await ReadingSince(*budget, timed, row->job(), now - max_age);
    if (reading.ok()) {
      *row->mutable_progress() = (*reading)->progress;
    } else {
      *row->mutable_error() = fleet::UnreachableOf(upstream.name(), reading.status());
    }
  }
  co_return upstream.call.cancellation.status();
}

}  // namespace ampgw::watch
