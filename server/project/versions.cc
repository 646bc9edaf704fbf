#include "server/project/versions.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/amp/version.h"
#include "server/call/reasons.h"
#include "server/project/decide.h"

namespace ampgw::project {
namespace {

// Major, minor and patch.
using VersionParts = std::array<uint64_t, 3>;

VersionParts PartsOf(absl::string_view version) {
  const std::vector<absl::string_view> texts = absl::StrSplit(version, absl::ByAnyChar(".-+"));
  VersionParts parts = {};
  for (size_t index = 0; index < std::min(parts.size(), texts.size()); ++index) {
    if (!absl::SimpleAtoi(texts[index], &parts[index])) parts[index] = 0;
  }
  return parts;
}

VersionParts Bumped(absl::string_view version, v1::Compatibility change) {
  const auto [major, minor, patch] = PartsOf(version);
  if (change == v1::COMPATIBILITY_SAME_SCHEMA) return {major, minor, patch + 1};
  // Before 1.0.0, it is the minor version that announces a break.
  if (change == v1::COMPATIBILITY_BREAKING && major > 0) return {major + 1, 0, 0};
  return {major, minor + 1, 0};
}

v1::Compatibility CompatibilityOf(const WantedDataset& wanted, const Observed& observed,
                                  const v1::DatasetPlan& plan) {
  if (plan.has_schema_diff()) {
    const v1::SchemaDiff& diff = plan.schema_diff();
    if (diff.breaking()) return v1::COMPATIBILITY_BREAKING;
    return diff.changes().empty() ? v1::COMPATIBILITY_SAME_SCHEMA : v1::COMPATIBILITY_ADDITIVE;
  }
  if (const auto old = observed.contents.find(plan.previous_hash());
      old != observed.contents.end()) {
    for (const auto& [table, sql] : old->second.sql_by_table) {
      if (!wanted.content.sql_by_table.contains(table)) return v1::COMPATIBILITY_BREAKING;
    }
  }
  return v1::COMPATIBILITY_UNKNOWN;
}

absl::string_view DescribeChange(v1::Compatibility change) {
  switch (change) {
    case v1::COMPATIBILITY_SAME_SCHEMA:
      return "the columns stay the same";
    case v1::COMPATIBILITY_ADDITIVE:
      return "the change is additive";
    case v1::COMPATIBILITY_BREAKING:
      return "the change is breaking";
    default:
      return "whether the change is breaking is known at apply";
  }
}

}  // namespace

void JudgeVersion(const WantedDataset& wanted, const Observed& observed, bool replace,
                  Findings& findings, v1::DatasetPlan& plan) {
  const v1::ListDatasetVersionsResponse& versions = observed.VersionsOf(wanted.name);
  const std::string& version = wanted.ref.revision;
  if (versions.versions().empty() || version.empty() || !WasPlanned(plan)) return;
  if (!plan.previous_hash().empty())
    plan.set_compatibility(CompatibilityOf(wanted, observed, plan));

  const Place place = wanted.At(wanted.spec.version_location());
  const std::string& highest = versions.versions(0).version();
  const auto suggest = [&](v1::Compatibility change) {
    plan.set_suggested_version(absl::StrJoin(Bumped(highest, change), "."));
    return plan.suggested_version();
  };
  bool moves = false;
  for (const v1::ProjectStep& step : plan.steps()) {
    if (step.replaced_hash().empty()) continue;
    moves = true;
    if (replace) {
      findings.Warn(place, finding::kVersionMoves,
                    absl::StrCat("version ", step.version(), " moves to other content (",
                                 DescribeChange(plan.compatibility()),
                                 "), also for readers that name that version"));
      continue;
    }
    const std::string cause =
        plan.changed_dependencies().empty()
            ? ""
            : absl::StrCat(", since ", plan.changed_dependencies(0), " changes");
    findings.Error(place, reason::kVersionExists,
                   absl::StrCat("version ", version, " is published with other content", cause,
                                "; ", DescribeChange(plan.compatibility()), ": use version ",
                                suggest(plan.compatibility()), ", or replace it"));
  }
  if (moves) return;

  const bool below = amp::VersionSortKey(version) < amp::VersionSortKey(highest);
  if (below && plan.moves_latest()) {
    findings.Warn(place, finding::kLatestMovesDown,
                  absl::StrCat("latest would move from ", versions.latest(), " to ", version,
                               ", although ", highest,
                               " is higher: Amp compares a new version with "
                               "the one that was last given latest's manifest"));
  }
  if (below && !plan.moves_latest() && versions.latest_hash() != plan.manifest_hash()) {
    findings.Warn(place, finding::kLatestStays,
                  absl::StrCat("latest would stay on ",
                               versions.latest().empty() ? highest : versions.latest(),
                               ". To go back, publish this content as version ",
                               suggest(v1::COMPATIBILITY_SAME_SCHEMA), ", or use replace to point ",
                               highest, " at it"));
  } else if (plan.compatibility() == v1::COMPATIBILITY_BREAKING &&
             PartsOf(version) < Bumped(plan.previous_version(), v1::COMPATIBILITY_BREAKING)) {
    findings.Warn(place, finding::kBreakingChange,
                  absl::StrCat("the change from ", plan.previous_version(),
                               " can break its readers, which version ", version,
                               " does not announce: use ", suggest(v1::COMPATIBILITY_BREAKING)));
  }
}

}  // namespace ampgw::project
