// What the pages show, as JSON values by key. A page is only a version number, so any number of
// them share one copy. page/wire.d.ts has the values' forms.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "absl/time/time.h"

namespace ampgw::cli::ui {

// Thread-safe.
class Records {
 public:
  // The same value again is no change.
  void Put(const std::string& key, std::string value);
  void Remove(const std::string& key) { Put(key, "null"); }

  // The present version, and each record that has changed after `version`.
  std::string ChangesSince(uint64_t version, absl::Time now) const;

 private:
  struct Record {
    uint64_t version = 0;
    std::string value;
  };

  mutable std::mutex mutex_;
  uint64_t version_ = 0;
  std::map<std::string, Record> records_;
  std::map<uint64_t, std::string> keys_by_version_;
};

// Unix milliseconds, or `null` for the infinite past, which stands for never.
std::string TimeJson(absl::Time time);

}  // namespace ampgw::cli::ui
