// What each caller uses of this replica, against its own limits.
#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "server/call/caller.h"

namespace ampgw::auth {

// Callers are told apart by name, so their counts outlast a reload.
class Usage {
 public:
  struct Refusal {
    // The key in the configuration, such as `max_calls`.
    absl::string_view limit;
    // RESOURCE_EXHAUSTED, with a delay.
    absl::Status status;
  };

  // Counts a new call or stream, unless it refuses it. A caller that has been quiet may spend a
  // second's worth of `calls_per_second` at once.
  std::optional<Refusal> Begin(const call::Caller& caller, bool stream, absl::Time now);
  // Once for each Begin that was not refused.
  void End(const call::Caller& caller, bool stream);

 private:
  struct Counts {
    int calls = 0;
    int streams = 0;
    // When the calls so far would have ended, had they come evenly at the caller's rate.
    absl::Time paid_until = absl::InfinitePast();
  };

  absl::flat_hash_map<std::string, Counts> by_caller_;
};

}  // namespace ampgw::auth
