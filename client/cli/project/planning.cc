#include "client/cli/project/planning.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/cli/exit_code.h"
#include "client/cli/project/folder.h"
#include "client/cli/views/plan_markdown.h"
#include "client/cli/views/plan_view.h"
#include "server/json/utf8.h"

namespace ampgw::cli {
namespace {

absl::StatusOr<v1::ProjectPlan> CallForPlan(Invocation& run, const v1::PlanProjectRequest& request,
                                            bool compile) {
  if (!compile) {
    const auto response = run.client.Call(request, run.options);
    if (!response.ok()) return response.status();
    return response->plan();
  }
  // It registers one manifest after another.
  constexpr absl::Duration kCompileTimeout = absl::Minutes(10);
  amp::gateway::CallOptions options = run.options;
  options.timeout = options.timeout.value_or(kCompileTimeout);
  v1::CompileProjectRequest same;
  if (!same.ParseFromString(request.SerializeAsString())) {
    return absl::InvalidArgumentError("the project is not valid UTF-8");
  }
  const auto response = run.client.Call(same, options);
  if (amp::gateway::Reason(response.status()) == amp::gateway::kOutcomeUnknown) {
    // All that it can have left is the scratch name, which the next run removes.
    return absl::Status(response.status().code(), "the compilation was cut off: run it again");
  }
  if (!response.ok()) return response.status();
  return response->plan();
}

}  // namespace

std::string ProjectFolder(const Invocation& run) { return run.Extra("--project", "."); }

absl::StatusOr<ProjectReading> ReadGivenProject(Invocation& run, const std::string& controller) {
  ProjectSettings settings{controller, {}, run.Extra("--namespace")};
  for (const std::string& given : run.lists["--var"]) {
    const std::pair<std::string, std::string> pair = absl::StrSplit(given, absl::MaxSplits('=', 1));
    if (!IsVariableName(pair.first) || pair.second.empty() || !json::IsUtf8(pair.second)) {
      return absl::InvalidArgumentError("--var: expected NAME=VALUE, with a value in UTF-8");
    }
    settings.variables[pair.first] = pair.second;
  }
  if (!json::IsUtf8(settings.namespace_))
    return absl::InvalidArgumentError("--namespace is not UTF-8");
  absl::StatusOr<ProjectReading> reading =
      ReadProjectFolder(ProjectFolder(run), run.Extra("--root"), settings);
  if (!reading.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(reading.status().message(), " (--project names the project's folder)"));
  }
  const std::vector<std::string>& allowed = run.lists["--allow"];
  const auto is_allowed = [&](const v1::ProjectFinding& one) {
    return std::ranges::any_of(
        allowed, [&](const auto& list) { return absl::StrContains(list, one.reason()); });
  };
  // They all have one reason.
  if (!run.extras.contains("--strict") || std::ranges::any_of(reading->warnings, is_allowed))
    return reading;
  for (v1::ProjectFinding& warning : std::exchange(reading->warnings, {})) {
    warning.set_severity(v1::FINDING_SEVERITY_ERROR);
    reading->mistakes.push_back(std::move(warning));
  }
  return reading;
}

absl::StatusOr<ProjectReading> ReadProjectFor(Invocation& run, std::string& controller) {
  absl::StatusOr<ProjectReading> reading = ReadGivenProject(run, controller);
  if (!reading.ok() || !controller.empty() || !reading->varies_by_controller ||
      reading->project.namespace_().empty()) {
    return reading;
  }
  // It is routed as a plan is, and with no datasets costs Amp nothing.
  v1::GetProjectChecksRequest probe;
  probe.mutable_project()->set_namespace_(reading->project.namespace_());
  const auto routed = run.client.Call(probe, run.options);
  if (!routed.ok() && reading->mistakes.empty()) return routed.status();
  if (!routed.ok()) return reading;
  controller = routed->controller();
  return ReadGivenProject(run, controller);
}

absl::StatusOr<std::string> WithNamespace(Invocation& run, const std::string& dataset) {
  if (absl::StrContains(dataset, '/')) return dataset;
  const absl::StatusOr<ProjectReading> reading = ReadGivenProject(run);
  if (!reading.ok() || reading->project.namespace_().empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat("no project in ", ProjectFolder(run), " gives a namespace: write namespace/",
                     dataset, reading.ok() ? "" : "; ", reading.status().message()));
  }
  return absl::StrCat(reading->project.namespace_(), "/", dataset);
}

absl::StatusOr<v1::ProjectPlan> FetchPlan(Invocation& run, v1::PlanProjectRequest request,
                                          const ProjectReading& reading, bool compile) {
  if (reading.project.namespace_().empty()) return WithReading({}, reading);
  *request.mutable_project() = reading.project;
  // What is half read is not worth registering.
  absl::StatusOr<v1::ProjectPlan> plan =
      CallForPlan(run, request, compile && reading.mistakes.empty());
  if (plan.ok()) return WithReading(*std::move(plan), reading);
  if (reading.mistakes.empty()) return plan;
  run.console.Warn(absl::StrCat("only the files were checked: ", plan.status().message()));
  return WithReading({}, reading);
}

// As the first response of an apply, too: the two have the same JSON.
void ShowPlan(Invocation& run, const v1::ProjectPlan& plan) {
  v1::PlanProjectResponse response;
  *response.mutable_plan() = plan;
  if (run.json) return run.console.Print({{ToJson(response)}});
  run.console.Print(run.Extra("--format") == "markdown" ? PlanMarkdown(plan) : PlanView(plan));
}

absl::Status ErrorsIn(const v1::ProjectPlan& plan) {
  if (!plan.has_errors()) return absl::OkStatus();
  return WithReason(
      absl::FailedPreconditionError(absl::StrCat("the project has ", ErrorCount(plan))),
      kProjectInvalid);
}

absl::Status RequireNoMistakes(Invocation& run, const ProjectReading& reading) {
  const v1::ProjectPlan plan = WithReading({}, reading);
  if (plan.has_errors()) ShowPlan(run, plan);
  return ErrorsIn(plan);
}

}  // namespace ampgw::cli
