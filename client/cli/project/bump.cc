#include "client/cli/project/bump.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cli/project/planning.h"
#include "client/cli/project/toml_checker.h"
#include "client/cli/project/writer.h"
#include "client/cli/views/plan_view.h"

namespace ampgw::cli {
namespace {

constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";

// As the reader counts lines: each ends with LF, CRLF or CR.
std::vector<size_t> LineStarts(const std::string& file) {
  std::vector<size_t> starts = {absl::StartsWith(file, kByteOrderMark) ? kByteOrderMark.size() : 0};
  for (size_t at = 0; at < file.size(); ++at) {
    if (file[at] == '\n' || (file[at] == '\r' && file[at + 1] != '\n')) starts.push_back(at + 1);
  }
  return starts;
}

// TOML's columns count characters, from 1.
size_t OffsetOf(const std::string& file, size_t line_start, size_t column) {
  size_t at = line_start;
  while (--column > 0 && at < file.size()) {
    for (++at; (file[at] & 0xC0) == 0x80;) ++at;
  }
  return at;
}

// With such an error, the plan cannot classify a change.
bool HidesChanges(const v1::ProjectFinding& finding) {
  const std::string& reason = finding.reason();
  return finding.severity() == v1::FINDING_SEVERITY_ERROR &&
         (absl::StartsWith(reason, "INVALID_") || reason == "UNKNOWN_DEPENDENCY" ||
          reason == "DEPENDENCY_CYCLE");
}

absl::Status WriteVersions(const std::string& folder, const v1::ProjectPlan& plan) {
  std::error_code error;
  const auto path = std::filesystem::canonical(std::filesystem::path(folder) / kProjectFile, error);
  std::ifstream in(path, std::ios::binary);
  const std::string file(std::istreambuf_iterator<char>(in), {});
  const auto bumped = WithVersions(file, plan.controller(), SuggestedVersions(plan));
  return bumped.ok() ? ReplaceFile(path, *bumped) : bumped.status();
}

}  // namespace

absl::StatusOr<std::string> WithVersions(const std::string& file, const std::string& controller,
                                         const std::map<std::string, std::string>& versions) {
  const std::vector<size_t> lines = LineStarts(file);
  ProjectReading unused;
  const std::optional<toml::table> root =
      TomlChecker(unused).Parse(WithUnixLineEnds(file.substr(lines[0])));
  if (!root) return absl::FailedPreconditionError("the project's file has changed: try again");
  // By offset, the old text and the new.
  std::map<size_t, std::pair<std::string, std::string>> edits;
  for (const auto& [name, version] : versions) {
    const auto* value = (*root)["controllers"][controller]["datasets"][name]["version"].as_string();
    if (value == nullptr) value = (*root)["datasets"][name]["version"].as_string();
    size_t at = std::string::npos;
    if (value != nullptr && !absl::StrContains(value->get(), "{{")) {
      const toml::source_position& begin = value->source().begin;
      at =
          file.find_first_not_of("'\"\r\n", OffsetOf(file, lines.at(begin.line - 1), begin.column));
    }
    if (at == std::string::npos || file.compare(at, value->get().size(), value->get()) != 0) {
      return absl::InvalidArgumentError(
          absl::StrCat("nothing was written, since the version of ", name,
                       " has a variable or an escape in it: make it ", version, " yourself"));
    }
    edits[at] = {value->get(), version};
  }
  std::string bumped;
  size_t copied = 0;
  for (const auto& [at, edit] : edits) {
    bumped.append(file, copied, at - copied).append(edit.second);
    copied = at + edit.first.size();
  }
  return bumped.append(file, copied);
}

std::map<std::string, std::string> SuggestedVersions(const v1::ProjectPlan& plan) {
  std::map<std::string, std::string> versions;
  for (const v1::DatasetPlan& one : plan.datasets()) {
    if (one.suggested_version().empty()) continue;
    versions[one.dataset().substr(one.dataset().find('/') + 1)] = one.suggested_version();
  }
  return versions;
}

absl::Status RunBump(Invocation& run) {
  auto& request = run.As<v1::PlanProjectRequest>();
  const absl::StatusOr<ProjectReading> reading = ReadProjectFor(run, *request.mutable_controller());
  if (!reading.ok()) return reading.status();
  const auto plan = FetchPlan(run, request, *reading, run.extras.contains("--compile"));
  if (!plan.ok()) return plan.status();
  if (!reading->mistakes.empty() || std::ranges::any_of(plan->findings(), HidesChanges)) {
    ShowPlan(run, *plan);
    return ErrorsIn(*plan);
  }
  Lines rows;
  bool guessed = false;
  for (const v1::DatasetPlan& one : plan->datasets()) {
    if (one.suggested_version().empty()) continue;
    rows.push_back({{one.dataset(), Style::kBold},
                    absl::StrCat(one.version(), " -> ", one.suggested_version()),
                    CompatibilitySpan(one)});
    guessed = guessed || one.known_at_apply();
  }
  if (!rows.empty()) {
    if (absl::Status status = WriteVersions(ProjectFolder(run), *plan); !status.ok()) return status;
  }
  if (run.json) {
    ShowPlan(run, *plan);
  } else {
    run.console.Print(rows.empty() ? Lines{{"No version needs to change."}} : AlignColumns(rows));
  }
  if (guessed) {
    run.console.Note(
        {"A schema that is known at apply is taken as additive. --compile finds out."});
  }
  return absl::OkStatus();
}

}  // namespace ampgw::cli
