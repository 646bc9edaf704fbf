#include "client/cli/views/fleet_views.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/views/message_view.h"
#include "client/cli/views/progress_view.h"

namespace ampgw::cli {
namespace {

std::string FeatureList(const v1::Controller& controller) {
  std::set<std::string> features;
  for (const auto& feature : controller.features()) {
    if (feature.second) features.insert(feature.first);
  }
  return absl::StrJoin(features, ",");
}

std::string ControllerDetail(const v1::Controller& controller, bool with_features) {
  std::string detail =
      controller.error().empty() && with_features ? FeatureList(controller) : controller.error();
  const int64_t offset = controller.clock_offset().seconds();
  if (offset == 0) return detail;
  return absl::StrCat("clock ", FormatSeconds(offset < 0 ? -offset : offset),
                      offset < 0 ? " behind" : " ahead", detail.empty() ? "" : "; ", detail);
}

std::string BlockOfJob(const v1::JobProgress& progress) {
  const std::optional<uint64_t> block = SlowestBlock(progress);
  if (!block) return "";
  const int64_t age = absl::ToUnixSeconds(absl::Now()) - progress.observed_at().seconds();
  return FormatCount(*block) + AgeSuffix(progress, progress.has_observed_at() ? age : 0);
}

std::string GreatestLag(const v1::JobProgress& progress) {
  int64_t seconds = -1;
  for (const v1::TableProgress& table : progress.tables()) {
    if (table.has_lag()) seconds = std::max(seconds, table.lag().seconds());
  }
  return seconds < 0 ? "" : FormatSeconds(seconds);
}

Span SyncSummary(const v1::SyncState& state) {
  const v1::JobProgress& progress = state.progress();
  if (state.job().has_error()) return {FormatError(state.job().error()), Style::kBad};
  if (state.has_error()) return {state.error().message(), Style::kWarning};
  if (progress.has_fraction()) {
    return absl::StrCat(Bar(progress.fraction(), 10), " ", FormatPercent(progress.fraction()));
  }
  const std::string lag = GreatestLag(progress);
  return lag.empty() ? "" : lag + " behind";
}

Style VerdictStyle(v1::SyncVerdict verdict) {
  switch (verdict) {
    case v1::SYNC_VERDICT_ADVANCING:
    case v1::SYNC_VERDICT_COMPLETED:
      return Style::kGood;
    case v1::SYNC_VERDICT_FAILED:
    case v1::SYNC_VERDICT_WORKER_DEAD:
    case v1::SYNC_VERDICT_WILL_NOT_RESTART:
      return Style::kBad;
    default:
      return Style::kWarning;
  }
}

std::string JobSentence(const v1::Job& job) {
  return absl::StrCat(FormatJob(job), " (", job.dataset(), "), ", job.status_text(), " since ",
                      FormatTime(job.updated_at()));
}

Lines DiagnosisFacts(const v1::DiagnoseSyncResponse& diagnosis) {
  Lines facts;
  const auto add = [&](const char* name, const std::string& text) {
    facts.push_back({{name, Style::kDim}, text});
  };
  if (diagnosis.has_job()) add("job", JobSentence(diagnosis.job()));
  if (diagnosis.lifetime_attempts() > diagnosis.attempts()) {
    add("attempts",
        absl::StrCat(diagnosis.lifetime_attempts(), " (", diagnosis.attempts(), " in this run)"));
  } else if (diagnosis.attempts() > 0) {
    add("attempts", absl::StrCat(diagnosis.attempts()));
  }
  if (diagnosis.has_next_retry_at()) add("next retry", FormatTime(diagnosis.next_retry_at()));
  if (const v1::Worker& worker = diagnosis.worker(); diagnosis.has_worker()) {
    add("worker", absl::StrCat(worker.node_id(), worker.live() ? ", live" : ", not live",
                               ", last heartbeat ", FormatTime(worker.heartbeat_at())));
  }
  if (diagnosis.has_last_error()) {
    add("last error", FormatError(diagnosis.last_error()));
    if (diagnosis.has_last_error_at()) {
      add("error time",
          FormatTime(diagnosis.last_error_at()) +
              (diagnosis.last_error_is_from_earlier_attempt() ? ", from an earlier attempt" : ""));
    }
  }
  if (const v1::RootCause& root = diagnosis.root_cause(); diagnosis.has_root_cause()) {
    const auto shorten = [](std::string* out, const std::string& name) { *out += ShortHash(name); };
    add("root cause", absl::StrCat(absl::StrJoin(root.path(), " -> ", shorten), ": ",
                                   EnumWords(*v1::SyncVerdict_descriptor(), root.verdict())));
  }
  if (const auto& dependency = diagnosis.dependency(); diagnosis.has_dependency()) {
    add("dependency",
        dependency.dataset() + (dependency.has_synced_block()
                                    ? " at block " + FormatCount(dependency.synced_block())
                                    : " has no blocks"));
    if (dependency.has_job()) add("its job", JobSentence(dependency.job()));
  }
  if (diagnosis.has_taken_over_by()) add("taken over by", JobSentence(diagnosis.taken_over_by()));
  for (const auto& table : diagnosis.progress().tables()) add("table", ProgressSentence(table));
  return AlignColumns(facts);
}

}  // namespace

Lines ControllersView(const v1::ListControllersResponse& response, bool with_features) {
  Lines rows;
  for (const v1::Controller& controller : response.controllers()) {
    const bool up = controller.reachable();
    const bool idle = controller.has_live_workers() && controller.live_workers() == 0;
    // One that refuses the credential is not down.
    const char* trouble = controller.breaker() == v1::BREAKER_STATE_OPEN ? "down" : "error";
    rows.push_back({controller.name(),
                    {up ? "up" : trouble, up ? Style::kGood : Style::kBad},
                    FieldText(controller, "since"),
                    {FieldText(controller, "live_workers"), idle ? Style::kBad : Style::kPlain},
                    ControllerDetail(controller, with_features)});
  }
  return TitledTable({"CONTROLLER", "STATE", "SINCE", "LIVE WORKERS", "DETAIL"}, rows);
}

Lines SyncStatesView(const v1::ListSyncStatesResponse& response) {
  Lines rows;
  for (const v1::SyncState& state : response.sync_states()) {
    const bool judged = state.health() != v1::SYNC_HEALTH_UNSPECIFIED;
    const Span health(judged ? EnumWords(*v1::SyncHealth_descriptor(), state.health()) : "",
                      state.trouble() ? Style::kBad : Style::kPlain);
    rows.push_back({state.dataset(), FormatVersions(state, state.manifest_hash()), health,
                    FormatJob(state.controller(), state.job().id()),
                    StatusSpan(state.job().status_text()), BlockOfJob(state.progress()),
                    SyncSummary(state)});
  }
  return TitledTable({"DATASET", "VERSIONS", "HEALTH", "JOB", "STATUS", "BLOCK", "PROGRESS"}, rows);
}

Lines ComparisonView(const v1::CompareDatasetResponse& response) {
  Lines rows;
  for (const v1::DatasetPlacement& place : response.placements()) {
    const bool absent = place.manifest_hash().empty();
    rows.push_back({place.controller(), absent ? "absent" : ShortHash(place.manifest_hash()),
                    place.latest(),
                    place.has_synced_block() ? FormatCount(place.synced_block()) : "",
                    StatusSpan(place.job().status_text()), FieldText(place, "tables")});
  }
  Lines lines = {{{response.summary(), response.disagree() ? Style::kWarning : Style::kGood}}, {}};
  Append(lines, TitledTable({"CONTROLLER", "MANIFEST", "LATEST", "BLOCK", "JOB", "TABLES"}, rows));
  return lines;
}

Lines DiagnosisView(const v1::DiagnoseSyncResponse& response) {
  const std::string verdict = EnumWords(*v1::SyncVerdict_descriptor(), response.verdict());
  Lines lines = {{"Verdict: ", {verdict, VerdictStyle(response.verdict())}}, {response.advice()}};
  Append(lines, CommandLines(response.commands()));
  const Lines facts = DiagnosisFacts(response);
  if (!facts.empty()) lines.emplace_back();
  Append(lines, facts);
  return lines;
}

}  // namespace ampgw::cli
