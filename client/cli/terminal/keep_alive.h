// Breaks long silences, which CI systems take for a hang.
#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "absl/time/time.h"
#include "amp/gateway/cancellation.h"

namespace ampgw::cli {

class KeepAlive {
 public:
  // While this lives, `speak` runs on another thread after each `period` in which nothing spoke. So
  // no silence is longer than two of them.
  KeepAlive(absl::Duration period, std::function<void()> speak);
  KeepAlive(const KeepAlive&) = delete;
  ~KeepAlive();

  // Runs `work`, never at the same time as `speak`. It says whether it has printed something.
  void Run(const std::function<bool()>& work);

 private:
  std::mutex mutex_;
  bool has_spoken_ = false;
  amp::gateway::Cancellation stop_;
  std::thread thread_;
};

}  // namespace ampgw::cli
