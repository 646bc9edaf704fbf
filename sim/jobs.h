#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "sim/job_spec.h"
#include "sim/manifest.h"
#include "sim/storage.h"

namespace ampsim {

// Statuses are text, so that a test can set one that Amp has yet to invent.
inline constexpr const char* kScheduled = "SCHEDULED";
inline constexpr const char* kRunning = "RUNNING";
inline constexpr const char* kStopRequested = "STOP_REQUESTED";
inline constexpr const char* kStopping = "STOPPING";
inline constexpr const char* kStopped = "STOPPED";
inline constexpr const char* kCompleted = "COMPLETED";
inline constexpr const char* kError = "ERROR";
inline constexpr const char* kFatal = "FATAL";
inline constexpr const char* kCancelled = "CANCELLED";

struct JobEvent {
  int64_t id = 0;
  std::string created_at;
  std::string node;
  std::string status;
  std::string detail;  // JSON, or empty.
};

// What a worker holds in memory about a job. It is lost with the worker and at each transition.
struct Attempt {
  int64_t worker_run = 0;  // Which start of the worker this belongs to; 0 for none.
  std::optional<absl::Time> provider_silent_since;
  std::vector<int64_t> sources;  // The revisions that a derived job reads, active or not.
  // The blocks tables of its raw ancestors, likewise. It looks for them once its sources have data.
  std::optional<std::vector<int64_t>> blocks_tables;
  std::optional<uint64_t> end_block;
  bool began_past_end = false;
  double block_credit = 0;  // The part of a block that the last step left over.
};

// The status in which a composite's part has ended, and when the composite takes it too.
struct PendingEnd {
  std::string status;
  absl::Time due;
};

struct Job {
  bool IsUnderway() const { return status == kScheduled || status == kRunning; }
  // Amp's "active", which leaves out ERROR.
  bool IsActive() const { return IsUnderway() || status == kStopRequested || status == kStopping; }

  int64_t id = 0;
  std::string key;
  JobSpec spec;
  std::string descriptor;
  std::shared_ptr<const Manifest> manifest;  // Null if the spec names none that was stored.
  std::string node;
  std::string status;
  std::string created_at;
  std::string updated_at;
  absl::Time updated;
  std::vector<JobEvent> events;
  uint64_t attempts = 0;  // Its SCHEDULED events.
  Attempt attempt;
  std::optional<PendingEnd> pending_end;
  int64_t stop_heard_by = 0;  // The run of its worker that saw the stop being requested.
  int64_t composite = 0;      // The job that follows this one's status.
  bool held = false;          // No worker touches it.
};

// Jobs and their events, indexed so that nothing scans the ones that have ended.
class JobTable {
 public:
  // The job with this spec's key, or a new one that has no status yet.
  Job& Upsert(const JobSpec& spec);
  void SetStatus(Job& job, const std::string& status, absl::Time time);
  // Logs the job's current status.
  void LogEvent(Job& job, std::string detail);
  // Leaves the log as Amp's migrations would, had it begun before the job's last `kept` events.
  void PredateLog(Job& job, size_t kept);
  void Erase(int64_t id);
  int64_t NextId() const { return last_job_id_ + 1; }

  // Each gives null when there is none.
  Job* Find(int64_t id);
  const Job* Find(int64_t id) const { return jobs_.contains(id) ? &jobs_.at(id) : nullptr; }
  Job* FindByKey(const std::string& key);

  // The highest ids below `before` among the jobs with one of `statuses`, descending.
  std::vector<int64_t> Newest(const std::set<std::string>& statuses, int64_t before,
                              size_t limit) const;
  std::set<std::string> StatusesInUse() const;
  std::vector<int64_t> WithStatus(const std::string& status) const;
  // The active jobs that a worker may move.
  std::vector<int64_t> Movable() const { return {movable_.begin(), movable_.end()}; }
  // The gc jobs of datasets, which recur.
  std::vector<int64_t> Periodic() const { return {periodic_.begin(), periodic_.end()}; }

 private:
  std::map<int64_t, Job> jobs_;
  std::map<std::string, int64_t> by_key_;
  std::map<std::string, std::set<int64_t>> by_status_;
  std::set<int64_t> movable_;
  std::set<int64_t> periodic_;
  int64_t last_job_id_ = 0;
  int64_t last_event_id_ = 0;
};

}  // namespace ampsim
