// The waits that a controller, or a proxy before it, has asked for with `Retry-After`.
#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/http/transport.h"

namespace ampgw::controller {

// The wait that a 429 or a 503 asks for, up to a minute, or else zero. A date is measured from the
// reply's own `Date`, or from `amp_time` if it has none.
absl::Duration RequestedPause(const http::Reply& reply, absl::Time amp_time);

// One for each credential. Times are on the scheduler's Now() clock.
class Pauses {
 public:
  // Never shortens a pause.
  void Start(const std::string& credential, int http_status, absl::Time now, absl::Duration length);
  // OK, or the error of a read that is held back, with the time left as its retry delay.
  absl::Status Check(const std::string& controller, const std::string& credential, absl::Time now);
  bool empty() const { return pauses_.empty(); }

 private:
  struct Pause {
    absl::Time until = absl::InfinitePast();
    int http_status = 0;
  };
  absl::flat_hash_map<std::string, Pause> pauses_;
};

}  // namespace ampgw::controller
