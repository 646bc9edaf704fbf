#include "client/cli/views/plan_view.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/views/catalog_view.h"
#include "client/cli/views/retire_view.h"

namespace ampgw::cli {
namespace {

Lines DatasetPlanLines(const v1::DatasetPlan& dataset, bool plan_has_errors) {
  const std::string name = absl::StrCat(dataset.dataset(), " ", dataset.version());
  if (dataset.steps().empty() && dataset.explanations_size() <= 1 &&
      dataset.previous_hash().empty()) {
    return {{"  " + name,
             {absl::StrCat(plan_has_errors ? "  " : "  left alone: ",
                           absl::StrJoin(dataset.explanations(), "")),
              Style::kDim}}};
  }
  const bool is_new = dataset.previous_hash().empty() && !dataset.steps().empty() &&
                      dataset.steps().rbegin()->action() == v1::PROJECT_ACTION_PUBLISH;
  const std::string& previous = dataset.previous_version();
  Lines lines = {{is_new ? Span("+ ", Style::kGood) : Span("~ ", Style::kWarning),
                  {name, Style::kBold},
                  previous.empty() || previous == dataset.version() ? "" : "  replaces " + previous,
                  dataset.compatibility() == v1::COMPATIBILITY_UNSPECIFIED ? "" : "  ",
                  CompatibilitySpan(dataset)}};
  const auto add = [&](const std::string& text) { lines.push_back({"    " + text}); };
  for (const std::string& explanation : dataset.explanations()) add(explanation);
  if (!dataset.schema_diff().changes().empty()) {
    Append(lines, SchemaDiffLines(dataset.schema_diff()));
  }
  if (dataset.known_at_apply()) add("whether Amp accepts its SQL is known at apply");
  std::vector<std::string> readers(dataset.outside_readers().begin(),
                                   dataset.outside_readers().end());
  if (dataset.unnamed_readers() > 0) {
    readers.push_back(CountOf(dataset.unnamed_readers(), "unnamed dataset"));
  }
  if (!readers.empty()) add("read outside the project by " + absl::StrJoin(readers, ", "));
  if (dataset.steps().empty()) return lines;
  if (!dataset.checks().empty()) {
    lines.push_back({{"    checks: ", Style::kDim}, absl::StrJoin(dataset.checks(), ", ")});
  }
  const auto describe = [](std::string* out, const v1::ProjectStep& step) {
    out->append(step.description());
  };
  lines.push_back({{"    steps: ", Style::kDim}, absl::StrJoin(dataset.steps(), "; ", describe)});
  return lines;
}

Lines LeftoverLines(const v1::ProjectPlan& plan) {
  Lines rows;
  for (const v1::ProjectLeftover& leftover : plan.leftovers()) {
    const v1::Job& job = leftover.job();
    std::string fate = "kept: " + leftover.kept_because();
    if (leftover.kept_because().empty()) {
      fate = leftover.only_data()
                 ? "only its tables are left: apply --prune --delete-data deletes them"
                 : "apply --prune retires it";
    }
    rows.push_back(
        {{absl::StrCat(leftover.has_step() ? "- " : "  ", leftover.dataset(), " ",
                       LeftoverName(leftover)),
          leftover.has_step() ? Style::kBad : Style::kPlain},
         leftover.has_job() ? absl::StrCat("job ", FormatJob(job), " ", job.status_text()) : "",
         leftover.has_step() ? Span(leftover.step().description()) : Span(fate, Style::kDim)});
  }
  rows = AlignColumns(rows);
  Lines lines = {{}, {"Left behind:"}};
  RetiredTables all;
  for (int i = 0; i < plan.leftovers_size(); ++i) {
    const v1::ProjectLeftover& leftover = plan.leftovers(i);
    lines.push_back(rows[i]);
    Append(lines, RetiredDetails(leftover.deleted_tables(), leftover.notes(), "    "));
    all.MergeFrom(leftover.deleted_tables());
  }
  if (!all.empty()) {
    lines.push_back({{absl::StrCat("In all, it deletes ", FilesOf(all), "."), Style::kBad}});
  }
  return lines;
}

std::string OtherDatasetsText(const v1::ProjectPlan& plan) {
  constexpr int kMostNamed = 10;
  const auto& others = plan.other_datasets();
  const int named = std::min(others.size(), kMostNamed);
  return absl::StrCat(
      "Running but not in the project, and left alone: ",
      absl::StrJoin(others.begin(), others.begin() + named, ", "),
      named < others.size() ? absl::StrCat(" and ", others.size() - named, " more") : "",
      ". ampgw retire removes one.");
}

}  // namespace

Span CompatibilitySpan(const v1::DatasetPlan& dataset) {
  switch (dataset.compatibility()) {
    case v1::COMPATIBILITY_SAME_SCHEMA:
      return {"same schema", Style::kDim};
    case v1::COMPATIBILITY_ADDITIVE:
      return {"additive", Style::kGood};
    case v1::COMPATIBILITY_BREAKING:
      return {"breaking", Style::kBad};
    case v1::COMPATIBILITY_UNKNOWN:
      return {dataset.known_at_apply() ? "schema known at apply" : "schema unknown",
              Style::kWarning};
    default:
      return "";
  }
}

std::string StepCounts(const v1::ProjectPlan& plan) {
  std::map<v1::ProjectAction, int> steps;
  int again = 0;
  int alone = 0;
  for (const v1::DatasetPlan& dataset : plan.datasets()) {
    for (const v1::ProjectStep& step : dataset.steps()) ++steps[step.action()];
    again += dataset.syncs_again() ? 1 : 0;
    alone += dataset.steps().empty() ? 1 : 0;
  }
  for (const v1::ProjectLeftover& leftover : plan.leftovers()) {
    if (leftover.has_step()) ++steps[v1::PROJECT_ACTION_RETIRE];
  }
  steps.erase(v1::PROJECT_ACTION_WAIT);
  std::vector<std::string> parts;
  parts.reserve(steps.size() + 2);
  for (const auto& [action, count] : steps) {
    parts.push_back(
        absl::StrCat(count, " to ", EnumWords(*v1::ProjectAction_descriptor(), action)));
  }
  if (again > 0) parts.push_back(absl::StrCat(again, " to sync again"));
  if (alone > 0) parts.push_back(absl::StrCat(alone, " left alone"));
  return absl::StrJoin(parts, ", ");
}

Lines PlanView(const v1::ProjectPlan& plan) {
  Lines lines;
  for (const v1::DatasetPlan& dataset : plan.datasets()) {
    Append(lines, DatasetPlanLines(dataset, plan.has_errors()));
  }
  if (!plan.leftovers().empty() && !plan.has_errors()) Append(lines, LeftoverLines(plan));
  if (!plan.other_datasets().empty()) Append(lines, {{}, {OtherDatasetsText(plan)}});
  if (!plan.findings().empty() && !lines.empty()) lines.emplace_back();
  for (const v1::ProjectFinding& finding : plan.findings()) lines.push_back(FindingLine(finding));
  if (plan.has_errors()) return lines;
  if (!lines.empty()) lines.emplace_back();
  if (plan.has_changes()) {
    lines.push_back({{absl::StrCat("Plan for ", plan.controller(), ": ", StepCounts(plan), "."),
                      Style::kBold}});
    lines.push_back({{"Fingerprint: " + plan.fingerprint(), Style::kDim}});
  } else if (plan.has_drift()) {
    lines.push_back({{DriftSentence(plan), Style::kWarning}});
  } else {
    lines.push_back(
        {{absl::StrCat("No changes: ", plan.controller(), " matches the project."), Style::kGood}});
  }
  return lines;
}

std::string ErrorCount(const v1::ProjectPlan& plan) {
  return CountOf(std::ranges::count(plan.findings(), v1::FINDING_SEVERITY_ERROR,
                                    &v1::ProjectFinding::severity),
                 "error");
}

std::string DriftSentence(const v1::ProjectPlan& plan) {
  return absl::StrCat(
      "Readers on ", plan.controller(),
      " do not get what the project says, and no step mends that: see the warnings.");
}

Line FindingLine(const v1::ProjectFinding& finding) {
  std::string place = finding.location().file();
  if (finding.location().line() > 0) absl::StrAppend(&place, ":", finding.location().line());
  const bool warning = finding.severity() == v1::FINDING_SEVERITY_WARNING;
  return {{place.empty() ? "" : place + ": ", Style::kBold},
          warning ? Span("warning: ", Style::kWarning) : Span("error: ", Style::kBad),
          absl::StrCat(finding.dataset(), finding.dataset().empty() ? "" : ": ", finding.message()),
          {absl::StrCat(" [", finding.reason(), "]"), Style::kDim}};
}

std::string LeftoverName(const v1::ProjectLeftover& leftover) {
  return leftover.versions().empty() ? "manifest " + ShortHash(leftover.manifest_hash())
                                     : absl::StrJoin(leftover.versions(), ", ");
}

}  // namespace ampgw::cli
