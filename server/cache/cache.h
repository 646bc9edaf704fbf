// A bounded store of fetched values, in which equal concurrent misses share one fetch.
#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/async/task.h"
#include "server/async/wait.h"
#include "server/call/call.h"
#include "server/telemetry/metrics.h"

namespace ampgw::cache {

struct Options {
  size_t max_bytes = size_t{128} << 20;
  // Counted from the start of the fetch, so that it bounds staleness.
  absl::Duration ttl = absl::Seconds(5);
  absl::Duration not_found_ttl = absl::Seconds(1);
  // How long after its expiry an entry may stand in for a source that is down or says 429.
  absl::Duration max_stale = absl::Minutes(5);
};

// No part holds a NUL. One key always holds one type.
struct Key {
  absl::string_view source;
  absl::string_view credential;
  // The unit of invalidation.
  absl::string_view group;
  absl::string_view item;
};

enum class Lifetime {
  // Expires, and a fresh call fetches it again.
  kMutable,
  // Stays until it is evicted, and does not show in the call's report.
  kImmutable,
};

// What a fetch gives.
struct Item {
  std::shared_ptr<const void> value;
  // The memory that the value holds.
  size_t bytes = 0;
};

class Cache {
 public:
  // Runs under a call of its own, which is cancelled when its last waiter leaves.
  using Fetch = std::function<Task<Item>(Call)>;

  Cache(async::Scheduler& scheduler, telemetry::Metrics& metrics, Options options)
      : scheduler_(scheduler), metrics_(metrics), options_(options) {}

  // The stored value or NOT_FOUND, or else what `fetch` gives. Notes which in the call's report.
  // `key` need not outlive this function.
  Task<std::shared_ptr<const void>> Get(Call call, const Key& key, Lifetime lifetime, Fetch fetch);

  // A user's own note, made on first use. It stays until it is evicted or invalidated, and is no
  // lookup to the metrics.
  template <typename T>
  std::shared_ptr<T> Memo(const Key& key) {
    const std::string joined = Joined(key);
    if (const Entry* entry = Find(joined, Lifetime::kImmutable, absl::ZeroDuration())) {
      return std::const_pointer_cast<T>(std::static_pointer_cast<const T>(*entry->value));
    }
    auto memo = std::make_shared<T>();
    Store(joined, memo, sizeof(T), scheduler_.Now());
    return memo;
  }

  // Drops a group's entries under every credential. Its fetches under way are from now on neither
  // stored nor joined. An empty `group` is all of the source's.
  void Invalidate(absl::string_view source, absl::string_view group);
  // The same for everything that was fetched with one credential.
  void Forget(absl::string_view source, absl::string_view credential);

  void Reconfigure(Options options);
  size_t bytes() const { return bytes_; }

 private:
  using Value = absl::StatusOr<std::shared_ptr<const void>>;

  struct Entry {
    Value value;
    absl::Time fetched_at;
    size_t bytes = 0;
    std::list<const std::string*>::iterator place_in_use_order;
  };
  using Entries = std::map<std::string, Entry>;

  struct Flight;

  static std::string Joined(const Key& key);

  Task<std::shared_ptr<const void>> Lookup(Call call, std::string key, Lifetime lifetime,
                                           Fetch fetch);
  std::shared_ptr<Flight> JoinOrStart(const Call& call, const std::string& key, Lifetime lifetime,
                                      const Fetch& fetch);
  void Land(const std::string& key, Flight& flight, Lifetime lifetime, absl::StatusOr<Item> item);
  // Takes `flight` out of the table, and says whether it was still there.
  bool Detach(const std::string& key, const Flight& flight);
  void Note(const Call& call, Lifetime lifetime, call::CacheResult result, absl::Time fetched_at);

  // The entry, if it is at most `grace` past its expiry. Counts as a use.
  const Entry* Find(const std::string& key, Lifetime lifetime, absl::Duration grace);
  void Store(const std::string& key, Value value, size_t value_bytes, absl::Time fetched_at);
  Entries::iterator Erase(Entries::iterator entry);
  void ErasePrefix(const std::string& prefix);
  void Evict();

  async::Scheduler& scheduler_;
  telemetry::Metrics& metrics_;
  Options options_;
  // Both are ordered, so that a group or a credential is a range.
  Entries entries_;
  std::map<std::string, std::shared_ptr<Flight>> flights_;
  // The keys of `entries_`, least recently used first.
  std::list<const std::string*> use_order_;
  size_t bytes_ = 0;
};

}  // namespace ampgw::cache
