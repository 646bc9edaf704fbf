#include "client/cli/project/actions.h"

#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/cli/actions.h"
#include "client/cli/exit_code.h"
#include "client/cli/project/follow_apply.h"
#include "client/cli/project/planning.h"
#include "client/cli/project/writer.h"
#include "client/cli/terminal/interrupt_note.h"
#include "client/cli/views/plan_view.h"
#include "client/cli/views/retire_view.h"

namespace ampgw::cli {
namespace {

// Jobs get a minute to stop, and then Amp deletes each table's files, one table after another.
constexpr absl::Duration kDeleteDataTimeout = absl::Hours(1);

absl::Status CheckProjectSwitches(const Invocation& run) {
  const auto given = [&](const char* name) { return run.extras.contains(name); };
  if (given("--delete-data") && !given("--prune")) {
    return absl::InvalidArgumentError("--delete-data needs --prune");
  }
  if (given("--prune") && (given("--no-wait") || given("--no-publish"))) {
    return absl::InvalidArgumentError(
        "--prune follows publishing, so it excludes --no-wait and --no-publish");
  }
  const std::string format = run.Extra("--format", "text");
  if (format != "text" && format != "markdown") {
    return absl::InvalidArgumentError("--format: expected text or markdown; JSON is --json");
  }
  if (given("--format") && run.json) {
    return absl::InvalidArgumentError("--format and --json exclude each other");
  }
  return absl::OkStatus();
}

Lines DetailsOf(const v1::RetireDatasetResponse& response) {
  return RetiredDetails(response.deleted_tables(), response.notes(), "  ");
}

// Asks, and binds the request to what the question named. With nothing to name, makes it a trial.
absl::Status ConfirmRetirement(Invocation& run, v1::RetireDatasetRequest& request) {
  v1::RetireDatasetRequest trial = request;
  trial.set_validate_only(true);
  const auto found = run.client.Call(trial, run.options);
  if (!found.ok()) return found.status();
  const std::string parts = RetiredParts(*found);
  if (parts.empty()) {
    request = trial;
    return absl::OkStatus();
  }
  request.set_controller(found->controller());
  if (request.fingerprint().empty()) request.set_fingerprint(found->fingerprint());
  for (const Line& line : DetailsOf(*found)) run.console.Note(line);
  return AskToGoOn(run, absl::StrCat("Retire ", ShortHash(request.dataset()), " on ",
                                     found->controller(), ", deleting ", parts));
}

}  // namespace

absl::Status RunPlan(Invocation& run) {
  if (absl::Status status = CheckProjectSwitches(run); !status.ok()) return status;
  auto& request = run.As<v1::PlanProjectRequest>();
  const absl::StatusOr<ProjectReading> reading = ReadProjectFor(run, *request.mutable_controller());
  if (!reading.ok()) return reading.status();
  const auto plan = FetchPlan(run, request, *reading, run.extras.contains("--compile"));
  if (!plan.ok()) return plan.status();
  ShowPlan(run, *plan);
  if (!plan->has_errors() && (plan->has_changes() || plan->has_drift()) &&
      run.extras.contains("--exit-code")) {
    return WithReason(absl::FailedPreconditionError(
                          plan->has_changes() ? "the plan has changes"
                                              : "the controller differs from the project"),
                      kPlanHasChanges);
  }
  return ErrorsIn(*plan);
}

absl::Status RunApply(Invocation& run) {
  if (absl::Status status = CheckProjectSwitches(run); !status.ok()) return status;
  auto& request = run.As<v1::ApplyProjectRequest>();
  const absl::StatusOr<ProjectReading> reading = ReadProjectFor(run, *request.mutable_controller());
  if (!reading.ok()) return reading.status();
  *request.mutable_project() = reading->project;
  // Nobody confirms a plan here, so another apply of the project may run at the same time.
  if (reading->mistakes.empty() && run.extras.contains("--yes")) {
    for (const v1::ProjectFinding& one : reading->warnings) run.console.Note(FindingLine(one));
    return FollowApply(run, true);
  }
  const auto plan = FetchPlan(run, PlanRequestFor(request), *reading, /*compile=*/false);
  return plan.ok() ? ConfirmAndApply(run, *plan) : plan.status();
}

v1::PlanProjectRequest PlanRequestFor(const v1::ApplyProjectRequest& apply) {
  v1::PlanProjectRequest request;
  request.set_controller(apply.controller());
  request.set_replace(apply.replace());
  request.set_prune(apply.prune());
  request.set_delete_data(apply.delete_data());
  request.set_strict(apply.strict());
  *request.mutable_allow() = apply.allow();
  return request;
}

absl::Status ConfirmAndApply(Invocation& run, const v1::ProjectPlan& plan) {
  auto& request = run.As<v1::ApplyProjectRequest>();
  const bool expected =
      request.fingerprint().empty() || request.fingerprint() == plan.fingerprint();
  const bool asks = !plan.has_errors() && plan.has_changes() && expected;
  if (asks && run.console.terminal().interactive && (run.json || !run.console.terminal().live)) {
    // Standard output may not be where the question is read.
    for (const Line& line : PlanView(plan)) run.console.Note(line);
  } else {
    ShowPlan(run, plan);
  }
  if (plan.has_errors()) return ErrorsIn(plan);
  if (!expected) {
    return WithReason(absl::FailedPreconditionError(
                          absl::StrCat("the plan is now ", plan.fingerprint(), ", not ",
                                       request.fingerprint(), ", so nothing was changed")),
                      "PLAN_CHANGED");
  }
  if (!asks) return absl::OkStatus();
  const std::string question =
      absl::StrCat("Apply this plan to ", plan.controller(),
                   request.delete_data() ? ", and delete the data of what it retires" : "");
  if (!run.extras.contains("--yes")) {
    if (absl::Status answer = AskToGoOn(run, question); !answer.ok()) return answer;
  }
  request.set_controller(plan.controller());
  request.set_fingerprint(plan.fingerprint());
  return FollowApply(run, false);
}

absl::Status RunExport(Invocation& run) {
  const auto response = run.client.Call(run.As<v1::ExportProjectRequest>(), run.options);
  if (!response.ok()) return response.status();
  const std::string folder = ProjectFolder(run);
  const ProjectFiles files = ProjectAsFiles(response->project());
  absl::Status status = WriteProjectFolder(folder, files, run.extras.contains("--force"));
  if (!status.ok()) return status;
  run.console.Print(
      {{run.json
            ? ToJson(*response)
            : absl::StrCat("Exported ", CountOf(response->project().datasets_size(), "dataset"),
                           " from ", response->controller(), " to ", folder, ", as ",
                           CountOf(static_cast<int64_t>(files.size()), "file"), ".")}});
  for (const std::string& what : response->left_out()) run.console.Warn("left out: " + what);
  return absl::OkStatus();
}

absl::Status RunRetire(Invocation& run) {
  auto& request = run.As<v1::RetireDatasetRequest>();
  const absl::StatusOr<std::string> dataset = WithNamespace(run, request.dataset());
  if (!dataset.ok()) return dataset.status();
  request.set_dataset(*dataset);
  if (!request.validate_only() && !run.extras.contains("--yes")) {
    if (absl::Status answer = ConfirmRetirement(run, request); !answer.ok()) return answer;
  }
  if (request.delete_data() && !request.validate_only() && !run.options.timeout) {
    run.options.timeout = kDeleteDataTimeout;
  }
  std::optional<InterruptNote> note;
  if (!request.validate_only()) {
    note.emplace(
        "\nInterrupted. It may be half retired: run the same command again, without --plan, to "
        "finish.\n");
  }
  const auto response = run.client.Call(request, run.options);
  if (!response.ok()) return response.status();
  const std::string parts = RetiredParts(*response);
  const std::string what =
      absl::StrCat(ShortHash(request.dataset()), " on ", response->controller());
  std::string sentence = absl::StrCat("Retired ", what, ": deleted ", parts, ".");
  if (request.validate_only())
    sentence = absl::StrCat("Retiring ", what, " would delete ", parts, ".");
  if (parts.empty()) sentence = absl::StrCat("Nothing is left of ", what, " to retire.");
  Lines lines = {{sentence}};
  Append(lines, DetailsOf(*response));
  if (request.validate_only() && !parts.empty() && !response->fingerprint().empty()) {
    lines.push_back({{"Fingerprint: " + response->fingerprint(), Style::kDim}});
  }
  run.console.Print(run.json ? Lines{{ToJson(*response)}} : lines);
  return absl::OkStatus();
}

}  // namespace ampgw::cli
