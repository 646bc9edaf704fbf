#include "client/cli/project/validate.h"

#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/project/planning.h"
#include "client/cli/views/plan_view.h"

namespace ampgw::cli {

absl::StatusOr<Validated> Validate(const ProjectReading& reading, const std::string& controller,
                                   project::Findings findings) {
  Validated validated;
  validated.plan.set_namespace_(reading.project.namespace_());
  if (!reading.project.namespace_().empty()) {
    if (absl::Status valid = rules::CheckNamespace(reading.project.namespace_()); !valid.ok())
      return valid;
    absl::StatusOr<project::Wanted> wanted = project::ReadWanted(
        reading.project, controller, reading.controllers, json::kDefaultMaxDepth, findings);
    if (!wanted.ok()) return wanted.status();
    validated.datasets = *std::move(wanted);
    std::move(findings).MoveTo(validated.plan);
  }
  validated.plan = WithReading(std::move(validated.plan), reading);
  return validated;
}

absl::Status RunValidate(Invocation& run) {
  const auto& request = run.As<v1::PlanProjectRequest>();
  const project::Allowed allowed(request.allow().begin(), request.allow().end());
  if (absl::Status known = project::CheckAllowed(allowed); !known.ok()) return known;
  std::vector<std::string> controllers = {request.controller()};
  v1::ProjectPlan all;
  std::set<std::string> told;
  std::string contents;
  for (size_t index = 0; index < controllers.size(); ++index) {
    const std::string controller = controllers[index];
    const absl::StatusOr<ProjectReading> reading = ReadGivenProject(run, controller);
    if (!reading.ok()) return reading.status();
    const absl::StatusOr<Validated> validated =
        Validate(*reading, controller, project::Findings(allowed, request.strict()));
    if (!validated.ok()) return validated.status();
    if (index == 0) {
      int64_t tables = 0;
      for (const auto& one : validated->datasets) tables += std::ssize(one.content.sql_by_table);
      contents = absl::StrCat(CountOf(std::ssize(validated->datasets), "dataset"), " and ",
                              CountOf(tables, "table"));
      all.set_namespace_(validated->plan.namespace_());
      for (const std::string& other : reading->controllers) {
        if (controller.empty() && !other.empty()) controllers.push_back(other);
      }
    }
    all.set_has_errors(all.has_errors() || validated->plan.has_errors());
    for (v1::ProjectFinding finding : validated->plan.findings()) {
      if (!told.insert(finding.SerializeAsString()).second) continue;
      if (index > 0) finding.set_message(absl::StrCat("on ", controller, ", ", finding.message()));
      *all.add_findings() = std::move(finding);
    }
  }
  if (run.json) {
    ShowPlan(run, all);
    return ErrorsIn(all);
  }
  for (const v1::ProjectFinding& finding : all.findings())
    run.console.Print({FindingLine(finding)});
  if (all.has_errors()) return ErrorsIn(all);
  run.console.Print({{{absl::StrCat("The files are valid: ", contents, "."), Style::kGood},
                      " Only Amp can check their SQL: run ampgw plan --compile."}});
  return absl::OkStatus();
}

}  // namespace ampgw::cli
