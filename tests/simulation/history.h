// What one controller's database really held, and when. It is copied from amp-sim's state, so it
// depends on nothing that the gateway said or decoded.
#pragma once

#include <array>
#include <cstdint>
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
inline constexpr std::array kVersions = {"1.0.0", "2.0.0"};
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
};

struct JobHistory {
  // The index of `job` among the states, if it ever was one.
  std::optional<size_t> IndexOf(const v1::Job& job) const;
  // Also after a deletion.
  size_t EventsAt(absl::Time time) const;
  bool DeletedBy(absl::Time time) const {
    return state.IndexAt(time) > 0 && !state.At(time).exists();
  }

  int64_t id = 0;
  std::string dataset;
  std::string hash;
  bool fills_tables = false;
  Timeline<JobState> state;
  std::vector<LoggedEvent> log;
};

struct TableState {
  bool operator==(const TableState&) const = default;

  // A job, or 0.
  int64_t writer = 0;
  // The unbroken range from the earliest block.
  std::optional<uint64_t> first;
  std::optional<uint64_t> last;
};

// One manifest's tables, in the order of kTables.
struct DataHistory {
  using Tables = std::array<TableState, kTables.size()>;

  uint64_t start_block = 0;
  Timeline<Tables> tables;
};

struct History {
  // Call it after each step of the world, and with `written` after each write.
  void Observe(const ampsim::World& world, bool written);

  std::map<std::string, Timeline<Tags>> datasets;
  std::map<int64_t, JobHistory> jobs;
  // By hash.
  std::map<std::string, DataHistory> data;

 private:
  absl::Time last_stamp_;
  int64_t last_file_ = 0;
};

absl::Time TimeOf(const google::protobuf::Timestamp& time);

}  // namespace ampgw::simulation
