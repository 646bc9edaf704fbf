// What is known of the fleet at one moment. It never changes, so a scrape reads it on its own
// thread. Times are on the gateway's wall clock, and every name is Amp's text as it came.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "amp/gateway/v1/common.pb.h"
#include "amp/gateway/v1/fleet_service.pb.h"
#include "server/call/wire.h"

namespace ampgw::monitor {

struct TableState {
  // The end of its unbroken range.
  std::optional<uint64_t> block;
  // In all of its ranges.
  double blocks = 0;
  int64_t files = 0;
  int64_t bytes = 0;
  // At the reading.
  std::optional<absl::Duration> lag;
  // The last reading at which it had grown, or else the first.
  absl::Time advanced_at;
};

// The newest job that fills the tables of one dataset and hash.
struct JobState {
  int64_t id = 0;
  std::string dataset = {};
  std::string manifest_hash = {};
  v1::JobStatus status = {};
  std::optional<uint64_t> end_block = {};
  // Since its last deploy. Unset until its log has been read.
  std::optional<int64_t> failures = {};
  // Of `tables`. The Unix epoch until the first reading.
  absl::Time read_at = {};
  std::map<std::string, TableState> tables = {};
};

// A row of ListDatasetHealth.
struct DatasetState {
  std::string dataset;
  std::string manifest_hash;
  v1::Health health;
  bool in_use;
  bool trouble;
};

struct WorkerState {
  bool live = false;
  absl::Duration heartbeat_age;
  // Those that are not settled.
  int jobs = 0;
};

struct ControllerState {
  std::string name;
  // Each is the Unix epoch until the first list.
  absl::Time jobs_listed_at = {};
  absl::Time workers_listed_at = {};
  // Of jobs of every kind. Empty until the first list.
  std::map<v1::JobStatus, int> job_counts = {};
  // Newest first.
  std::vector<std::shared_ptr<const JobState>> jobs = {};
  std::map<std::string, WorkerState> workers = {};
  // When the last survey that succeeded began, and its rows. The Unix epoch and null until then.
  absl::Time surveyed_at = {};
  std::shared_ptr<const std::vector<DatasetState>> datasets = nullptr;
};

struct Snapshot {
  absl::Time taken_at;
  int max_series = 0;
  std::vector<ControllerState> controllers = {};
};

}  // namespace ampgw::monitor
