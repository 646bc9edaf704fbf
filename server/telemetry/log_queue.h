// Gets lines to standard error without ever waiting for its reader.
#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <string>

#include "absl/time/time.h"

namespace ampgw::telemetry {

// A file or /dev/null has no reader to wait for, so it is written at once. Anything else, and what
// a file refuses, is written in order by a thread of its own. Any thread may call any method.
class LogQueue {
 public:
  // Each kind has its own room, so that other lines cannot crowd out audit lines.
  enum Kind { kAudit, kOther };

  // `report_drops` runs on the writing thread when it has caught up, with the number of lines lost
  // since its last run. The thread may be blocked for ever, so a LogQueue is never destroyed.
  explicit LogQueue(std::function<void(size_t)> report_drops)
      : report_drops_(std::move(report_drops)) {}
  ~LogQueue() = delete;

  // Drops the line if its kind has no room, unless `keep`.
  void Add(Kind kind, std::string line, bool keep);
  // False while that kind's room is used up, or standard error is refusing writes.
  bool Healthy(Kind kind);
  size_t Dropped(Kind kind);
  // Waits until all is written, or `patience` has passed.
  void Flush(absl::Duration patience);

 private:
  struct Line {
    Kind kind;
    std::string text;
  };

  [[noreturn]] void WriteForever();

  const std::function<void(size_t)> report_drops_;
  std::mutex mutex_;
  std::condition_variable changed_;
  // The first stays here until all of it is written.
  std::deque<Line> lines_;
  std::array<size_t, 2> bytes_ = {};
  std::array<size_t, 2> dropped_ = {};
  size_t unreported_drops_ = 0;
  bool write_failed_ = false;
  bool thread_started_ = false;
};

}  // namespace ampgw::telemetry
