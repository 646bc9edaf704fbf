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
#include "server/watch/change_log.h"
#include "server/watch/job_log.h"

namespace ampgw::watch {

// What filters go by.
struct JobLabels {
  std::string dataset;
  std::string kind;
  bool fills_tables = false;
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
};

class JobIndex : public ChangeLog<int64_t, IndexedJob, IndexChange> {
 public:
  // Puts a job in the index without logging a change.
  IndexedJob& Enter(const v1::Job& job);
  // Each logs a change of a job that is in the index.
  void Update(const v1::Job& job, absl::Span<const v1::JobEvent> events, absl::Time now);
  void UpdateProgress(const v1::Job& job, const v1::JobProgress& progress, absl::Time now);
  void Remove(int64_t id, absl::Time now);

  // Ascending.
  std::vector<int64_t> IdsWithUnknownStatus() const { return {unknown_.begin(), unknown_.end()}; }

  // Cursor::Read, of what `filter` matches.
  bool Read(Cursor& cursor, const JobFilter& filter, Batch& batch) const;

 private:
  bool IsFor(const JobFilter& filter, const IndexChange& change, uint64_t position) const;

  std::set<int64_t> unknown_;
};

}  // namespace ampgw::watch
