// What one controller's database really held, and when. It is copied from amp-sim's state, so it
// depends on nothing that the gateway said or decoded.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "sim/simulator.h"
#include "tests/simulation/timeline.h"

namespace ampgw::simulation {

namespace v1 = ::amp::gateway::v1;

// The datasets and versions that a run uses, in order. The first controller owns `own`.
inline constexpr std::array kDatasets = {"acme/a", "acme/b", "own/c"};
// Those of the project, of which the second reads the first.
inline constexpr std::array kProjectDatasets = {"proj/raw", "proj/view"};
inline constexpr std::array kVersions = {"1.0.0", "2.0.0"};
// What derived datasets read.
inline constexpr char kSource[] = "acme/a@1.0.0";
// Of every manifest, raw or derived.
inline constexpr std::array kTables = {"blocks", "logs", "transactions"};

// One dataset's tags. All are empty when there is no such dataset.
struct Tags {
  bool operator==(const Tags&) const = default;
  // The hash, or empty.
  std::string Resolve(const std::string& revision) const;

  std::map<std::string, std::string> versions;
  std::string latest;
  std::string dev;
};

struct JobState {
  bool operator==(const JobState&) const = default;
  bool exists() const { return !status.empty(); }
  bool active() const { return status == "SCHEDULED" || status == "RUNNING"; }
  bool settled() const;
  bool Is(const v1::Job& job) const;

  std::string status;
  absl::Time updated_at;
  // The length of the job's log.
  size_t events = 0;
  std::optional<uint64_t> end_block;
};

struct LoggedEvent {
  bool Is(const v1::JobEvent& event) const;

  int64_t id = 0;
  std::string status;
  absl::Time created_at;
  // JSON, or empty.
  std::string detail;
};

// One job. After a rebuild of its controller, another may have its id.
struct JobHistory {
  // The index of `job` among the states, if it ever was one.
  std::optional<size_t> IndexOf(const v1::Job& job) const;
  // Also after a deletion.
  size_t EventsAt(absl::Time time) const;
  // By the times that the events carry, which for a late commit is before it could be seen.
  size_t EventsBefore(absl::Time time) const;
  // Whether it has existed and not been settled, from `from` until now.
  bool UnsettledSince(absl::Time from) const;
  // A composite runs on the controller.
  bool NeedsWorkerSince(absl::Time from) const { return !composite && UnsettledSince(from); }
  // At some moment from `from` on. A deleted job counts until a stream can be sure that it is gone.
  bool ProgressWasHidden(absl::Time from) const;
  bool DeletedBy(absl::Time time) const {
    return state.IndexAt(time) > 0 && !state.At(time).exists();
  }

  // The ERROR and FATAL events among the first `events`, since the last deploy that the log shows.
  size_t FailuresInRun(size_t events) const;

  int64_t id = 0;
  absl::Time created_at;
  // It went with its controller's database.
  bool wiped = false;
  std::string dataset;
  std::string hash;
  bool fills_tables = false;
  bool composite = false;
  Timeline<JobState> state;
  std::vector<LoggedEvent> log;
  // While no reply of Amp's has its progress, or its log: the build tells that only of a
  // deployment's jobs, and it is in none.
  Timeline<bool> progress_hidden;
  Timeline<bool> log_hidden;
  // While it is a composite that no other job leads to, so that nothing shows its dataset.
  Timeline<bool> dataset_hidden;
};

struct TableState {
  bool operator==(const TableState&) const = default;

  uint64_t blocks() const { return first ? *last - *first + 1 : 0; }

  // Null for none.
  const JobHistory* writer = nullptr;
  // The unbroken range from the earliest block.
  std::optional<uint64_t> first;
  std::optional<uint64_t> last;
  // The time of the last, in Unix seconds.
  std::optional<int64_t> watermark;
  // It lacks its dataset's start block. Only the route with every range shows such a table's
  // blocks.
  bool starts_late = false;
};

// One manifest's tables, in the order of kTables.
struct DataHistory {
  using Tables = std::array<TableState, kTables.size()>;
  // Types, by table and column.
  using Columns = std::map<std::pair<std::string, std::string>, std::string>;

  // Whether Amp lacked the manifest at some moment from `from` on, after it had stored it.
  bool WasDeleted(absl::Time from) const {
    return !stored.Always(std::max(from, stored.entries()[1].since));
  }

  // Unset for a derived dataset, whose tables start where their sources do.
  std::optional<uint64_t> start_block;
  Columns columns;
  // Whether Amp has the manifest.
  Timeline<bool> stored;
  Timeline<Tables> tables;
};

struct History {
  // Call it after each step of the world, and with `written` after each write. Gives whether
  // anything can have changed.
  bool Observe(const ampsim::World& world, bool written);

  // Call it when the database has been wiped.
  void ObserveRebuild(const ampsim::World& world);

  // Null if there never was such a job.
  const JobHistory* Find(const v1::Job& job) const;
  // The last job to have had the id by `time`, or null.
  const JobHistory* Find(int64_t id, absl::Time time) const;

  // Whether Amp has counted the worker as dead, from `from` until now.
  bool WorkerDeadSince(absl::Time from) const;
  // Whether it had no job at some moment, from `from` until now.
  bool WasEmpty(absl::Time from) const { return job_count_.Ever(from, std::logical_not()); }
  // The job that was deployed to fill these tables under this name, if it exists now.
  const JobHistory* SyncJobOf(const std::string& dataset, const std::string& hash) const;

  std::map<std::string, Timeline<Tags>> datasets;
  // In the order of their creation.
  std::deque<JobHistory> jobs;
  // The states of whichever job had the id.
  std::map<int64_t, Timeline<JobState>> states_by_id;
  // The only worker's last heartbeat, while it is not running.
  Timeline<std::optional<absl::Time>> worker_stopped;
  // While it reports watermarks and no block numbers.
  Timeline<bool> hosted;
  // While it has the route that shows every range of a table.
  Timeline<bool> shows_every_range;
  absl::Time rebuilt_at = absl::InfinitePast();
  // By hash.
  std::map<std::string, DataHistory> data;

 private:
  void ObserveJobs(const ampsim::World& world);
  void ObserveRoutes(const ampsim::World& world);
  void ObserveTables(const ampsim::World& world);

  // Those of the present database, deleted ones too.
  std::map<int64_t, JobHistory*> current_jobs_;
  Timeline<int64_t> job_count_;
  absl::Time last_stamp_;
  int64_t last_file_ = 0;
};

absl::Time TimeOf(const google::protobuf::Timestamp& time);
absl::Duration DurationOf(const google::protobuf::Duration& duration);

}  // namespace ampgw::simulation
