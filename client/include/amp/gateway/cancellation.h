#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

#include "absl/time/time.h"

namespace amp::gateway {

// Ends calls from another thread. Any number of calls may share one, and it must outlive them.
// Thread-safe, but not for signal handlers.
class Cancellation {
 public:
  // Calls that use this object, now or later, end with CANCELLED.
  void Cancel();
  bool cancelled() const;

  // Blocks until `timeout` has passed or `Cancel` is called. True if cancelled.
  bool WaitFor(absl::Duration timeout) const;

  // For transports: while it lives, runs `action` on cancellation, or at once if that is past.
  // `action` must not use the `Cancellation`. A null one never fires.
  class Hook {
   public:
    Hook(Cancellation* cancellation, std::function<void()> action);
    Hook(const Hook&) = delete;
    Hook& operator=(const Hook&) = delete;
    ~Hook();

   private:
    Cancellation* cancellation_;
    std::function<void()> action_;
  };

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  bool cancelled_ = false;
  std::list<const std::function<void()>*> actions_;
};

}  // namespace amp::gateway
