#include "server/cache/cache.h"

#include <optional>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/trace/tracer.h"

namespace ampgw::cache {
namespace {

constexpr absl::string_view kSeparator("\0", 1);
// An entry's nodes in the map and the list, and its value's control block.
constexpr size_t kEntryOverheadBytes = 256;
// Freeing a value of this size, in small pieces, takes about a millisecond.
constexpr size_t kLargestValueFreedOnLoop = size_t{1} << 20;

// Whether the source answered, so that an older entry must not be used again.
bool IsRefusal(const absl::Status& status) {
  return !absl::IsUnavailable(status) && !absl::IsCancelled(status) &&
         !absl::IsResourceExhausted(status);
}

// Whether the source is down or asks for less load, so that an expired entry may stand in.
bool AllowsStale(const absl::Status& status) {
  return absl::IsUnavailable(status) ||
         (absl::IsResourceExhausted(status) && call::InfoOf(status).http_status == 429);
}

// Adds each distinct `source\0credential\0` among the keys of `table`.
template <typename Table>
void CollectCredentials(const Table& table, const std::string& source_prefix,
                        std::set<std::string>& prefixes) {
  auto at = table.lower_bound(source_prefix);
  while (at != table.end() && absl::StartsWith(at->first, source_prefix)) {
    const std::string stem = at->first.substr(0, at->first.find('\0', source_prefix.size()));
    prefixes.insert(stem + '\0');
    at = table.lower_bound(stem + '\1');
  }
}

}  // namespace

struct Cache::Flight {
  Flight(async::Scheduler& scheduler, const Call& starter)
      : call(starter.Detached()), started_at(scheduler.Now()), landed(scheduler) {
    // Only a hint of how soon an answer is wanted: the fetch goes on for as long as anyone waits.
    call.deadline = starter.deadline;
  }

  Call call;
  absl::Time started_at;
  async::Signal landed;
  std::optional<Value> value;
  int waiters = 0;
  // The fetch that this one would have joined, had it not been waiting for another caller's turn.
  std::weak_ptr<Flight> passed;
};

std::string Cache::Joined(const Key& key) {
  return absl::StrCat(key.source, kSeparator, key.credential, kSeparator, key.group, kSeparator,
                      key.item);
}

Task<std::shared_ptr<const void>> Cache::Get(Call call, const Key& key, Lifetime lifetime,
                                             Fetch fetch) {
  return Lookup(std::move(call), Joined(key), lifetime, std::move(fetch));
}

Task<std::shared_ptr<const void>> Cache::Lookup(Call call, std::string key, Lifetime lifetime,
                                                Fetch fetch) {
  const bool bypass = call.fresh && lifetime == Lifetime::kMutable;
  const auto find = [&](absl::Duration grace) -> const Entry* {
    const Entry* entry = bypass ? nullptr : Find(key, lifetime, grace);
    const bool too_old = entry != nullptr && lifetime == Lifetime::kMutable &&
                         scheduler_.Now() - entry->fetched_at >= call.max_age;
    return too_old ? nullptr : entry;
  };
  if (const Entry* entry = find(absl::ZeroDuration())) {
    Note(call, lifetime, call::CacheResult::kHit, entry->fetched_at);
    co_return entry->value;
  }

  const std::shared_ptr<Flight> flight = JoinOrStart(call, key, lifetime, fetch);
  if (call.span != nullptr && flight->call.span != nullptr) call.span->LinkTo(*flight->call.span);
  ++flight->waiters;
  while (!flight->value.has_value() && !call.cancellation.cancelled()) {
    (co_await flight->landed.Wait(call.cancellation)).IgnoreError();
  }
  --flight->waiters;
  if (!flight->value.has_value()) {
    if (flight->waiters == 0) {
      Detach(key, *flight);
      flight->call.cancellation.Cancel(absl::CancelledError("every caller left"));
    }
    co_return call.cancellation.status();
  }

  if (AllowsStale(flight->value->status())) {
    const Entry* entry = find(options_.max_stale);
    if (entry != nullptr && entry->value.ok()) {
      Note(call, lifetime, call::CacheResult::kStale, entry->fetched_at);
      co_return entry->value;
    }
  }
  Note(call, lifetime, bypass ? call::CacheResult::kBypass : call::CacheResult::kMiss,
       scheduler_.Now());
  // The fetch may be another caller's.
  if (!flight->value->ok()) co_return call.Shown(flight->value->status());
  co_return *flight->value;
}

std::shared_ptr<Cache::Flight> Cache::JoinOrStart(const Call& call, const std::string& key,
                                                  Lifetime lifetime, const Fetch& fetch) {
  const auto may_answer = [&](const Flight& flight) {
    // A fetch that began more than a TTL ago may hold a value that is already too old.
    const absl::Duration age = scheduler_.Now() - flight.started_at;
    const bool recent = lifetime == Lifetime::kImmutable ||
                        (!call.fresh && age <= options_.ttl && age < call.max_age);
    // A write must not wait behind reads in the source's queue.
    return recent && (!call.for_write || flight.call.for_write) && !flight.value.has_value() &&
           !flight.call.cancellation.cancelled();
  };
  const auto found = flights_.find(key);
  const std::shared_ptr<Flight> newest =
      found != flights_.end() && may_answer(*found->second) ? found->second : nullptr;
  for (auto other = newest; other != nullptr && may_answer(*other); other = other->passed.lock()) {
    // Nor must one caller wait behind another's backlog.
    if (other->call.report->requests_queued == 0 || other->call.queue_name() == call.queue_name()) {
      return other;
    }
  }
  auto flight = std::make_shared<Flight>(scheduler_, call);
  flight->passed = newest;
  flights_[key] = flight;
  async::Spawn(fetch(flight->call), [this, key, flight, lifetime](absl::StatusOr<Item> item) {
    Land(key, *flight, lifetime, std::move(item));
  });
  return flight;
}

void Cache::Land(const std::string& key, Flight& flight, Lifetime lifetime,
                 absl::StatusOr<Item> item) {
  flight.value = item.ok() ? Value(item->value) : Value(item.status());
  const bool newest = Detach(key, flight);
  const bool answered = item.ok() || IsRefusal(item.status());
  // A fetch that another has overtaken is not stored, but still outdates what came before it.
  if (const auto old = entries_.find(key);
      answered && old != entries_.end() && (newest || old->second.fetched_at < flight.started_at)) {
    Erase(old);
  }
  if (newest && answered) {
    if (item.ok()) {
      Store(key, *flight.value, item->bytes, flight.started_at);
    } else if (absl::IsNotFound(item.status()) && lifetime == Lifetime::kMutable) {
      Store(key, *flight.value, item.status().message().size() + kEntryOverheadBytes,
            flight.started_at);
    }
  }
  flight.landed.Notify();
}

bool Cache::Detach(const std::string& key, const Flight& flight) {
  const auto found = flights_.find(key);
  if (found == flights_.end() || found->second.get() != &flight) return false;
  flights_.erase(found);
  return true;
}

void Cache::Note(const Call& call, Lifetime lifetime, call::CacheResult result,
                 absl::Time fetched_at) {
  metrics_.CacheLookup(call::CacheResultName(result));
  if (lifetime == Lifetime::kMutable) call.report->NoteCache(result, scheduler_.Now() - fetched_at);
}

void Cache::Invalidate(absl::string_view source, absl::string_view group) {
  const std::string source_prefix = absl::StrCat(source, kSeparator);
  if (group.empty()) return ErasePrefix(source_prefix);
  std::set<std::string> credentials;
  CollectCredentials(entries_, source_prefix, credentials);
  CollectCredentials(flights_, source_prefix, credentials);
  for (const std::string& prefix : credentials)
    ErasePrefix(absl::StrCat(prefix, group, kSeparator));
}

void Cache::Forget(absl::string_view source, absl::string_view credential) {
  ErasePrefix(absl::StrCat(source, kSeparator, credential, kSeparator));
}

void Cache::Reconfigure(Options options) {
  options_ = options;
  Evict();
}

const Cache::Entry* Cache::Find(const std::string& key, Lifetime lifetime, absl::Duration grace) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  const Entry& entry = found->second;
  const absl::Duration ttl =
      entry.value.ok() ? options_.ttl : std::min(options_.ttl, options_.not_found_ttl);
  if (lifetime == Lifetime::kMutable && scheduler_.Now() - entry.fetched_at >= ttl + grace) {
    return nullptr;
  }
  use_order_.splice(use_order_.end(), use_order_, entry.place_in_use_order);
  return &entry;
}

void Cache::Store(const std::string& key, Value value, size_t value_bytes, absl::Time fetched_at) {
  const size_t bytes = value_bytes + key.size() + kEntryOverheadBytes;
  if (bytes > options_.max_bytes) return;
  const auto entry = entries_.emplace(key, Entry{std::move(value), fetched_at, bytes, {}}).first;
  entry->second.place_in_use_order = use_order_.insert(use_order_.end(), &entry->first);
  bytes_ += bytes;
  Evict();
}

Cache::Entries::iterator Cache::Erase(Entries::iterator entry) {
  bytes_ -= entry->second.bytes;
  use_order_.erase(entry->second.place_in_use_order);
  metrics_.CacheSize(bytes_);
  if (entry->second.bytes > kLargestValueFreedOnLoop) {
    scheduler_.Offload([value = *std::move(entry->second.value)]() mutable { value.reset(); },
                       [] {});
  }
  return entries_.erase(entry);
}

void Cache::ErasePrefix(const std::string& prefix) {
  auto entry = entries_.lower_bound(prefix);
  while (entry != entries_.end() && absl::StartsWith(entry->first, prefix)) entry = Erase(entry);
  auto flight = flights_.lower_bound(prefix);
  while (flight != flights_.end() && absl::StartsWith(flight->first, prefix)) {
    flight = flights_.erase(flight);
  }
}

void Cache::Evict() {
  while (bytes_ > options_.max_bytes) Erase(entries_.find(*use_order_.front()));
  metrics_.CacheSize(bytes_);
}

}  // namespace ampgw::cache
