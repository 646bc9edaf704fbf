// How far tables have synced, in the three shapes that Amp has for it.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "sim/lifecycle.h"
#include "sim/route.h"
#include "sim/text.h"

namespace ampsim {
namespace {

using TableView = Json (*)(const Call&, const Revision&);

Json SecondsBehind(const Call& call, const BlockRange* range) {
  if (range == nullptr) return nullptr;
  return std::max<int64_t>(0, absl::ToInt64Seconds(call.world.now - range->last_block_time));
}

const BlockRange* LastRange(const Revision& table) {
  return table.ranges.empty() ? nullptr : &table.ranges.back();
}

Json RangeJson(const Revision& table, const BlockRange& range) {
  return {{"network", table.network}, {"numbers", {{"start", range.first}, {"end", range.last}}}};
}

Json ProgressView(const Call& call, const Revision& table) {
  const BlockRange* range = table.SyncedRange();
  Json view = {{"current_block", range ? Json(range->last) : Json()},
               {"start_block", range ? Json(range->first) : Json()}};
  if (call.features().segment_delay) {
    view["latest_segment_delay_seconds"] = SecondsBehind(call, range);
  }
  view["files_count"] = range ? range->files : 0;
  view["total_size_bytes"] = range ? range->Bytes() : 0;
  return view;
}

Json StatusView(const Call& call, const Revision& table) {
  int64_t files = 0;
  uint64_t bytes = 0;
  uint64_t blocks = 0;
  Json ranges = Json::array();
  for (const BlockRange& range : table.ranges) {
    files += range.files;
    bytes += range.Bytes();
    blocks += range.Blocks();
    ranges.push_back(RangeJson(table, range));
    ranges.back()["hash"] = BlockHash(range.last);
    ranges.back()["timestamp"] = absl::ToUnixSeconds(range.last_block_time);
  }
  return {{"files_count", files},
          {"total_size_bytes", bytes},
          {"extracted_block_count", blocks},
          {"latest_segment_delay_seconds", SecondsBehind(call, LastRange(table))},
          {"synced_ranges", std::move(ranges)}};
}

Json StatsView(const Call& call, const Revision& table) {
  const BlockRange* last = LastRange(table);
  Json ranges = Json::array();
  for (const BlockRange& range : table.ranges) ranges.push_back(RangeJson(table, range));
  return {{"data_synced_through", last ? Json(FormatTimestamp(last->last_block_time)) : Json()},
          {"data_lag_seconds", SecondsBehind(call, last)},
          {"synced_ranges", std::move(ranges)}};
}

Json JobWithTables(const Call& call, const Job& job, TableView view) {
  Json tables = Json::object();
  for (const auto& [name, table] : TablesWrittenBy(call.world, call.db().storage, job)) {
    tables[name] = view(call, *table);
  }
  return {{"job_id", job.id}, {"job_status", job.status}, {"tables", std::move(tables)}};
}

// A job that turned FATAL with no event has no detail.
Reply WithErrorDetail(Json reply, const Job& job) {
  const JobEvent& last = job.events.back();
  if ((job.status == kError || job.status == kFatal) && last.status == job.status) {
    reply["detail"] = ParseJson(last.detail);
  }
  return JsonReply(reply);
}

Reply GetProgress(Call& call) {
  const Job& job = call.PathJob();
  return WithErrorDetail(JobWithTables(call, job, ProgressView), job);
}

Reply GetStatus(Call& call) {
  const Job& job = call.PathJob();
  Json reply = JobWithTables(call, job, StatusView);
  if (!job.spec.FillsTables()) reply["tables"] = nullptr;
  return WithErrorDetail(std::move(reply), job);
}

Reply GetStats(Call& call) {
  const Reference reference = call.PathDataset();
  const Reference by_hash = Pinned(reference, *call.Resolve(reference));
  for (const Job* job : JobsOfDataset(call.db().jobs, by_hash)) {
    if (job->spec.FillsTables()) return JsonReply(JobWithTables(call, *job, StatsView));
  }
  throw ApiError(404, "DATASET_STATS_UNAVAILABLE",
                 absl::StrCat("dataset '", reference.Text(), "' has not been deployed"));
}

}  // namespace

std::vector<Route> ProgressRoutes() {
  return {
      {"GET", "/jobs/{id}/progress", GetProgress, "GET_JOB_ERROR", nullptr,
       &Features::job_progress},
      {"GET", "/jobs/{id}/status", GetStatus, "GET_JOB_ERROR", nullptr, &Features::job_status},
      {"GET", "/datasets/{namespace}/{name}/versions/{revision}/stats", GetStats,
       "RESOLVE_REVISION_ERROR", nullptr, &Features::stats},
  };
}

}  // namespace ampsim
