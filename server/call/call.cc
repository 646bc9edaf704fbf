#include "server/call/call.h"
#include "server/call/error.h"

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
  return {
      .origin = origin, .fresh = fresh, .max_age = max_age, .for_write = for_write, .span = span};
}

absl::Status Call::Shown(absl::Status failure) const {
  if (failure.ok() || view().whole()) return failure;
  const ErrorInfo info = InfoOf(failure);
  const bool in_view = !info.ns.empty() && view().Shows(info.ns);
  return in_view || info.unnamed.empty() ? failure : Unnamed(failure);
}

Call SharedCall(absl::flat_hash_map<std::string, std::string> amp_tokens) {
  return {.origin = std::make_shared<const Origin>(Origin{nullptr, std::move(amp_tokens)})};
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
