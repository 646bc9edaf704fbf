// Asking several controllers at once.
#pragma once

#include <deque>
#include <utility>
#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "server/amp/upstream.h"
#include "server/async/when_all.h"

namespace ampgw::fleet {

template <typename T>
struct Answer {
  // Under the original call.
  amp::Upstream upstream;
  async::Result<T> result;
  // It came from an expired cache entry, since the controller is down.
  bool stale = false;
};

// How much of the time left before the caller's deadline a fan-out may use.
enum class Patience {
  // Nearly all: the answers are the response.
  kUntilDeadline,
  // Half: there is more to do afterwards.
  kHalf,
};

// When to stop waiting.
absl::Time Cutoff(const amp::Upstream& upstream, Patience patience);
// UNAVAILABLE, for a controller that has not answered by then.
absl::Status TooSlow(const amp::Upstream& upstream);
// For reads beside a write: it ends in time for the write, and for the caller to learn of it.
call::Subcall FollowUp(const amp::Upstream& upstream, Patience patience = Patience::kUntilDeadline);

// Runs `ask(Upstream)`, which gives a Task<T>, on each controller. One that has not answered
// shortly before the caller's deadline gives UNAVAILABLE. Fails only if the call itself is
// cancelled.
template <typename T, typename Ask>
Task<std::vector<Answer<T>>> FanOut(std::vector<amp::Upstream> upstreams, Ask ask,
                                    Patience patience = Patience::kUntilDeadline) {
  std::deque<call::Subcall> parts;
  std::vector<Task<T>> tasks;
  for (const amp::Upstream& upstream : upstreams) {
    parts.emplace_back(upstream.scheduler(), upstream.call, Cutoff(upstream, patience),
                       TooSlow(upstream));
    tasks.push_back(ask(upstream.With(parts.back().call())));
  }
  auto results = co_await Try(async::WhenAll(std::move(tasks)));

  std::vector<Answer<T>> answers;
  for (size_t index = 0; index < upstreams.size(); ++index) {
    const Call& whole = upstreams[index].call;
    co_await Try(whole.cancellation.status());
    const call::Report& report = *parts[index].call().report;
    if (report.cache.has_value()) whole.report->NoteCache(*report.cache, report.age);
    answers.push_back(
        {upstreams[index], std::move(results[index]), report.cache == call::CacheResult::kStale});
  }
  co_return answers;
}

v1::Unreachable UnreachableOf(const std::string& controller, const absl::Status& error);
// For a controller whose answer was stale.
v1::Unreachable ServedStale(const amp::Upstream& upstream);

}  // namespace ampgw::fleet
