#include "server/amp/progress.h"

#include <utility>

#include "server/amp/deployment.h"
#include "server/amp/job_decoding.h"
#include "server/amp/jobs.h"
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

// Older releases give one range as two numbers, newer ones a list. Either route may give either.
v1::TableProgress DecodeTableProgress(const json::Member& member) {
  const json::Value source = member.value;
  v1::TableProgress table;
  table.set_name(std::string(member.key));
  *table.mutable_synced_ranges() = DecodeRanges(source["synced_ranges"]);
  if (table.synced_ranges().empty() && source["current_block"].present()) {
    v1::BlockRange& range = *table.add_synced_ranges();
    range.set_start(source["start_block"].Uint64());
    range.set_end(source["current_block"].Uint64());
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

Task<ProgressReading> ReadProgress(const Upstream& upstream, absl::string_view route,
                                   int64_t job_id) {
  return Read<ProgressReading>(upstream, Request("GET", route, {{"id", job_id}}), DecodeProgress);
}

// Tries the route that is expected to work, and then the other. If both are missing, Amp may have
// been upgraded between the two requests, so the newer route is tried last.
Task<ProgressReading> ReadEitherRoute(Upstream upstream, int64_t job_id) {
  constexpr absl::string_view kOlderRoute = "/jobs/{id}/progress";
  if (Lacks(upstream, Feature::kJobStatus)) {
    absl::StatusOr<ProgressReading> older = co_await ReadProgress(upstream, kOlderRoute, job_id);
    if (!absl::IsUnimplemented(older.status())) co_return older;
  }
  for (bool tried_both = false;; tried_both = true) {
    absl::StatusOr<ProgressReading> newer =
        co_await ReadProgress(upstream, upstream.controller->options().routes.job_status, job_id);
    if (!RouteIsMissing(upstream, Feature::kJobStatus, newer.status()) || tried_both)
      co_return newer;
    absl::StatusOr<ProgressReading> older = co_await ReadProgress(upstream, kOlderRoute, job_id);
    if (!absl::IsUnimplemented(older.status())) co_return older;
  }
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
    *table.mutable_data_synced_through() = call::ToProto(
        call::FromProto(progress.observed_at()) + clock_offset - call::FromProto(source.lag()));
  }
  return stats;
}

}  // namespace

Task<ProgressReading> GetProgress(Upstream upstream, int64_t job_id) {
  const absl::Time asked_at = upstream.scheduler().WallTime();
  ProgressReading reading = co_await Try(ReadEitherRoute(std::move(upstream), job_id));
  *reading.progress.mutable_observed_at() = call::ToProto(asked_at);
  co_return reading;
}

Task<v1::GetDatasetStatsResponse> GetStats(Upstream upstream, DatasetRef dataset) {
  if (!Lacks(upstream, Feature::kStats)) {
    auto stats = co_await Read<v1::GetDatasetStatsResponse>(
        upstream,
        DatasetRequest("GET", upstream.controller->options().routes.dataset_stats, dataset),
        DecodeStats);
    // Amp's error for "never deployed" is not known for sure, and the tables may be filled under
    // another name. The computation below settles both.
    const bool nothing = absl::IsFailedPrecondition(stats.status()) ||
                         absl::IsNotFound(stats.status()) ||
                         (stats.ok() && stats->tables().empty());
    if (!RouteIsMissing(upstream, Feature::kStats, stats.status()) && !nothing) co_return stats;
  }
  const Deployment deployment = co_await Try(FindDeployment(upstream, dataset));
  if (deployment.job() == nullptr) {
    co_return upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kNotDeployed,
        absl::StrCat("no job fills ", dataset.ToString(),
                     deployment.revisions.empty()
                         ? ": deploy it first"
                         : ". Its tables remain, but Amp reports on them only through a job"));
  }
  const ProgressReading reading = co_await Try(GetProgress(upstream, deployment.job()->id()));
  co_return StatsFromProgress(reading.progress, upstream.controller->clock_offset());
}

}  // namespace ampgw::amp
