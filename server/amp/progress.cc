#include "server/amp/progress.h"

#include <algorithm>
#include <map>
#include <utility>

#include "server/amp/deployment.h"
#include "server/amp/job_decoding.h"
#include "server/amp/jobs.h"
#include "server/amp/materialized.h"
#include "server/amp/ranges.h"
#include "server/amp/sorting.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/controller/scrub.h"

namespace ampgw::amp {
namespace {

using Ranges = google::protobuf::RepeatedPtrField<v1::BlockRange>;

constexpr absl::string_view kLagKey = "latest_segment_delay_seconds";

Ranges DecodeRanges(json::Value list) {
  Ranges ranges;
  for (const json::Value item : list.ItemsIfAny()) {
    v1::BlockRange& range = *ranges.Add();
    range.set_network(item["network"].StringOrEmpty());
    range.set_start(item["numbers"]["start"].Uint64());
    range.set_end(item["numbers"]["end"].Uint64());
    if (item["hash"].present()) range.set_hash(item["hash"].String());
    if (item["timestamp"].present())
      *range.mutable_timestamp() = call::ToProto(item["timestamp"].Time());
  }
  SortBy(ranges,
         [](const v1::BlockRange& range) { return std::pair(range.network(), range.start()); });
  return ranges;
}

void AddRange(json::Value source, v1::TableProgress& table) {
  if (!source.is_object() || !source["current_block"].present()) return;
  v1::BlockRange& range = *table.add_synced_ranges();
  if (source["network"].is_string()) range.set_network(source["network"].String());
  range.set_start(source["start_block"].Uint64());
  range.set_end(source["current_block"].Uint64());
}

// A table has a list of ranges, or one range as two numbers, or one for each of its `networks`, or
// only their names. Any route may give any of these.
v1::TableProgress DecodeTableProgress(const json::Member& member) {
  const json::Value source = member.value;
  v1::TableProgress table;
  table.set_name(std::string(member.key));
  *table.mutable_synced_ranges() = DecodeRanges(source["synced_ranges"]);
  if (table.synced_ranges().empty()) AddRange(source, table);
  if (table.synced_ranges().empty()) {
    for (const json::Value network : source["networks"].ItemsIfAny()) AddRange(network, table);
    SortBy(*table.mutable_synced_ranges(), &v1::BlockRange::network);
  }
  if (const json::Value time = source["watermark_timestamp"]; time.present()) {
    *table.mutable_watermark() = call::ToProto(time.Time());
  }
  SetUnbrokenRange(table);
  table.set_files_count(source["files_count"].Int64());
  table.set_total_size_bytes(source["total_size_bytes"].Int64());
  if (const json::Value count = source["extracted_block_count"]; count.present()) {
    table.set_extracted_block_count(count.Uint64());
  }
  if (source[kLagKey].present())
    *table.mutable_lag() = call::ToProto(absl::Seconds(source[kLagKey].Double()));
  return table;
}

// The fields that progress and stats share.
template <typename Message>
void DecodeJobHeading(json::Value reply, const std::string& controller, Message& message) {
  message.mutable_job()->set_controller(controller);
  message.mutable_job()->set_id(reply["job_id"].Int64());
  message.set_job_status_text(reply["job_status"].String());
  message.set_job_status(ParseJobStatus(message.job_status_text()));
}

ProgressReading DecodeProgress(json::Value reply, const std::string& controller) {
  ProgressReading reading;
  DecodeJobHeading(reply, controller, reading.progress);
  for (const json::Member& member : reply["tables"].MembersIfAny()) {
    *reading.progress.add_tables() = DecodeTableProgress(member);
    // A release with `synced_ranges` has lag, even if it leaves the key out of an empty table.
    if (member.value[kLagKey].Json().empty() && member.value["synced_ranges"].Json().empty()) {
      reading.reports_lag = false;
    }
  }
  SortBy(*reading.progress.mutable_tables(), &v1::TableProgress::name);
  if (const json::Value detail = reply["detail"]; detail.present()) {
    reading.detail_json = detail.Json(controller::ScrubUrls);
    if (IsFailure(reading.progress.job_status())) reading.error = DecodeJobError(detail);
  }
  return reading;
}

v1::GetDatasetStatsResponse DecodeStats(json::Value reply, const std::string& controller) {
  v1::GetDatasetStatsResponse stats;
  DecodeJobHeading(reply, controller, stats);
  for (const auto& [name, source] : reply["tables"].MembersIfAny()) {
    v1::TableStats& table = *stats.add_tables();
    table.set_name(std::string(name));
    *table.mutable_synced_ranges() = DecodeRanges(source["synced_ranges"]);
    if (const json::Value time = source["data_synced_through"]; time.present()) {
      *table.mutable_data_synced_through() = call::ToProto(time.Time());
    }
    if (const json::Value lag = source["data_lag_seconds"]; lag.present()) {
      *table.mutable_data_lag() = call::ToProto(absl::Seconds(lag.Double()));
    }
    if (source["row_count"].present()) table.set_row_count(source["row_count"].Uint64());
    if (const json::Value time = source["min_timestamp"]; time.present()) {
      *table.mutable_min_timestamp() = call::ToProto(time.Time());
    }
  }
  SortBy(*stats.mutable_tables(), &v1::TableStats::name);
  return stats;
}

Task<v1::GetDatasetStatsResponse> ReadStats(Upstream upstream, DatasetRef dataset) {
  if (Lacks(upstream, Feature::kStats)) co_return upstream.Unsupported("stats");
  auto stats = co_await Read<v1::GetDatasetStatsResponse>(
      upstream, DatasetRequest("GET", upstream.controller->options().routes.dataset_stats, dataset),
      DecodeStats);
  RouteIsMissing(upstream, Feature::kStats, stats.status());
  co_return stats;
}

ProgressReading ReadingWithoutTables(const std::string& controller, int64_t job_id,
                                     std::string status) {
  ProgressReading reading;
  reading.progress.mutable_job()->set_controller(controller);
  reading.progress.mutable_job()->set_id(job_id);
  reading.progress.set_job_status(ParseJobStatus(status));
  reading.progress.set_job_status_text(std::move(status));
  return reading;
}

// Its job's id is 0 if the deployment has no sync job.
ProgressReading DecodeMaterializedProgress(json::Value reply, const std::string& controller) {
  const json::Value part = reply["materialization"];
  if (!part.present()) return {};
  ProgressReading reading =
      ReadingWithoutTables(controller, part["job_id"].Int64(), part["status"].String());
  for (const json::Member& member : part["progress"]["tables"].MembersIfAny()) {
    const v1::TableProgress& table = *reading.progress.add_tables() = DecodeTableProgress(member);
    const std::vector<json::Value> networks = member.value["networks"].ItemsIfAny();
    if (HasOnlyWatermark(table) || (!networks.empty() && networks.front().is_string())) {
      reading.reports_blocks = false;
    }
  }
  SortBy(*reading.progress.mutable_tables(), &v1::TableProgress::name);
  return reading;
}

// A dataset's stats may have the block numbers that its progress lacks.
Task<void> AddRangesFromStats(Upstream upstream, DatasetRef pinned, ProgressReading& reading) {
  const auto stats = co_await ReadStats(upstream, std::move(pinned));
  if (absl::IsUnimplemented(stats.status()) || absl::IsPermissionDenied(stats.status()) ||
      call::HasReason(stats.status(), reason::kUnreadableReply)) {
    co_return absl::OkStatus();
  }
  reading.reports_blocks = true;
  if (absl::IsNotFound(stats.status()) || absl::IsFailedPrecondition(stats.status())) {
    co_return absl::OkStatus();
  }
  co_await Try(stats.status());
  std::map<absl::string_view, const v1::TableStats*> by_name;
  for (const v1::TableStats& table : stats->tables()) by_name[table.name()] = &table;
  for (v1::TableProgress& table : *reading.progress.mutable_tables()) {
    const v1::TableStats* found = by_name[table.name()];
    if (found == nullptr) continue;
    *table.mutable_synced_ranges() = found->synced_ranges();
    SetUnbrokenRange(table);
    if (found->has_data_synced_through() && found->synced_ranges().empty())
      reading.reports_blocks = false;
  }
  co_return absl::OkStatus();
}

// `job` may be old, or have only its id.
Task<ProgressReading> ReadMaterializedProgress(Upstream upstream, v1::Job job) {
  for (bool current = false;; current = true) {
    const absl::StatusOr<DatasetRef> pinned = PinnedRefOf(job);
    if (IsSyncJob(job) && pinned.ok()) {
      absl::StatusOr<ProgressReading> reading = co_await Read<ProgressReading>(
          upstream, MaterializedRequest(upstream, "GET", *pinned), DecodeMaterializedProgress);
      RouteIsMissing(upstream, Feature::kMaterializedDatasets, reading.status());
      if (!absl::IsNotFound(reading.status())) co_await Try(reading.status());
      if (reading.ok() && reading->progress.job().id() == job.id()) {
        if (!reading->reports_blocks) co_await Try(AddRangesFromStats(upstream, *pinned, *reading));
        co_return reading;
      }
    }
    if (current) co_return NotMaterialized(upstream, job.id(), "progress");
    v1::Job fresh = co_await Try(ReadJob(upstream, job.id()));
    if (!IsSyncJob(fresh))
      co_return ReadingWithoutTables(upstream.name(), job.id(), fresh.status_text());
    if (call::FromProto(fresh.updated_at()) == call::FromProto(job.updated_at()))
      co_return NotMaterialized(upstream, job.id(), "progress");
    job = std::move(fresh);
  }
}

// Routes that were missing lately are asked only if no other answers: Amp may have been upgraded.
Task<ProgressReading> ReadAnyRoute(Upstream upstream, v1::Job job) {
  // A token that is limited to namespaces may be denied a route that does not exist.
  absl::Status denial;
  absl::Status in_no_deployment;
  for (const bool skip_missing : {true, false}) {
    for (const Feature feature : {Feature::kJobStatus, Feature::kJobProgress}) {
      if (skip_missing && Lacks(upstream, feature)) continue;
      const controller::InferredRoutes& routes = upstream.controller->options().routes;
      const Request request(
          "GET", feature == Feature::kJobStatus ? routes.job_status : routes.job_progress,
          {{"id", job.id()}});
      auto reading = co_await Read<ProgressReading>(upstream, request, DecodeProgress);
      if (absl::IsPermissionDenied(reading.status())) {
        denial.Update(reading.status());
      } else if (!RouteIsMissing(upstream, feature, reading.status())) {
        co_return reading;
      }
    }
    if (in_no_deployment.ok() &&
        (!skip_missing || !Lacks(upstream, Feature::kMaterializedDatasets))) {
      auto reading = co_await ReadMaterializedProgress(upstream, job);
      if (call::HasReason(reading.status(), reason::kNotMaterialized)) {
        in_no_deployment = reading.status();
      } else if (!absl::IsUnimplemented(reading.status())) {
        co_return reading;
      }
    }
    co_await Try(denial);
  }
  co_await Try(in_no_deployment);
  co_return upstream.Unsupported(
      "progress at the routes job_status, job_progress and materialized_dataset: correct one of "
      "them in the gateway's configuration");
}

v1::GetDatasetStatsResponse StatsFromProgress(const v1::JobProgress& progress,
                                              absl::Duration clock_offset) {
  v1::GetDatasetStatsResponse stats;
  *stats.mutable_job() = progress.job();
  stats.set_job_status(progress.job_status());
  stats.set_job_status_text(progress.job_status_text());
  for (const v1::TableProgress& source : progress.tables()) {
    v1::TableStats& table = *stats.add_tables();
    table.set_name(source.name());
    *table.mutable_synced_ranges() = source.synced_ranges();
    if (!source.has_lag()) continue;
    *table.mutable_data_lag() = source.lag();
    *table.mutable_data_synced_through() =
        source.has_watermark() ? source.watermark()
                               : call::ToProto(call::FromProto(progress.observed_at()) +
                                               clock_offset - call::FromProto(source.lag()));
  }
  return stats;
}

}  // namespace

Task<ProgressReading> GetProgress(Upstream upstream, int64_t job_id) {
  v1::Job job;
  job.set_id(job_id);
  return GetProgress(std::move(upstream), std::move(job));
}

Task<ProgressReading> GetProgress(Upstream upstream, v1::Job job) {
  const absl::Time asked_at = upstream.scheduler().WallTime();
  ProgressReading reading = co_await Try(ReadAnyRoute(upstream, std::move(job)));
  *reading.progress.mutable_observed_at() = call::ToProto(asked_at);
  for (v1::TableProgress& table : *reading.progress.mutable_tables()) {
    if (table.has_lag() || !table.has_watermark()) continue;
    const absl::Duration lag =
        asked_at + upstream.controller->clock_offset() - call::FromProto(table.watermark());
    // In whole seconds, as Amp's own figure is.
    *table.mutable_lag() =
        call::ToProto(absl::Floor(std::max(lag, absl::ZeroDuration()), absl::Seconds(1)));
  }
  co_return reading;
}

Task<v1::GetDatasetStatsResponse> GetStats(Upstream upstream, DatasetRef dataset) {
  auto stats = co_await ReadStats(upstream, dataset);
  // Amp's error for "never deployed" is not known for sure, and the tables may be filled under
  // another name. The computation below settles both.
  const bool nothing = absl::IsUnimplemented(stats.status()) ||
                       absl::IsFailedPrecondition(stats.status()) ||
                       absl::IsNotFound(stats.status()) || (stats.ok() && stats->tables().empty());
  if (!nothing) co_return stats;
  const Deployment deployment = co_await Try(FindDeployment(upstream, dataset));
  if (deployment.job() == nullptr) {
    co_return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kNotDeployed,
        absl::StrCat("no job fills ", dataset.ToString(),
                     deployment.revisions.empty()
                         ? ": deploy it first"
                         : ". Its tables remain, but Amp reports on them only through a job"));
  }
  const ProgressReading reading = co_await Try(GetProgress(upstream, *deployment.job()));
  co_return StatsFromProgress(reading.progress, upstream.controller->clock_offset());
}

}  // namespace ampgw::amp
