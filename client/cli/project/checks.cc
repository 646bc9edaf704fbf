#include "client/cli/project/checks.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/exit_code.h"
#include "client/cli/project/planning.h"
#include "client/cli/views/plan_view.h"
#include "server/json/writer.h"

namespace ampgw::cli {
namespace {

constexpr int kRowsShown = 5;
constexpr int kWidestRow = 500;

CheckResult RunQuery(QueryServer& server, const v1::CheckQuery& query) {
  CheckResult result{query};
  if (query.only_reads()) {
    const auto rows = server.Rows(query.sql());
    result.error = std::string(rows.status().message());
    if (!rows.ok() || !rows->empty()) return result;
  }
  const absl::StatusOr<uint64_t> count = server.CountRows(query.sql());
  result.error = std::string(count.status().message());
  result.empty = query.only_reads() && count.value_or(1) == 0;
  if (count.value_or(0) == 0) return result;
  if (query.only_reads()) {
    // The table has a row, so the first reply was cut off; or it has just got its first.
    if (server.Rows(query.sql()).value_or(std::vector<std::string>()).empty())
      result.error = "it has rows, but the reply has none";
    return result;
  }
  result.count = *count;
  result.rows = server.Rows(absl::StrCat("SELECT * FROM (", query.sql(), ") LIMIT ", kRowsShown))
                    .value_or(std::vector<std::string>());
  return result;
}

Lines FailureLines(const std::string& dataset, const CheckResult& result) {
  const std::string& name = result.query.name();
  const auto count = static_cast<int64_t>(result.count);
  v1::ProjectFinding finding;
  finding.set_reason(kCheckFailed);
  finding.set_dataset(dataset);
  *finding.mutable_location() = result.query.location();
  finding.set_message(
      absl::StrCat("check ", name,
                   result.error.empty()
                       ? " gives " + CountOf(count, "row")
                       : " could not run: " + Render(Truncate({result.error}, kWidestRow), false)));
  Lines lines = {FindingLine(finding)};
  for (const std::string& row : result.rows) lines.push_back(Truncate({"    " + row}, kWidestRow));
  if (count > 0 && absl::StartsWith(name, "unique_")) {
    lines.push_back(
        {{R"(    For columns that are unique only together, write unique = [["a", "b"]].)",
          Style::kDim}});
  }
  return lines;
}

std::string ResultJson(const v1::DatasetChecks& checks, const CheckResult& result) {
  json::Object object;
  object.String("dataset", checks.dataset())
      .String("manifest_hash", checks.manifest_hash())
      .String("check", result.query.name())
      .Raw("passed", result.passed() ? "true" : "false");
  if (!result.error.empty()) return object.String("error", result.error).Json();
  return object.String("row_count", absl::StrCat(result.count))
      .Raw("rows", absl::StrCat("[", absl::StrJoin(result.rows, ","), "]"))
      .Json();
}

}  // namespace

std::vector<CheckResult> RunChecks(QueryServer& server, const v1::DatasetChecks& checks) {
  std::vector<CheckResult> results;
  for (const v1::CheckQuery& query : checks.queries()) results.push_back(RunQuery(server, query));
  return results;
}

Lines CheckLines(const v1::DatasetChecks& checks, const std::vector<CheckResult>& results) {
  Lines lines;
  int64_t reads = 0;
  std::vector<absl::string_view> empty;
  for (const CheckResult& result : results) {
    reads += result.query.only_reads() ? 1 : 0;
    if (result.empty) empty.push_back(absl::StripPrefix(result.query.name(), "read_"));
    if (!result.passed()) Append(lines, FailureLines(checks.dataset(), result));
  }
  if (!lines.empty()) return lines;
  std::vector<std::string> parts;
  if (reads > 0) parts.push_back("read " + CountOf(reads, "table"));
  if (std::ssize(results) > reads)
    parts.push_back("passed " + CountOf(std::ssize(results) - reads, "check"));
  return {{checks.dataset() + ": ",
           {parts.empty() ? "nothing to check" : absl::StrJoin(parts, ", "), Style::kGood},
           {empty.empty() ? "" : "; no rows in " + absl::StrJoin(empty, ", "), Style::kWarning}}};
}

absl::Status RunCheck(Invocation& run) {
  absl::StatusOr<std::optional<QueryServer>> server = QueryServer::Of(run);
  if (!server.ok()) return server.status();
  if (!*server) return absl::InvalidArgumentError("check needs --query-url or AMPGW_QUERY_URL");
  auto& request = run.As<v1::GetProjectChecksRequest>();
  const absl::StatusOr<ProjectReading> reading = ReadProjectFor(run, *request.mutable_controller());
  if (!reading.ok()) return reading.status();
  if (absl::Status status = RequireNoMistakes(run, *reading); !status.ok()) return status;
  for (const v1::ProjectFinding& one : reading->warnings) run.console.Note(FindingLine(one));
  *request.mutable_project() = reading->project;
  const auto response = run.client.Call(request, run.options);
  if (!response.ok()) return response.status();
  if (absl::Status token = (*server)->UseController(response->controller()); !token.ok())
    return token;

  int64_t failed = 0;
  for (const v1::DatasetChecks& checks : response->datasets()) {
    const std::vector<CheckResult> results = RunChecks(**server, checks);
    failed += std::ranges::count(results, false, &CheckResult::passed);
    if (run.json) {
      for (const CheckResult& result : results) run.console.Print({{ResultJson(checks, result)}});
    } else {
      run.console.Print(CheckLines(checks, results));
    }
  }
  std::vector<std::string> faults;
  if (failed > 0) faults.push_back(CountOf(failed, "check") + " failed");
  if (!response->unpublished().empty()) {
    faults.push_back("nothing is published, or checked, of " +
                     absl::StrJoin(response->unpublished(), ", "));
  }
  if (faults.empty()) return absl::OkStatus();
  return WithReason(absl::FailedPreconditionError(absl::StrJoin(faults, ", and ")), kCheckFailed);
}

}  // namespace ampgw::cli
