#include "server/call/call.h"

#include <algorithm>
#include <utility>

namespace ampgw::call {

absl::string_view CacheResultName(CacheResult result) {
  constexpr absl::string_view kNames[] = {"hit", "miss", "bypass", "stale"};
  return kNames[static_cast<int>(result)];
}

void Report::NoteCache(CacheResult result, absl::Duration entry_age) {
  cache = std::max(cache.value_or(result), result);
  age = std::max(age, entry_age);
}

Call Call::Fresh() const {
  Call copy = *this;
  copy.fresh = true;
  return copy;
}

Call Call::Detached() const {
  return {.origin = origin, .fresh = fresh, .for_write = for_write, .span = span};
}

Subcall::Subcall(async::Scheduler& scheduler, const Call& parent, absl::Time deadline,
                 absl::Status timeout_error)
    : call_(parent.Detached()), follows_parent_(call_.cancellation.Follow(parent.cancellation)) {
  call_.deadline = std::min(deadline, parent.deadline);
  timer_ = scheduler.After(deadline - scheduler.Now(),
                           [cancellation = call_.cancellation, error = std::move(timeout_error)] {
                             cancellation.Cancel(error);
                           });
}

}  // namespace ampgw::call
