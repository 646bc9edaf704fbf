#include "server/operations/locks.h"

#include <algorithm>

namespace ampgw::operations {

bool Locks::Holders::Exclude(const void* owner, Mode mode) const {
  return std::any_of(all.begin(), all.end(), [&](const auto& holder) {
    return holder.first != owner && (mode == Mode::kExclusive || holder.second == Mode::kExclusive);
  });
}

Task<Lock> Locks::Acquire(amp::Upstream upstream, const void* owner, std::string key, Mode mode) {
  for (;;) {
    const auto place = held_.try_emplace({upstream.name(), key}, upstream.scheduler()).first;
    Holders& holders = place->second;
    if (!holders.Exclude(owner, mode)) {
      co_return Lock(&holders,
                     [this, place, own = holders.all.emplace(owner, mode)](Holders* left) {
                       left->all.erase(own);
                       left->released.Notify();
                       if (left->all.empty()) held_.erase(place);
                     });
    }
    co_await Try(holders.released.Wait(upstream.call.cancellation));
  }
}

bool Locks::IsHeldByAnother(const amp::Upstream& upstream, const void* owner,
                            const std::string& key) const {
  const auto found = held_.find({upstream.name(), key});
  return found != held_.end() && found->second.Exclude(owner, Mode::kExclusive);
}

bool Locks::IsAnyHeld(const amp::Upstream& upstream, const std::string& key_prefix) const {
  const auto next = held_.lower_bound({upstream.name(), key_prefix});
  return next != held_.end() && next->first.first == upstream.name() &&
         next->first.second.starts_with(key_prefix);
}

}  // namespace ampgw::operations
