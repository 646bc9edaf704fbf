#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "absl/time/time.h"

namespace ampgw::simulation {

// Every value that something has had. It starts as T().
template <typename T>
class Timeline {
 public:
  struct Entry {
    absl::Time since;
    T value;
  };

  void Set(absl::Time now, const T& value) {
    if (value != current()) entries_.push_back({now, value});
  }

  const T& current() const { return entries_.back().value; }
  const std::vector<Entry>& entries() const { return entries_; }
  size_t IndexAt(absl::Time time) const {
    size_t index = entries_.size() - 1;
    while (entries_[index].since > time) --index;
    return index;
  }
  const T& At(absl::Time time) const { return entries_[IndexAt(time)].value; }

  // Whether `holds` was true at some moment, or at every moment, from `from` until now.
  template <typename Holds = std::identity>
  bool Ever(absl::Time from, Holds holds = {}) const {
    return std::any_of(entries_.begin() + static_cast<ptrdiff_t>(IndexAt(from)), entries_.end(),
                       [&holds](const Entry& entry) { return holds(entry.value); });
  }
  template <typename Holds = std::identity>
  bool Always(absl::Time from, Holds holds = {}) const {
    return !Ever(from, [&holds](const T& value) { return !holds(value); });
  }

 private:
  std::vector<Entry> entries_ = {{absl::InfinitePast(), T()}};
};

}  // namespace ampgw::simulation
