#include "server/fleet/version_search.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "server/amp/datasets.h"

namespace ampgw::fleet {
namespace {

constexpr absl::Duration kSlowAnswer = absl::Milliseconds(250);

// What the last search for one dataset showed of one controller. It is kept in the dataset's group
// of the cache, so a write to the dataset forgets it.
struct LastSearch {
  bool slow_and_absent = false;
  absl::Time asked_at = {};
  // A lookup is running in the background.
  bool repeating = false;
};

std::shared_ptr<LastSearch> LastSearchOf(const amp::Upstream& upstream,
                                         const amp::DatasetRef& dataset) {
  const controller::Controller& controller = *upstream.controller;
  return controller.environment().cache.Memo<LastSearch>(
      {controller.name(), controller.CredentialKey(upstream.call), dataset.Dataset(), "search"});
}

Task<VersionList> TimedLookup(amp::Upstream upstream, amp::DatasetRef dataset, bool in_background) {
  const std::shared_ptr<LastSearch> last = LastSearchOf(upstream, dataset);
  const absl::Time began = upstream.scheduler().Now();
  if (in_background) last->repeating = true;
  absl::StatusOr<VersionList> list = co_await amp::ListVersions(upstream, dataset);
  if (in_background) last->repeating = false;
  const bool slow = upstream.scheduler().Now() - began >= kSlowAnswer;
  // A lookup that hit the cache, or joined another's fetch, may be quick where Amp is not.
  const bool timed_amp = in_background && upstream.call.report->cache != call::CacheResult::kHit;
  if (list.ok() || slow || timed_amp) last->slow_and_absent = slow && !list.ok();
  if (slow || timed_amp) last->asked_at = began;
  co_return list;
}

// Whether a tag shows that `revision` is there. Any list has the empty one.
bool Shows(const v1::ListDatasetVersionsResponse& list, const std::string& revision) {
  if (revision == amp::kLatest) return !list.latest_hash().empty();
  if (revision == amp::kDev) return !list.dev_hash().empty();
  return revision.empty() || revision == list.dev_hash() ||
         std::any_of(list.versions().begin(), list.versions().end(), [&](const auto& version) {
           return version.version() == revision || version.manifest_hash() == revision;
         });
}

Task<std::vector<Answer<VersionList>>> AskEach(std::vector<amp::Upstream> upstreams,
                                               const amp::DatasetRef& dataset) {
  return FanOut<VersionList>(
      std::move(upstreams),
      [dataset](amp::Upstream one) { return TimedLookup(std::move(one), dataset, false); },
      Patience::kHalf);
}

}  // namespace

Task<std::vector<Answer<VersionList>>> AskForVersions(std::vector<amp::Upstream> upstreams,
                                                      amp::DatasetRef dataset) {
  std::vector<amp::Upstream> awaited;
  for (const amp::Upstream& one : upstreams) {
    const std::shared_ptr<LastSearch> last = LastSearchOf(one, dataset);
    if (!last->slow_and_absent || one.call.fresh ||
        one.scheduler().Now() - last->asked_at >= one.call.max_age) {
      awaited.push_back(one);
    } else if (!last->repeating) {
      async::Spawn(TimedLookup(one.With(one.call.Detached()), dataset, true), [](const auto&) {});
    }
  }
  std::vector<Answer<VersionList>> answers = co_await Try(AskEach(std::move(awaited), dataset));
  const auto holds = [&dataset](const Answer<VersionList>& answer) {
    return answer.result.ok() && Shows(**answer.result, dataset.revision);
  };
  if (answers.size() == upstreams.size() || std::any_of(answers.begin(), answers.end(), holds))
    co_return answers;
  co_return co_await AskEach(std::move(upstreams), dataset);
}

}  // namespace ampgw::fleet
