#include "server/monitor/exposition.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "server/amp/jobs.h"
#include "server/call/token.h"

namespace ampgw::monitor {
namespace {

constexpr size_t kMaxLabelBytes = 200;

enum Family {
  kDatasetHealth,
  kDatasetTrouble,
  kTableBlock,
  kTableTarget,
  kTableLag,
  kTableFiles,
  kTableBytes,
  kTableAdvance,
  kTableReading,
  kJobStatus,
  kJobFailures,
  kJobReading,
  kJobs,
  kWorkerLive,
  kWorkerHeartbeat,
  kWorkerJobs,
  kLastListing,
  kSeries,
  kSeriesDropped,
  kFamilyCount,
};

constexpr struct {
  absl::string_view name;
  absl::string_view help;
} kFamilies[] = {
    {"ampgw_dataset_health", "1 for what the readers of a dataset's manifest get."},
    {"ampgw_dataset_trouble", "1 if it makes queries of a latest fail, or their data frozen."},
    {"ampgw_table_block", "The end of the table's unbroken range of blocks."},
    {"ampgw_table_target_block", "The last block of the job that fills the table."},
    {"ampgw_table_lag_seconds", "The age of the table's last synced block."},
    {"ampgw_table_files", "The table's files."},
    {"ampgw_table_bytes", "The size of the table's files."},
    {"ampgw_table_last_advance_timestamp_seconds", "When the table was last seen to have grown."},
    {"ampgw_table_last_reading_timestamp_seconds", "When the table was last read."},
    {"ampgw_job_status", "1 for the status of the job that fills a dataset."},
    {"ampgw_job_failures", "The job's failures since its last deploy."},
    {"ampgw_job_last_reading_timestamp_seconds", "When the job's progress was last read, or 0."},
    {"ampgw_jobs", "Jobs of every kind."},
    {"ampgw_worker_live", "1 if the worker's heartbeat was recent at the last list."},
    {"ampgw_worker_heartbeat_age_seconds", "The age of the worker's heartbeat at the last list."},
    {"ampgw_worker_jobs", "The unsettled jobs that the worker holds."},
    {"ampgw_fleet_last_listing_timestamp_seconds",
     "When jobs, workers or datasets were last listed, or 0."},
    {"ampgw_fleet_series", "Series that max_series limits."},
    {"ampgw_fleet_series_dropped", "Series that max_series leaves out."},
};
static_assert(std::size(kFamilies) == kFamilyCount);

// `text` is UTF-8. What has to be cut or cleaned gains a digest, so that two names never become
// one: Prometheus would refuse the repeated series.
std::string Label(absl::string_view name, absl::string_view text) {
  size_t size = std::min(text.size(), kMaxLabelBytes);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  std::string value(text.substr(0, size));
  std::replace_if(value.begin(), value.end(), absl::ascii_iscntrl, '?');
  if (value != text) {
    absl::StrAppend(&value, "~", absl::BytesToHexString(call::Sha256(text).substr(0, 8)));
  }
  return absl::StrCat(name, "=\"", absl::StrReplaceAll(value, {{"\\", "\\\\"}, {"\"", "\\\""}}),
                      "\"");
}

std::string StatusLabel(v1::JobStatus status) {
  return Label("status", status == v1::JOB_STATUS_UNSPECIFIED
                             ? "UNKNOWN"
                             : absl::StripPrefix(v1::JobStatus_Name(status), "JOB_STATUS_"));
}

// The labels that every series of a dataset's manifest begins with.
std::string DatasetLabels(const std::string& controller, const std::string& dataset,
                          const std::string& hash) {
  return absl::StrCat(Label("controller", controller), ",",
                      Label("namespace", dataset.substr(0, dataset.find('/'))), ",",
                      Label("dataset", dataset), ",", Label("manifest_hash", hash));
}

// To the millisecond. StrCat would keep only six digits of a double.
std::string Seconds(absl::Duration duration) {
  const int64_t millis = std::max<int64_t>(0, absl::ToInt64Milliseconds(duration));
  return absl::StrCat(millis / 1000, ".", absl::Dec(millis % 1000, absl::kZeroPad3));
}

std::string Seconds(absl::Time time) { return Seconds(time - absl::UnixEpoch()); }

// The format wants each family's series together.
class Lines {
 public:
  explicit Lines(int limit) : limit_(limit) {}

  void Add(Family family, absl::string_view labels, const absl::AlphaNum& value) {
    absl::StrAppend(&lines_[family], kFamilies[family].name, labels.empty() ? "" : "{", labels,
                    labels.empty() ? " " : "} ", value, "\n");
    ++count_;
  }
  // Keeps what `add` adds only if all of it fits under the limit.
  template <typename Function>
  void AddWhole(Function add) {
    std::array<size_t, kFamilyCount> sizes = {};
    for (size_t family = 0; family < kFamilyCount; ++family) sizes[family] = lines_[family].size();
    count_ = 0;
    add();
    const bool fits = kept_ + count_ <= limit_;
    (fits ? kept_ : dropped_) += count_;
    if (fits) return;
    for (size_t family = 0; family < kFamilyCount; ++family) lines_[family].resize(sizes[family]);
  }
  void AppendTo(std::string& text) {
    Add(kSeries, "", kept_);
    Add(kSeriesDropped, "", dropped_);
    for (size_t family = 0; family < kFamilyCount; ++family) {
      if (lines_[family].empty()) continue;
      const auto& [name, help] = kFamilies[family];
      absl::StrAppend(&text, "# HELP ", name, " ", help, "\n# TYPE ", name, " gauge\n",
                      std::exchange(lines_[family], {}));
    }
  }

 private:
  std::array<std::string, kFamilyCount> lines_;
  int64_t limit_;
  int64_t count_ = 0;
  int64_t kept_ = 0;
  int64_t dropped_ = 0;
};

void AddController(Lines& lines, const ControllerState& state) {
  const std::string controller = Label("controller", state.name) + ",";
  lines.Add(kLastListing, controller + Label("kind", "jobs"), Seconds(state.jobs_listed_at));
  lines.Add(kLastListing, controller + Label("kind", "workers"), Seconds(state.workers_listed_at));
  lines.Add(kLastListing, controller + Label("kind", "datasets"), Seconds(state.surveyed_at));
  for (const auto& [status, count] : state.job_counts) {
    lines.Add(kJobs, absl::StrCat(controller, StatusLabel(status)), count);
  }
  for (const auto& [name, worker] : state.workers) {
    const std::string labels = absl::StrCat(controller, Label("worker", name));
    lines.AddWhole([&] {
      lines.Add(kWorkerLive, labels, worker.live ? 1 : 0);
      lines.Add(kWorkerHeartbeat, labels, Seconds(worker.heartbeat_age));
      lines.Add(kWorkerJobs, labels, worker.jobs);
    });
  }
}

void AddDatasets(Lines& lines, const ControllerState& state, bool trouble) {
  if (state.datasets == nullptr) return;
  for (const DatasetState& row : *state.datasets) {
    if (row.trouble != trouble) continue;
    const std::string labels = DatasetLabels(state.name, row.dataset, row.manifest_hash);
    lines.AddWhole([&] {
      lines.Add(
          kDatasetHealth,
          absl::StrCat(labels, ",", Label("in_use", row.in_use ? "true" : "false"), ",",
                       Label("health", absl::StripPrefix(v1::Health_Name(row.health), "HEALTH_"))),
          1);
      lines.Add(kDatasetTrouble, labels, row.trouble ? 1 : 0);
    });
  }
}

void AddJob(Lines& lines, const std::string& controller, const JobState& job, absl::Time now) {
  const std::string dataset = DatasetLabels(controller, job.dataset, job.manifest_hash) + ",";
  const std::string job_labels = absl::StrCat(dataset, "job_id=\"", job.id, "\"");
  lines.Add(kJobStatus, absl::StrCat(job_labels, ",", StatusLabel(job.status)), 1);
  if (job.failures) lines.Add(kJobFailures, job_labels, *job.failures);
  lines.Add(kJobReading, job_labels, Seconds(job.read_at));
  for (const auto& [name, table] : job.tables) {
    const std::string labels = absl::StrCat(dataset, Label("table", name));
    if (table.block) lines.Add(kTableBlock, labels, *table.block);
    if (job.end_block) lines.Add(kTableTarget, labels, *job.end_block);
    if (table.lag) lines.Add(kTableLag, labels, Seconds(*table.lag + (now - job.read_at)));
    lines.Add(kTableFiles, labels, table.files);
    lines.Add(kTableBytes, labels, table.bytes);
    lines.Add(kTableAdvance, labels, Seconds(table.advanced_at));
    lines.Add(kTableReading, labels, Seconds(job.read_at));
  }
}

}  // namespace

void AppendExposition(const Snapshot& snapshot, std::string& text) {
  Lines lines(snapshot.max_series);
  for (const ControllerState& controller : snapshot.controllers) AddController(lines, controller);
  for (const bool trouble : {true, false}) {
    for (const ControllerState& controller : snapshot.controllers)
      AddDatasets(lines, controller, trouble);
  }
  for (const bool at_rest : {false, true}) {
    for (const ControllerState& controller : snapshot.controllers) {
      for (const std::shared_ptr<const JobState>& job : controller.jobs) {
        if ((amp::IsSettled(job->status) && !amp::IsFailure(job->status)) != at_rest) continue;
        lines.AddWhole([&] { AddJob(lines, controller.name, *job, snapshot.taken_at); });
      }
    }
  }
  lines.AppendTo(text);
}

}  // namespace ampgw::monitor
