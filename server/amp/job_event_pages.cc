// Paging through a job's log, which Amp gives only whole.
//
// A log only grows, so a part of it that was read once holds every page that lies inside it. The
// parts form a chain in the cache: each has the events after the last of the one before. The end of
// the log always comes from Amp.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"

namespace ampgw::amp {
namespace {

using Events = std::vector<v1::JobEvent>;

struct LogPart {
  size_t SpaceUsedLong() const {
    size_t bytes = 0;
    for (const v1::JobEvent& event : events) bytes += event.SpaceUsedLong();
    return bytes;
  }

  // Never empty.
  Events events;
};

// Fills `page` up to `limit` with the events that have an id above `after_id`.
void FillPage(const Events& events, int64_t after_id, size_t limit, Events& page) {
  auto at = std::partition_point(events.begin(), events.end(),
                                 [after_id](const auto& event) { return event.id() <= after_id; });
  for (; at != events.end() && page.size() < limit; ++at) page.push_back(*at);
}

// The page that a call wants. It has `events` if that call itself read the log.
struct WantedPage {
  int64_t after_id;
  size_t limit;
  std::optional<Events> events = {};
};

// NOT_FOUND for a part that is shorter than a page, so that it is not cached.
Task<LogPart> FetchLogPart(Upstream upstream, int64_t job_id, int64_t start,
                           std::shared_ptr<WantedPage> wanted) {
  Events events = co_await Try(ListEvents(std::move(upstream), job_id));
  FillPage(events, wanted->after_id, wanted->limit, wanted->events.emplace());
  std::erase_if(events, [start](const v1::JobEvent& event) { return event.id() <= start; });
  if (events.size() < wanted->limit) co_return absl::NotFoundError("no whole page");
  events.shrink_to_fit();
  co_return LogPart{std::move(events)};
}

// False once the job has been deleted, or its controller rebuilt or restored from a backup.
Task<bool> AmpStillHas(Upstream upstream, int64_t job_id, const v1::JobEvent& event) {
  const absl::StatusOr<EventDetail> now =
      co_await GetEvent(std::move(upstream), job_id, event.id());
  if (absl::IsNotFound(now.status()) || absl::IsInternal(now.status())) co_return false;
  co_await Try(now.status());
  co_return now->event.created_at().seconds() == event.created_at().seconds() &&
      now->event.created_at().nanos() == event.created_at().nanos();
}

}  // namespace

Task<Events> ListEventsAfter(Upstream upstream, int64_t job_id, int64_t after_id, size_t limit) {
  const auto wanted = std::make_shared<WantedPage>(WantedPage{after_id, limit});
  Events page;
  for (int64_t start = INT64_MIN; !upstream.call.fresh && page.size() < limit;) {
    const absl::StatusOr<Shared<LogPart>> part = co_await Cached<LogPart>(
        upstream, std::string(kContentGroup), absl::StrCat("events ", job_id, " after ", start),
        [=](Upstream own) { return FetchLogPart(std::move(own), job_id, start, wanted); });
    if (wanted->events.has_value()) co_return *std::move(wanted->events);
    if (absl::IsNotFound(part.status())) break;
    co_await Try(part.status());
    const Events& events = (*part)->events;
    FillPage(events, after_id, limit, page);
    start = events.back().id();
  }
  // In a log that only grows, the last event vouches for those before it.
  if (page.size() == limit) {
    const bool current = co_await Try(AmpStillHas(upstream, job_id, page.back()));
    if (current) co_return page;
  }
  co_return co_await ListEvents(
      upstream, job_id, [after_id](int64_t id) { return id > after_id; }, limit);
}

}  // namespace ampgw::amp
