// What one call carries through the modules.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "server/async/cancellation.h"
#include "server/async/scheduler.h"
#include "server/call/caller.h"
#include "server/call/trace_headers.h"

namespace ampgw::trace {
class Span;
}

namespace ampgw::call {

// What came with the request. Every text but `subject` is safe to put in an HTTP header.
struct Origin {
  // Null for work that the gateway does for itself or for many callers, as a poller does.
  std::shared_ptr<const Caller> caller;
  // The caller's own Amp tokens, by controller.
  absl::flat_hash_map<std::string, std::string> amp_tokens;
  // Passed on to Amp when not empty.
  TraceHeaders trace_headers = {};
  std::string request_id = {};
  // Of the signed token that identified the caller, if one did. The time is on the wall clock.
  std::string subject = {};
  absl::Time expires_at = absl::InfiniteFuture();
};

// When a call makes several lookups, the last of these that occurred describes it.
enum class CacheResult { kHit, kMiss, kBypass, kStale };

// `hit`, `miss`, `bypass` or `stale`.
absl::string_view CacheResultName(CacheResult result);

// What the modules learnt while serving the call, for its response metadata.
struct Report {
  void NoteCache(CacheResult result, absl::Duration entry_age);

  // Unset when the call used no cached kind of read.
  std::optional<CacheResult> cache;
  // Of the oldest entry that it used.
  absl::Duration age;

  // A reply was too large to decode on the loop, so what was made of it may be large too.
  bool had_large_reply = false;
  // How many of its requests wait in a controller's queue now.
  int requests_queued = 0;
};

// Cheap to copy; copies share the cancellation and the report.
//
// Work ends through `cancellation` alone: whoever makes a Call with a deadline cancels it then. The
// deadline itself is for work that wants to stop early and answer with what it has.
struct Call {
  // For a call that has one.
  const Caller& caller() const { return *origin->caller; }
  // Work with no caller sees everything. Whoever hands its results on applies their own view.
  View view() const { return origin->caller ? caller().view() : View::Everything(); }
  // Whose turn its requests take in a queue. All work with no caller has one name.
  absl::string_view queue_name() const {
    return origin->caller ? absl::string_view(caller().name) : absl::string_view();
  }
  // The failure of a read, as this call may be told it. The gateway reads beyond a team's view on
  // its behalf, so a team gets it Unnamed unless it is known to be about something in that view.
  absl::Status Shown(absl::Status failure) const;

  // This call, but asking Amp rather than the cache.
  Call Fresh() const;
  // A call from the same origin, in the same trace, for work that may outlive this one. It has its
  // own cancellation and report, and no deadline.
  Call Detached() const;

  std::shared_ptr<const Origin> origin;
  // On the scheduler's Now() clock.
  absl::Time deadline = absl::InfiniteFuture();
  // Never answer from the cache.
  bool fresh = false;
  // Use nothing mutable that was fetched this long ago or more, not even in an outage.
  absl::Duration max_age = absl::InfiniteDuration();
  // Part of a write: its requests may use the share of a controller's cap that is kept for writes.
  bool for_write = false;
  async::Cancellation cancellation = {};
  std::shared_ptr<Report> report = std::make_shared<Report>();
  // Null unless the call is traced.
  std::shared_ptr<trace::Span> span = nullptr;
};

// For work with no caller. It has these Amp tokens, and no trace or request id.
Call SharedCall(absl::flat_hash_map<std::string, std::string> amp_tokens = {});

// Part of a call that ends sooner. While this lives, call() is cancelled with its parent, and with
// `timeout_error` at `deadline`. It has a report of its own.
class Subcall {
 public:
  Subcall(async::Scheduler& scheduler, const Call& parent, absl::Time deadline,
          absl::Status timeout_error);

  const Call& call() const { return call_; }

 private:
  Call call_;
  async::Subscription follows_parent_;
  async::Timer timer_;
};

}  // namespace ampgw::call

namespace ampgw {
using call::Call;
}  // namespace ampgw
