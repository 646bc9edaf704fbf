#include "server/controller/breaker.h"

#include <algorithm>
#include <utility>

namespace ampgw::controller {
namespace {

// However many requests fail, checks are at least this far apart.
constexpr absl::Duration kGapBetweenChecks = absl::Milliseconds(50);
// A controller that is back answers its check within this, and serves the very call that found it.
// One that hangs costs calls no more than this at the start of each check.
constexpr absl::Duration kPatienceWhileOpen = absl::Milliseconds(250);

}  // namespace

Breaker::Breaker(async::Scheduler& scheduler, async::Cancellation stop, Check check, Spawn spawn,
                 std::function<void()> on_change)
    : scheduler_(scheduler),
      stop_(std::move(stop)),
      check_(std::move(check)),
      spawn_(std::move(spawn)),
      on_change_(std::move(on_change)),
      since_(scheduler.WallTime()),
      check_finished_(scheduler) {}

Task<void> Breaker::Admit(Call call) {
  if (!open()) co_return absl::OkStatus();
  if (!checking_) Suspect(call);
  // A call with little time keeps half of it, so that a stale answer can still reach its caller.
  const absl::Time now = scheduler_.Now();
  const absl::Duration patience =
      std::min(checking_since_ + kPatienceWhileOpen - now, (call.deadline - now) / 2);
  if (checking_ && patience > absl::ZeroDuration()) {
    co_await Try(check_finished_.Wait(call.cancellation, patience));
  }
  co_return while_admitting_.status();
}

Task<void> Breaker::Settle(Call call) {
  if (open()) co_return while_closed_.status();
  const uint64_t needed = started_ + 1;
  const async::Cancellation while_closed = while_closed_;
  Suspect(call);
  while (finished_ < needed && !while_closed.cancelled()) {
    co_await Try(stop_.status());
    co_await Try(check_finished_.Wait(call.cancellation));
  }
  co_return while_closed.status();
}

void Breaker::Suspect(const Call& call) {
  wanted_ = started_ + 1;
  if (std::exchange(checking_, true)) return;
  checking_since_ = scheduler_.Now();
  Call own = call.Detached();
  own.cancellation = stop_;
  spawn_(RunChecks(std::move(own)));
}

Task<void> Breaker::RunChecks(Call call) {
  do {
    const absl::Duration pause = last_finished_at_ + kGapBetweenChecks - scheduler_.Now();
    if (pause > absl::ZeroDuration())
      (co_await async::Sleep(scheduler_, stop_, pause)).IgnoreError();
    ++started_;
    const absl::StatusOr<Health> health = co_await check_(call);
    last_finished_at_ = scheduler_.Now();
    if (!stop_.cancelled()) {
      finished_ = started_;
      if (while_admitting_.cancelled()) while_admitting_ = {};
      if (!health.ok() || *health == Health::kUp) Record(health.status());
    }
    check_finished_.Notify();
  } while (wanted_ > started_ && !open() && !stop_.cancelled());
  checking_ = false;
  co_return absl::OkStatus();
}

void Breaker::RecordServed() {
  if (open() && !while_admitting_.cancelled()) Record(absl::OkStatus());
}

void Breaker::Record(const absl::Status& verdict) {
  const bool changed = open() == verdict.ok();
  if (changed) since_ = scheduler_.WallTime();
  // While it stays open, the new state carries the latest cause.
  if (open()) while_closed_ = {};
  if (!verdict.ok()) {
    while_closed_.Cancel(verdict);
    while_admitting_.Cancel(verdict);
  }
  if (changed) on_change_();
}

}  // namespace ampgw::controller
