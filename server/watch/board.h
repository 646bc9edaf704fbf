// What WatchJobs readers read of one controller: every job as it stands, and a log of the changes.
// Both hold finished pieces of responses, which all readers share.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/types/span.h"
#include "server/call/wire.h"
#include "server/watch/job_log.h"
#include "server/watch/options.h"

namespace ampgw::watch {

// What filters go by.
struct Subject {
  std::string dataset;
  std::string kind;
  bool fills_tables = false;
};

// An empty field matches every job.
struct JobFilter {
  bool Matches(const Subject& subject) const;
  auto operator<=>(const JobFilter&) const = default;

  std::string ns;
  std::string dataset;
  std::string kind;
  bool include_settled = false;
  bool include_progress = false;
};

class Board {
 public:
  struct Entry {
    Stamp stamp;
    std::shared_ptr<const Subject> subject;
    // A change with the job alone; and one with its progress too, or null.
    call::Bytes job;
    call::Bytes with_progress = nullptr;
    // Readers have had the events up to this id. Unset: up to the one that made `stamp`.
    std::optional<int64_t> last_event_id = {};
    // False for a new job whose first change has not been logged.
    bool announced = true;
    bool has_error = false;
    // The positions of its last change and of its last progress.
    uint64_t changed = 0;
    uint64_t progressed = 0;
    absl::Time missing_since = absl::InfiniteFuture();
  };

  // One reader's place: first in the jobs, by id, and then in the log.
  class Cursor {
   public:
    // `board` and `filter` must outlive it.
    Cursor(Board& board, const JobFilter& filter);
    Cursor(const Cursor&) = delete;
    ~Cursor() { board_.cursors_.erase(number_); }

    // Adds pieces to `wire` until there are no more or they have used up `room`. False if changes
    // that it had not read have been dropped.
    bool Read(call::Wire& wire, size_t& room);
    // It has given the whole snapshot.
    bool caught_up() const { return caught_up_; }

   private:
    friend class Board;

    bool ReadSnapshot(call::Wire& wire, size_t& room);

    Board& board_;
    const JobFilter& filter_;
    const uint64_t number_;
    // Unset once it is past the last job.
    std::optional<int64_t> next_id_ = 0;
    const uint64_t start_;
    uint64_t position_;
    // The snapshot leaves out jobs that changed meanwhile, so it is whole only at this position.
    uint64_t whole_at_ = 0;
    bool caught_up_ = false;
  };

  std::map<int64_t, Entry>& entries() { return entries_; }

  // Puts a job on the board without logging a change.
  Entry& Enter(const v1::Job& job);
  // Each logs a change of a job that is on the board.
  void Update(const v1::Job& job, absl::Span<const v1::JobEvent> events, absl::Time now);
  void UpdateProgress(const v1::Job& job, const v1::JobProgress& progress, absl::Time now);
  void Remove(int64_t id, absl::Time now);

  // Drops the changes that every reader has passed, and old ones beyond the limit on the backlog.
  void Trim(const Options& options, absl::Time now);
  // The position of the next change.
  uint64_t end() const { return first_ + changes_.size(); }

 private:
  enum class Audience { kAll, kIncludeSettled, kIncludeProgress };
  struct Change {
    int64_t job_id;
    std::shared_ptr<const Subject> subject;
    Audience audience;
    call::Bytes piece;
    absl::Time at;
  };

  void Log(Change change);
  bool IsFor(const JobFilter& filter, uint64_t position) const;

  std::map<int64_t, Entry> entries_;
  std::deque<Change> changes_;
  uint64_t first_ = 1;
  size_t backlog_bytes_ = 0;
  std::map<uint64_t, const Cursor*> cursors_;
  uint64_t cursors_made_ = 0;
};

}  // namespace ampgw::watch
