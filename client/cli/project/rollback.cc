#include "client/cli/project/rollback.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/exit_code.h"
#include "client/cli/project/actions.h"
#include "client/cli/project/bump.h"
#include "client/cli/project/planning.h"
#include "client/cli/project/validate.h"

namespace ampgw::cli {
namespace {

// A skipped check is left out here, since it may name what the earlier content lacks.
absl::Status AddProjectChecks(Invocation& run, v1::ApplyProjectRequest& request) {
  std::error_code error;
  if (!run.extras.contains("--project") && !std::filesystem::exists(kProjectFile, error)) {
    run.console.Warn("there is no project here, so its checks do not run (see --project)");
    return absl::OkStatus();
  }
  const absl::StatusOr<ProjectReading> reading = ReadGivenProject(run, request.controller());
  if (!reading.ok()) return reading.status();
  if (absl::Status status = RequireNoMistakes(run, *reading); !status.ok()) return status;
  if (reading->project.namespace_() != request.project().namespace_()) {
    run.console.Warn("the project is of another namespace, so its checks do not run");
    return absl::OkStatus();
  }
  const absl::StatusOr<Validated> own = Validate(*reading, request.controller());
  if (!own.ok()) return own.status();
  std::map<std::string, v1::ProjectDataset*> going_back;
  for (auto& one : *request.mutable_project()->mutable_datasets()) going_back[one.name()] = &one;
  const std::set<std::string> skipped(request.skip_checks().begin(), request.skip_checks().end());
  std::set<std::string> unused = skipped;
  for (const project::WantedDataset& dataset : own->datasets) {
    const auto found = going_back.find(dataset.ref.name);
    if (found == going_back.end()) continue;
    for (const v1::ProjectCheck& check : dataset.spec.checks()) {
      const std::string in_full = absl::StrCat(dataset.ref.name, ".", check.name());
      if (skipped.contains(check.name()) || skipped.contains(in_full)) {
        unused.erase(check.name());
        unused.erase(in_full);
      } else {
        *found->second->add_checks() = check;
      }
    }
  }
  request.mutable_skip_checks()->Assign(unused.begin(), unused.end());
  return absl::OkStatus();
}

// Sets the versions that the first plan asks for, and gives the second.
absl::StatusOr<v1::ProjectPlan> PlanWithNewVersions(Invocation& run,
                                                    v1::ApplyProjectRequest& request) {
  const auto fetch = [&](bool compile) {
    return FetchPlan(run, PlanRequestFor(request), {request.project()}, compile);
  };
  absl::StatusOr<v1::ProjectPlan> plan = fetch(false);
  const bool compile =
      plan.ok() && std::ranges::any_of(plan->datasets(), [](const v1::DatasetPlan& one) {
        return one.known_at_apply() || !one.checks().empty();
      });
  if (compile) plan = fetch(true);
  if (!plan.ok()) return plan;
  const std::map<std::string, std::string> versions = SuggestedVersions(*plan);
  for (v1::ProjectDataset& one : *request.mutable_project()->mutable_datasets()) {
    if (versions.contains(one.name())) one.set_version(versions.at(one.name()));
  }
  plan = fetch(compile);
  // They are in the user's project, only not in this one.
  if (plan.ok()) plan->clear_other_datasets();
  return plan;
}

Lines WhatToChange(const v1::ExportProjectResponse& exported, const v1::Project& applied) {
  Lines lines = {{}, {"Change the project to match, since it now differs from what readers get:"}};
  for (int index = 0; index < exported.rolled_back_size(); ++index) {
    const v1::RolledBack& one = exported.rolled_back(index);
    const v1::ProjectDataset& dataset = applied.datasets(index);
    std::string change = absl::StrCat("set version = \"", dataset.version(), "\"");
    if (!one.changes().empty()) {
      absl::StrAppend(&change, ", and restore what it was in ", one.to_version(), " (",
                      absl::StrJoin(one.changes(), "; "), ")");
    }
    lines.push_back({{absl::StrCat("  datasets.", dataset.name(), ": "), Style::kBold}, change});
  }
  return lines;
}

}  // namespace

absl::Status RunRollback(Invocation& run) {
  auto& request = run.As<v1::ApplyProjectRequest>();
  const absl::StatusOr<std::string> dataset = WithNamespace(run, run.Extra("DATASET"));
  if (!dataset.ok()) return dataset.status();
  const auto name = rules::ParseDataset(*dataset, rules::RevisionRule::kNone);
  if (!name.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(name.status().message(), " (--to names the version to go back to)"));
  }
  v1::ExportProjectRequest way_back;
  way_back.set_controller(request.controller());
  way_back.set_namespace_(name->ns);
  way_back.set_roll_back(name->name + (run.extras.contains("--to") ? "@" + run.Extra("--to") : ""));
  const auto exported = run.client.Call(way_back, run.options);
  if (!exported.ok()) return exported.status();
  request.set_controller(exported->controller());
  *request.mutable_project() = exported->project();
  if (absl::Status status = AddProjectChecks(run, request); !status.ok()) return status;

  const absl::StatusOr<v1::ProjectPlan> plan = PlanWithNewVersions(run, request);
  if (!plan.ok()) return plan.status();
  if (absl::Status status = ConfirmAndApply(run, *plan); !status.ok()) {
    const auto is_of_check = [](const auto& one) { return one.message().starts_with("check "); };
    if (std::ranges::any_of(plan->findings(), is_of_check) ||
        amp::gateway::Reason(status) == kCheckFailed) {
      run.console.Note(
          {"For a check that fits only the newer content, add --skip-check DATASET.CHECK."});
    }
    return status;
  }
  for (const Line& line : WhatToChange(*exported, request.project()))
    run.json ? run.console.Note(line) : run.console.Print({line});
  return absl::OkStatus();
}

}  // namespace ampgw::cli
