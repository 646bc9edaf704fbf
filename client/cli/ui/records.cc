#include "client/cli/ui/records.h"

#include <utility>

#include "server/json/writer.h"

namespace ampgw::cli::ui {

void Records::Put(const std::string& key, std::string value) {
  const std::lock_guard lock(mutex_);
  Record& record = records_[key];
  if (record.value == value) return;
  keys_by_version_.erase(record.version);
  record = {++version_, std::move(value)};
  keys_by_version_.emplace(version_, key);
}

std::string Records::ChangesSince(uint64_t version, absl::Time now) const {
  const std::lock_guard lock(mutex_);
  ampgw::json::Object changed;
  for (auto at = keys_by_version_.upper_bound(version); at != keys_by_version_.end(); ++at)
    changed.Raw(at->second, records_.at(at->second).value);
  return ampgw::json::Object()
      .Raw("version", version_)
      .Raw("now", TimeJson(now))
      .Raw("records", changed.Json())
      .Json();
}

std::string TimeJson(absl::Time time) {
  return time == absl::InfinitePast() ? "null" : absl::StrCat(absl::ToUnixMillis(time));
}

}  // namespace ampgw::cli::ui
