#include "server/watch/progress/job_log.h"

#include <algorithm>
#include <iterator>

#include "server/amp/jobs.h"
#include "server/amp/rules/retry.h"
#include "server/call/proto_time.h"

namespace ampgw::watch {
namespace {

absl::Time TimeOf(const v1::JobEvent& event) { return call::FromProto(event.created_at()); }

bool IsScheduling(const v1::JobEvent& event) { return event.status() == v1::JOB_STATUS_SCHEDULED; }

}  // namespace

Stamp Stamp::Of(const v1::Job& job) {
  return {call::FromProto(job.created_at()), call::FromProto(job.updated_at()), job.status()};
}

bool JobLog::DropKnown(std::vector<v1::JobEvent>& from_amp) const {
  const auto same = [](const v1::JobEvent& left, const v1::JobEvent& right) {
    return left.id() == right.id() && TimeOf(left) == TimeOf(right);
  };
  const auto [known, told] =
      std::mismatch(events_.begin(), events_.end(), from_amp.begin(), from_amp.end(), same);
  if (known != events_.end() && told != from_amp.end()) return false;
  from_amp.erase(from_amp.begin(), told);
  return true;
}

void JobLog::Append(std::vector<v1::JobEvent> events) {
  std::move(events.begin(), events.end(), std::back_inserter(events_));
}

Fit JobLog::FitOf(const v1::Job& job) const {
  if (events_.empty()) return Fit::kLogBehind;
  const Stamp state = Stamp::Of(job);
  const size_t count = events_.size() - (IsBackfilled(events_.size() - 1) ? 1 : 0);
  const v1::JobEvent& last = events_[count - 1];
  if (const std::optional<size_t> index = IndexOf(state)) {
    // Two first deploys at once log SCHEDULED twice, and only one of them touches the job.
    const bool scheduled_twice =
        *index + 2 == count && count <= 3 && IsScheduling(last) &&
        (IsScheduling(events_[*index]) || state.status == v1::JOB_STATUS_RUNNING);
    return *index + 1 >= count || scheduled_twice ? Fit::kExact : Fit::kLogAhead;
  }
  if (last.status() == state.status) {
    // A job from before Amp kept a log has one made-up event.
    return count == 1 && !IsScheduling(last) ? Fit::kExact : Fit::kLogBehind;
  }
  // No job changes before its first event, unless that event is made up.
  if (state.updated_at < TimeOf(last)) return count == 1 ? Fit::kExact : Fit::kLogAhead;
  return RanOutOfAttempts(job, last) ? Fit::kExact : Fit::kLogBehind;
}

bool JobLog::IsOlder(const Stamp& state, const Stamp& other) const {
  // Times are those of the transactions' starts, so the log's order is more reliable.
  const std::optional<size_t> index = IndexOf(state);
  const std::optional<size_t> other_index = IndexOf(other);
  if (index.has_value() && other_index.has_value()) return *index < *other_index;
  return state.updated_at < other.updated_at;
}

size_t JobLog::PlaceAfter(const Stamp& state) const {
  const std::optional<size_t> index = IndexOf(state);
  if (!index.has_value()) return PlaceAfter(state.updated_at);
  return *index + (IsBackfilled(*index + 1) ? 2 : 1);
}

size_t JobLog::PlaceAfter(absl::Time time) const {
  size_t place = events_.size();
  while (place > 0 && TimeOf(events_[place - 1]) > time) --place;
  return place;
}

size_t JobLog::PlaceAfterId(int64_t event_id) const {
  const auto not_later = [event_id](const v1::JobEvent& event) { return event.id() <= event_id; };
  return std::partition_point(events_.begin(), events_.end(), not_later) - events_.begin();
}

size_t JobLog::PlaceAfterStateAt(absl::Time time) const {
  for (size_t place = events_.size(); place > 0; --place) {
    if (TimeOf(events_[place - 1]) == time) return IsBackfilled(place) ? place + 1 : place;
  }
  return FirstAfter(time);
}

size_t JobLog::FirstAfter(absl::Time time) const {
  const auto later = [time](const v1::JobEvent& event) { return TimeOf(event) > time; };
  return std::find_if(events_.begin(), events_.end(), later) - events_.begin();
}

const v1::JobError* JobLog::ErrorAt(const Stamp& state) const {
  for (size_t place = PlaceAfter(state); place > 0; --place) {
    const v1::JobEvent& event = events_[place - 1];
    if (amp::IsFailure(event.status())) return event.has_error() ? &event.error() : nullptr;
  }
  return nullptr;
}

std::optional<size_t> JobLog::IndexOf(const Stamp& state) const {
  for (size_t place = events_.size(); place > 0; --place) {
    const v1::JobEvent& event = events_[place - 1];
    if (event.status() == state.status && TimeOf(event) == state.updated_at) return place - 1;
  }
  return std::nullopt;
}

// A job from before Amp kept a log starts with a made-up event of its status then. Unless that or a
// later event was SCHEDULED, a later migration added one. Both have the time of the job's creation.
bool JobLog::IsBackfilled(size_t index) const {
  return index < events_.size() && !IsScheduling(events_.front()) && IsScheduling(events_[index]) &&
         TimeOf(events_[index]) == TimeOf(events_.front());
}

// Amp then turns ERROR into FATAL with no event.
bool JobLog::RanOutOfAttempts(const v1::Job& job, const v1::JobEvent& last) const {
  if (job.status() != v1::JOB_STATUS_FATAL || last.status() != v1::JOB_STATUS_ERROR) {
    return false;
  }
  const std::optional<uint64_t> allowed = amp::MaxAttemptsOf(job);
  return allowed.has_value() && amp::CountAttempts(events_) >= *allowed;
}

}  // namespace ampgw::watch
