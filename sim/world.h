#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "sim/block_times.h"
#include "sim/catalog.h"
#include "sim/jobs.h"
#include "sim/json.h"
#include "sim/settings.h"
#include "sim/storage.h"

namespace ampsim {

struct ConfigMap {
  std::string id;
  std::string kind;
  std::string data;  // JSON.
  absl::Time created_at;
  absl::Time updated_at;
};

// What Amp keeps in PostgreSQL, apart from workers. A copy is a snapshot.
struct Database {
  Catalog catalog;
  JobTable jobs;
  Storage storage;
  std::map<std::string, std::map<std::string, ConfigMap>> config_maps;  // By namespace and name.
};

using Providers = std::map<std::string, Json>;  // By name.

struct Worker {
  absl::Time Heartbeat(absl::Time now) const;
  // Whether Amp would give it a job.
  bool SeemsLive(absl::Time now) const { return now - Heartbeat(now) <= absl::Seconds(5); }

  int64_t run = 0;  // Distinct for each start of any worker, and rising.
  absl::Time created_at;
  absl::Time started_at;
  std::optional<absl::Time> last_heartbeat;  // Set once it is dead.
  Providers providers;                       // Kept until a restart, once it has found any.
};

struct JobError {
  std::string code;
  std::string message;
  std::vector<std::string> stack_trace;
};

// A failure that a test has ordered for attempts to come.
struct PlannedFailure {
  std::string dataset;  // "namespace/name", or empty for any.
  std::string status;
  JobError error;
  std::optional<uint64_t> at_block;
  uint64_t remaining = 0;
};

// One installation of Amp at one moment.
struct World {
  World(Settings settings, absl::Time now, uint64_t seed);

  // The time for a row that is written now. No two are equal.
  absl::Time Stamp();
  // Version 7, so that later ones sort higher.
  std::string NewUuid();
  absl::Time TimeOfBlock(uint64_t block) { return block_times.Of(block, settings.chain, now); }
  void StartWorker(const std::string& id);
  // Null when it is dead or unknown.
  Worker* RunningWorker(const std::string& id);
  // Leaves the settings and the clock, and nothing else.
  void Wipe();

  Settings settings;
  BlockTimes block_times;
  Database db;
  std::optional<Database> snapshot;
  bool frozen = false;  // Reads come from `snapshot`.
  std::map<std::string, Worker> workers;
  Providers providers;
  std::vector<PlannedFailure> failures;

  absl::Time now;
  absl::Time last_step;
  absl::Time last_sweep;
  absl::Time last_stamp = absl::InfinitePast();
  bool idle = false;  // No step can change anything until a write or a sweep has.
  int64_t worker_runs = 0;
  std::mt19937_64 random;
};

}  // namespace ampsim
