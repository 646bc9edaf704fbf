#include "server/watch/pacer.h"

#include <algorithm>

namespace ampgw::watch {
namespace {

constexpr absl::Duration kHeadStartOfUrgentWork = absl::Seconds(30);
constexpr size_t kTurnsPerLane = 2;

}  // namespace

Task<Pacer::Turn> Pacer::Enter(async::Cancellation cancellation, bool urgent) {
  async::Signal my_turn(scheduler_);
  const absl::Duration head_start = urgent ? kHeadStartOfUrgentWork : absl::ZeroDuration();
  const auto place =
      queue_.emplace(std::pair(scheduler_.Now() - head_start, ++arrivals_), &my_turn).first;
  absl::StatusOr<Turn> turn =
      cancellation.status().ok() ? absl::StatusOr<Turn>(Turn()) : cancellation.status();
  while (turn.ok()) {
    const auto lane = std::min_element(opens_at_.begin(), opens_at_.end());
    const bool next =
        place == queue_.begin() && turns_under_way_ < kTurnsPerLane * opens_at_.size();
    const absl::Time now = scheduler_.Now();
    if (next && *lane <= now) {
      *lane = now + longest_hold_;
      ++turns_under_way_;
      turn = Turn{static_cast<size_t>(lane - opens_at_.begin()), now};
      break;
    }
    const absl::Status woken =
        co_await my_turn.Wait(cancellation, next ? *lane - now : absl::InfiniteDuration());
    if (!woken.ok()) turn = woken;
  }
  queue_.erase(place);
  WakeFirst();
  co_return turn;
}

void Pacer::Leave(const Turn& turn, bool succeeded) {
  const absl::Duration took = scheduler_.Now() - turn.started_at;
  const absl::Duration cost = std::max(took, took / share_);
  opens_at_[turn.lane] += (succeeded ? cost : std::min(cost, longest_hold_)) - longest_hold_;
  --turns_under_way_;
  WakeFirst();
}

void Pacer::WakeFirst() {
  if (!queue_.empty()) queue_.begin()->second->Notify();
}

}  // namespace ampgw::watch
