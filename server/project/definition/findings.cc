#include "server/project/definition/findings.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::project {
namespace {

// This keeps a plan within what a client receives.
constexpr size_t kMaxFindings = 1000;

// Sorts them, and drops those past the limit.
void KeepFirst(std::vector<v1::ProjectFinding>& findings) {
  const auto key = [](const v1::ProjectFinding& one) {
    return std::tuple(one.severity() != v1::FINDING_SEVERITY_ERROR,
                      absl::string_view(one.location().file()), one.location().line(),
                      absl::string_view(one.dataset()), absl::string_view(one.message()));
  };
  std::sort(findings.begin(), findings.end(),
            [&key](const auto& left, const auto& right) { return key(left) < key(right); });
  findings.resize(std::min(findings.size(), kMaxFindings));
}

}  // namespace

v1::ProjectFinding ErrorAt(const Place& place, absl::string_view reason,
                           absl::string_view message) {
  v1::ProjectFinding finding;
  finding.set_severity(v1::FINDING_SEVERITY_ERROR);
  finding.set_reason(std::string(reason));
  // An error's text is short, and has no control characters.
  finding.set_message(
      std::string(call::Error(absl::StatusCode::kUnknown, reason, message).message()));
  finding.set_dataset(std::string(place.dataset));
  if (place.location.ByteSizeLong() > 0 && place.location.file().size() <= kMaxFileNameBytes) {
    *finding.mutable_location() = place.location;
  }
  return finding;
}

v1::ProjectFinding ErrorAt(const Place& place, const absl::Status& error) {
  return ErrorAt(place, call::InfoOf(error).reason, error.message());
}

std::string Describe(const v1::ProjectFinding& finding) {
  std::string text = finding.location().file();
  if (!text.empty() && finding.location().line() > 0) {
    absl::StrAppend(&text, ":", finding.location().line());
  }
  if (!text.empty()) text += ": ";
  if (!finding.dataset().empty()) absl::StrAppend(&text, finding.dataset(), ": ");
  return text + finding.message();
}

absl::Status CheckAllowed(const Allowed& allowed) {
  static const Allowed kAllowable = {finding::kBreakingChange, reason::kHeightUnknown,
                                     reason::kNotDeployed, reason::kWouldGoBack};
  static const Allowed kWarnings = {
      finding::kEventLeftOut,     finding::kJobFailing,       finding::kLaterStart,
      finding::kLatestMovesDown,  finding::kLatestStays,      finding::kNoProvider,
      finding::kPrereleaseLatest, finding::kSharedTables,     finding::kTableMissing,
      finding::kTableRefilled,    reason::kUnknownController, finding::kUnknownKey,
      finding::kUnknownVariable};
  for (const std::string& one : allowed) {
    if (kAllowable.contains(one) || kWarnings.contains(one)) continue;
    return call::InvalidRequest(absl::StrCat("allow: ", call::Quoted(one), " is not one of ",
                                             absl::StrJoin(kAllowable, ", "),
                                             ", or a warning's reason"));
  }
  return absl::OkStatus();
}

std::string WithHowToAllow(absl::string_view reason, absl::string_view message) {
  return absl::StrCat(message, ". To go ahead on purpose, allow ", reason);
}

void Findings::ErrorUnlessAllowed(const Place& place, absl::string_view reason,
                                  absl::string_view message) {
  if (allowed_.contains(reason)) return Warn(place, reason, message);
  Error(place, reason, WithHowToAllow(reason, message));
}

void Findings::Error(const Place& place, absl::string_view reason, absl::string_view message) {
  Add(ErrorAt(place, reason, message));
}

void Findings::Warn(const Place& place, absl::string_view reason, absl::string_view message) {
  // That the caller may not apply the plan says nothing about the project.
  if (strict_ && !allowed_.contains(reason) && reason != finding::kVersionMoves &&
      reason != reason::kRoleRequired) {
    return Error(place, reason, WithHowToAllow(reason, message));
  }
  v1::ProjectFinding warning = ErrorAt(place, reason, message);
  warning.set_severity(v1::FINDING_SEVERITY_WARNING);
  Add(std::move(warning));
}

bool Findings::Check(const Place& place, const absl::Status& status) {
  if (!status.ok()) Add(ErrorAt(place, status));
  return status.ok();
}

void Findings::Add(v1::ProjectFinding one) {
  has_drift_ |= one.reason() == finding::kLatestStays || one.reason() == finding::kTableMissing;
  all_.push_back(std::move(one));
  if (all_.size() == 2 * kMaxFindings) KeepFirst(all_);
}

void Findings::MoveTo(v1::ProjectPlan& plan) && {
  KeepFirst(all_);
  plan.set_has_drift(has_drift_);
  plan.set_has_errors(!all_.empty() && all_.front().severity() == v1::FINDING_SEVERITY_ERROR);
  for (v1::ProjectFinding& one : all_) *plan.add_findings() = std::move(one);
}

}  // namespace ampgw::project
