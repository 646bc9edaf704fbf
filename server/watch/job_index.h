// What WatchJobs readers read of one controller: every job as it stands, and a log of the changes.
// Both hold finished pieces of responses, which all readers share.
#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "server/call/caller.h"
#include "server/watch/change_log.h"
#include "server/watch/checkpoint.h"
#include "server/watch/job_log.h"

namespace ampgw::watch {

// What filters go by, and the worker.
struct JobLabels {
  std::string dataset;
  std::string kind;
  bool fills_tables = false;
  std::string node_id = {};
};

// An empty field matches every job.
struct JobFilter {
  bool Matches(const JobLabels& labels) const;
  auto operator<=>(const JobFilter&) const = default;

  std::string ns;
  std::string dataset;
  std::string kind;
  bool include_settled = false;
  bool include_progress = false;
  // Set for a caller who may read only some namespaces.
  std::shared_ptr<const call::Caller> caller = nullptr;
};

struct IndexedJob {
  Stamp stamp;
  std::shared_ptr<const JobLabels> labels;
  // A change with the job alone; and one with its progress too, or null.
  call::Bytes job;
  call::Bytes with_progress = nullptr;
  // Readers have had the events up to this id. Unset: up to the one that made `stamp`.
  std::optional<int64_t> last_event_id = {};
  // False for a new job whose first change has not been logged.
  bool visible = true;
  bool has_error = false;
  // The positions of its last change and of its last progress.
  uint64_t changed = 0;
  uint64_t progressed = 0;
  absl::Time missing_since = absl::InfiniteFuture();
};

struct IndexChange {
  enum class Audience { kAll, kIncludeSettled, kIncludeProgress };

  int64_t job_id;
  std::shared_ptr<const JobLabels> labels;
  Audience audience;
  call::Bytes piece;
  // Of a reader who has had this change. Null if it is the same as before.
  std::shared_ptr<const Checkpoint> checkpoint = nullptr;
  // If set, it is not for the filters that match these, since their readers have had it.
  std::shared_ptr<const JobLabels> sent_as = nullptr;
};

// The job in one of an index's pieces.
v1::Job JobOf(const call::Bytes& piece);
// A piece with `job` and as many of `events` as fit, which it takes from their front.
call::Bytes TakeChange(const v1::Job& job, absl::Span<const v1::JobEvent>& events);

class JobIndex : public ChangeLog<int64_t, IndexedJob, IndexChange> {
 public:
  struct Reader {
    // It gets the snapshot from this id on, and the latest progress of every running job.
    Reader(JobIndex& index, const JobFilter& filter, std::optional<int64_t> snapshot_from);

    Cursor cursor;
    const std::optional<int64_t> snapshot_from;
    // Jobs that it has had from a replay, and so does not need in the snapshot.
    std::set<int64_t> replayed;
    // After the last change that it has passed.
    std::shared_ptr<const Checkpoint> checkpoint;
  };

  // Puts a job in the index without logging a change.
  IndexedJob& Enter(const v1::Job& job);
  // A composite has got its dataset. Sends its `earlier` events to the filters that only now match
  // it.
  void Introduce(const v1::Job& job, absl::Span<const v1::JobEvent> earlier, absl::Time now);
  // Each logs a change of a job that is in the index.
  void Update(v1::Job job, absl::Span<const v1::JobEvent> events, absl::Time now);
  void UpdateProgress(const v1::Job& job, const v1::JobProgress& progress, absl::Time now);
  void Remove(int64_t id, absl::Time now);

  // The owner says how far each job's events have been logged, before the Update that logs them.
  CheckpointBuilder& checkpoints() { return checkpoints_; }
  // Of a reader who has had every change.
  const std::shared_ptr<const Checkpoint>& checkpoint() const;

  // Ascending.
  std::vector<int64_t> IdsWithUnknownStatus() const { return {unknown_.begin(), unknown_.end()}; }

  // Cursor::Read, of what `filter` matches.
  bool Read(Reader& reader, const JobFilter& filter, Batch& batch) const;

 private:
  bool IsFor(const JobFilter& filter, const IndexChange& change, uint64_t position) const;

  std::set<int64_t> unknown_;
  CheckpointBuilder checkpoints_;
};

}  // namespace ampgw::watch
