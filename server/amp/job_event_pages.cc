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
#include "server/call/proto_time.h"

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

// A rebuilt controller uses the same ids again, so it takes the time too to tell events apart.
struct EventKey {
  static EventKey Of(const v1::JobEvent& event) {
    return {event.id(), absl::ToUnixNanos(call::FromProto(event.created_at()))};
  }
  bool operator==(const EventKey&) const = default;

  // By default, before every event.
  int64_t id = INT64_MIN;
  int64_t nanos = 0;
};

// The events after `start`. NOT_FOUND, so that nothing is cached, if they are fewer than a page or
// if the log lacks `start`: a chain must not lead from one log into another.
Task<LogPart> FetchLogPart(Upstream upstream, int64_t job_id, EventKey start,
                           std::shared_ptr<WantedPage> wanted) {
  Events events = co_await Try(ListEvents(std::move(upstream), job_id));
  FillPage(events, wanted->after_id, wanted->limit, wanted->events.emplace());
  if (start != EventKey()) {
    const auto last_known = std::find_if(events.begin(), events.end(), [start](const auto& event) {
      return EventKey::Of(event) == start;
    });
    if (last_known == events.end()) co_return absl::NotFoundError("another log");
    events.erase(events.begin(), last_known + 1);
  }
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
  co_return EventKey::Of(now->event) == EventKey::Of(event);
}

}  // namespace

Task<Events> ListEventsAfter(Upstream upstream, int64_t job_id, int64_t after_id, size_t limit) {
  const auto wanted = std::make_shared<WantedPage>(WantedPage{after_id, limit});
  Events page;
  for (EventKey start; !upstream.call.fresh && page.size() < limit;) {
    const absl::StatusOr<Shared<LogPart>> part = co_await Cached<LogPart>(
        upstream, std::string(kContentGroup),
        absl::StrCat("events ", job_id, " after ", start.id, " ", start.nanos),
        [=](Upstream own) { return FetchLogPart(std::move(own), job_id, start, wanted); });
    if (wanted->events.has_value()) co_return *std::move(wanted->events);
    if (absl::IsNotFound(part.status())) break;
    co_await Try(part.status());
    const Events& events = (*part)->events;
    FillPage(events, after_id, limit, page);
    start = EventKey::Of(events.back());
  }
  // In a log that only grows, if Amp still has the last event, it has those before it.
  if (page.size() == limit) {
    const bool current = co_await Try(AmpStillHas(upstream, job_id, page.back()));
    if (current) co_return page;
  }
  co_return co_await ListEvents(
      upstream, job_id, [after_id](int64_t id) { return id > after_id; }, limit);
}

}  // namespace ampgw::amp
