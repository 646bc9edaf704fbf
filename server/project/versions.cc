#include "server/project/versions.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/amp/rules/version.h"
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

bool IsPrerelease(absl::string_view version) {
  return absl::StrContains(version.substr(0, version.find('+')), '-');
}

// Such as 2.0.0-rc.2 after 2.0.0-rc.1.
std::string NextPrerelease(absl::string_view version) {
  version = version.substr(0, version.find('+'));
  const size_t last = version.rfind('.') + 1;
  uint32_t number = 0;
  if (last <= version.find('-') || !absl::SimpleAtoi(version.substr(last), &number)) {
    return absl::StrCat(version, ".1");
  }
  return absl::StrCat(version.substr(0, last), uint64_t{number} + 1);
}

// `diff` is null while the new columns are not known.
v1::Compatibility CompatibilityOf(const v1::SchemaDiff* diff, const amp::Shared<Content>& old,
                                  const Content& wanted) {
  if (diff != nullptr) {
    if (diff->breaking()) return v1::COMPATIBILITY_BREAKING;
    return diff->changes().empty() ? v1::COMPATIBILITY_SAME_SCHEMA : v1::COMPATIBILITY_ADDITIVE;
  }
  const auto is_kept = [&](const auto& table) { return wanted.sql_by_table.contains(table.first); };
  return old == nullptr || std::all_of(old->sql_by_table.begin(), old->sql_by_table.end(), is_kept)
             ? v1::COMPATIBILITY_UNKNOWN
             : v1::COMPATIBILITY_BREAKING;
}

absl::string_view DescribeChange(const v1::DatasetPlan& plan) {
  switch (plan.compatibility()) {
    case v1::COMPATIBILITY_SAME_SCHEMA:
      return "the columns stay the same";
    case v1::COMPATIBILITY_ADDITIVE:
      return "the change is additive";
    case v1::COMPATIBILITY_BREAKING:
      return "the change is breaking";
    default:
      return plan.known_at_apply() ? "whether the change is breaking is known at apply"
                                   : "whether the change is breaking is not known";
  }
}

}  // namespace

std::string LastRelease(const inventory::Inventory& held, const v1::DatasetPlan& plan) {
  if (!IsPrerelease(plan.previous_version())) return plan.previous_version();
  const std::string previous = amp::VersionSortKey(plan.previous_version());
  for (const v1::DatasetVersion& one : held.VersionsOf(plan.dataset()).versions()) {
    if (!IsPrerelease(one.version()) && amp::VersionSortKey(one.version()) < previous) {
      return one.version();
    }
  }
  return "";
}

void JudgeVersion(const WantedDataset& wanted, const inventory::Inventory& held,
                  const std::optional<v1::SchemaDiff>& since_release, bool replace,
                  Findings& findings, v1::DatasetPlan& plan) {
  const v1::ListDatasetVersionsResponse& versions = held.VersionsOf(wanted.name);
  const std::string& version = wanted.ref.revision;
  if (version.empty() || !WasPlanned(plan)) return;
  const Place place = wanted.At(wanted.spec.version_location());
  if (plan.moves_latest() && IsPrerelease(version)) {
    findings.Warn(
        place, finding::kPrereleaseLatest,
        absl::StrCat("Amp will point latest at the pre-release ", version,
                     ", so readers of latest get it. To try it first, apply without publishing"));
  }
  if (versions.versions().empty()) return;
  if (!plan.previous_hash().empty()) {
    plan.set_compatibility(CompatibilityOf(plan.has_schema_diff() ? &plan.schema_diff() : nullptr,
                                           held.At(plan.previous_hash()).content, wanted.content));
  }
  const std::string release = LastRelease(held, plan);
  const v1::Compatibility change =
      CompatibilityOf(since_release ? &*since_release : nullptr,
                      held.At(held.HashOf(wanted.ref.At(release))).content, wanted.content);

  const std::string& highest = versions.versions(0).version();
  const auto suggest = [&](v1::Compatibility step) {
    if (!IsPrerelease(highest)) {
      plan.set_suggested_version(absl::StrJoin(Bumped(highest, step), "."));
    } else if (!release.empty() && PartsOf(highest) < Bumped(release, step)) {
      plan.set_suggested_version(absl::StrJoin(Bumped(release, step), "."));
    } else {
      plan.set_suggested_version(NextPrerelease(highest));
    }
    return plan.suggested_version();
  };

  bool moves = false;
  for (const v1::ProjectStep& step : plan.steps()) {
    if (step.replaced_hash().empty()) continue;
    moves = true;
    if (replace) {
      findings.Warn(
          place, finding::kVersionMoves,
          absl::StrCat("version ", step.version(), " moves to other content (",
                       DescribeChange(plan), "), also for readers that name that version"));
      continue;
    }
    const std::string cause =
        plan.changed_dependencies().empty()
            ? ""
            : absl::StrCat(", since ", plan.changed_dependencies(0), " changes");
    findings.Error(
        place, reason::kVersionExists,
        absl::StrCat("version ", version, " is published with other content", cause, "; ",
                     DescribeChange(plan), ": use version ", suggest(change), ", or replace it"));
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
                               ". To go back, publish this content as version ", suggest(change),
                               ", or use --replace to point ", highest, " at it"));
  } else if (change == v1::COMPATIBILITY_BREAKING && PartsOf(version) < Bumped(release, change)) {
    findings.ErrorUnlessAllowed(
        place, finding::kBreakingChange,
        absl::StrCat("the change from ", release, " can break its readers, which version ", version,
                     " does not announce: use ", suggest(v1::COMPATIBILITY_BREAKING)));
  }
}

}  // namespace ampgw::project
