#pragma once

#include <functional>
#include <utility>

#include "absl/status/statusor.h"

namespace amp::gateway {

// A list's pages, for one range-based `for`. Each is fetched when the loop reaches it, and an error
// is the last element.
template <typename Response>
class PageRange {
 public:
  // Fetches the page after `previous`, or the first if that is null.
  using Fetch = std::function<absl::StatusOr<Response>(const Response* previous)>;

  struct End {};

  class Iterator {
   public:
    explicit Iterator(const Fetch& fetch) : fetch_(fetch), page_(fetch(nullptr)) {}

    const absl::StatusOr<Response>& operator*() const { return page_; }
    bool operator!=(End) const { return !done_; }
    Iterator& operator++() {
      done_ = !page_.ok() || page_->next_page_token().empty();
      if (!done_) page_ = fetch_(&*page_);
      return *this;
    }

   private:
    Fetch fetch_;
    absl::StatusOr<Response> page_;
    bool done_ = false;
  };

  explicit PageRange(Fetch fetch) : fetch_(std::move(fetch)) {}

  Iterator begin() const { return Iterator(fetch_); }
  End end() const { return {}; }

 private:
  Fetch fetch_;
};

}  // namespace amp::gateway
