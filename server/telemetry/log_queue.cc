#include "server/telemetry/log_queue.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <thread>
#include <utility>

#include "absl/time/clock.h"

namespace ampgw::telemetry {
namespace {

// By kind. Audit lines get less: those that are still queued at the exit are lost.
constexpr size_t kRoomBytes[] = {size_t{256} << 10, size_t{1} << 20};
constexpr absl::Duration kRetryInterval = absl::Milliseconds(100);

bool WritesToFile() {
  struct stat status {};
  if (fstat(fileno(stderr), &status) != 0) return false;
  return S_ISREG(status.st_mode) || (S_ISCHR(status.st_mode) && isatty(fileno(stderr)) == 0);
}

// The number of bytes written, or 0 if standard error has failed.
size_t WriteSome(const std::string& text) {
  while (true) {
    const ssize_t written = write(fileno(stderr), text.data(), text.size());
    if (written >= 0 || (errno != EAGAIN && errno != EINTR)) return std::max<ssize_t>(written, 0);
    pollfd writable = {.fd = fileno(stderr), .events = POLLOUT, .revents = 0};
    poll(&writable, 1, -1);
  }
}

}  // namespace

void LogQueue::Add(Kind kind, std::string line, bool keep) {
  const std::lock_guard lock(mutex_);
  if (lines_.empty() && WritesToFile()) {
    line.erase(0, WriteSome(line));
    if (line.empty()) return;
    write_failed_ = true;
  }
  if (!keep && bytes_[kind] >= kRoomBytes[kind]) {
    ++dropped_[kind];
    ++unreported_drops_;
    return;
  }
  bytes_[kind] += line.size();
  lines_.push_back({kind, std::move(line)});
  if (!std::exchange(thread_started_, true)) std::thread([this] { WriteForever(); }).detach();
  changed_.notify_all();
}

bool LogQueue::Healthy(Kind kind) {
  const std::lock_guard lock(mutex_);
  return !write_failed_ && bytes_[kind] < kRoomBytes[kind];
}

size_t LogQueue::Dropped(Kind kind) {
  const std::lock_guard lock(mutex_);
  return dropped_[kind];
}

void LogQueue::Flush(absl::Duration patience) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, absl::ToChronoMilliseconds(patience), [this] { return lines_.empty(); });
}

void LogQueue::WriteForever() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !lines_.empty(); });
    Line& line = lines_.front();
    lock.unlock();
    const size_t written = WriteSome(line.text);
    lock.lock();
    write_failed_ = written == 0;
    bytes_[line.kind] -= written;
    if (line.text.erase(0, written).empty()) lines_.pop_front();
    if (lines_.empty()) changed_.notify_all();
    const size_t drops = lines_.empty() ? std::exchange(unreported_drops_, 0) : 0;
    lock.unlock();
    if (drops > 0) report_drops_(drops);
    if (written == 0) absl::SleepFor(kRetryInterval);
  }
}

}  // namespace ampgw::telemetry
