#include "client/cli/project/follow_apply.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "client/cli/exit_code.h"
#include "client/cli/project/checks.h"
#include "client/cli/reconnections.h"
#include "client/cli/terminal/interrupt_note.h"
#include "client/cli/terminal/keep_alive.h"
#include "client/cli/views/apply_view.h"
#include "client/cli/views/fleet_views.h"
#include "client/cli/views/plan_view.h"

namespace ampgw::cli {
namespace {

// A silence lasts at most two of these.
constexpr absl::Duration kQuietPeriod = absl::Seconds(14);

constexpr char kHowToGoOn[] =
    "Jobs that have started keep running. To go on, run ampgw apply again, without --plan.";

class ApplyFollower {
 public:
  ApplyFollower(Invocation& run, bool show_plan)
      : run_(run), show_plan_(show_plan), live_(run.console.terminal().live && !run.json) {}

  // Says whether it printed something.
  bool Receive(const v1::ApplyProjectResponse& response) {
    const Lines log = view_.Update(response);
    planned_ = planned_ || response.has_plan();
    started_ = started_ || !response.steps().empty();
    for (const v1::ProjectProgress& update : response.progress()) ShowOutage(update);
    if (run_.json) {
      v1::ApplyProjectResponse shown = response;
      shown.clear_checkpoints();
      run_.console.Print({{ToJson(shown)}});
      return true;
    }

    if (response.has_plan() && show_plan_) run_.console.Print(PlanView(response.plan()));
    if (started_ && !std::exchange(drawing_, true)) run_.console.Print({Line{}});
    for (const v1::ProjectJobFailure& failure : response.failures()) {
      run_.console.Print(
          {{absl::StrCat(failure.dataset(), ": job ",
                         FormatJob(failure.job().controller(), failure.job().id()), " is "),
            StatusSpan(failure.event().status_text()),
            failure.event().has_error() ? ": " + FormatError(failure.event().error()) : ""}});
    }
    if (!live_) {
      run_.console.Print(log);
    } else if (started_) {
      run_.console.ShowLive(view_.Fitted(run_.console.terminal().size()));
    }
    return !log.empty();
  }

  void ShowChecks(const Lines& lines) {
    for (const Line& line : lines) run_.json ? run_.console.Note(line) : run_.console.Print({line});
  }

  // Empty when no checks run.
  void set_checking(std::string dataset) {
    checking_ = std::move(dataset);
    if (!live_) return;
    Lines lines = view_.Fitted(run_.console.terminal().size());
    if (!checking_.empty()) lines.push_back({absl::StrCat("Checking ", checking_, "...")});
    run_.console.ShowLive(lines);
  }

  const std::string& controller() const { return view_.plan().controller(); }

  void SayStillAtWork(bool connected) {
    if (live_) return;
    const Line line = {
        absl::StrCat("After ", FormatSeconds(absl::ToInt64Seconds(absl::Now() - began_at_)), ": ",
                     checking_.empty() ? view_.Summary() : "checking " + checking_,
                     !connected         ? "; not connected to the gateway"
                     : cut_off_.empty() ? ""
                                        : "; the controller does not answer")};
    run_.json ? run_.console.Note(line) : run_.console.Print({line});
  }

  void Finish(const absl::Status& status) {
    if (live_ && started_) {
      run_.console.ShowLive({});
      run_.console.Print(view_.Tree(run_.console.terminal().size().columns));
    }
    if (!run_.json && started_) run_.console.Print(status.ok() ? Conclusion() : Failures());
    // With no step reported, a refusal wrote nothing, but a broken connection may hide some.
    const bool cut = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status);
    // Applying again would not mend these.
    const std::string reason =
        amp::gateway::GetErrorInfo(status).value_or(amp::gateway::ErrorInfo{}).reason;
    const bool refused = ExitCodeFor(status) == ExitCode::kBadInput ||
                         (ExitCodeFor(status) == ExitCode::kDenied && reason != "TOKEN_EXPIRED") ||
                         reason == "VERSION_EXISTS" || reason == "JOB_STOPPING" ||
                         reason == "WOULD_BREAK" || reason == kCheckFailed;
    if (!status.ok() && !refused && (started_ || (planned_ && cut)))
      run_.console.Note({kHowToGoOn});
  }

 private:
  void ShowOutage(const v1::ProjectProgress& update) {
    const v1::ControllerOutage& outage = update.outage();
    if (outage.controller().empty()) {
      if (cut_off_.erase(update.dataset()) > 0 && cut_off_.empty()) {
        run_.console.Note({"Controller \"", view_.plan().controller(), "\" answers again."});
      }
    } else if (cut_off_.insert(update.dataset()).second && cut_off_.size() == 1) {
      run_.console.Warn(absl::StrCat("controller \"", outage.controller(),
                                     "\" has not answered since ", FormatTime(outage.since()), ": ",
                                     outage.message()));
    }
  }

  Lines Conclusion() const {
    const v1::ProjectPlan& plan = view_.plan();
    if (view_.StepsIn(v1::PROJECT_STEP_STATE_SKIPPED).empty()) {
      Lines lines = {{}, {{absl::StrCat("Applied to ", plan.controller(), "."), Style::kGood}}};
      if (plan.has_drift()) lines.push_back({{DriftSentence(plan), Style::kWarning}});
      return lines;
    }
    if (run_.As<v1::ApplyProjectRequest>().no_wait()) return {{}, {AfterNoWait()}};
    Lines lines = {{}};
    Append(lines, UnpublishedReferences());
    lines.push_back({AfterNoPublish()});
    return lines;
  }

  // Amp's SQL takes no shortened hash.
  Lines UnpublishedReferences() const {
    std::set<std::string> references;
    for (const v1::ProjectStep& step : view_.StepsIn(v1::PROJECT_STEP_STATE_SKIPPED)) {
      if (step.action() == v1::PROJECT_ACTION_PUBLISH)
        references.insert(absl::StrCat(step.dataset(), "@", step.manifest_hash()));
    }
    Lines lines = {{"To check the new data, name its tables in SQL as:"}};
    for (const std::string& reference : references)
      lines.push_back({absl::StrCat("  \"", reference, "\".TABLE")});
    return lines;
  }

  std::string AfterNoWait() const {
    std::vector<std::string> held;
    for (const v1::ProjectStep& step : view_.StepsIn(v1::PROJECT_STEP_STATE_SKIPPED)) {
      if (step.action() == v1::PROJECT_ACTION_DEPLOY ||
          step.action() == v1::PROJECT_ACTION_RESTART) {
        held.push_back(step.dataset());
      }
    }
    if (held.empty()) {
      return "The jobs have started. Run ampgw apply again to wait for them and publish.";
    }
    return absl::StrCat(
        "Not deployed until the sources have caught up: ", absl::StrJoin(held, ", "),
        ". Run ampgw apply again to wait, deploy and publish.");
  }

  std::string AfterNoPublish() const {
    // A wait with no target may have ended at the first data.
    std::vector<std::string> untargeted;
    for (const v1::ProjectStep& step : view_.StepsIn(v1::PROJECT_STEP_STATE_DONE)) {
      if (step.action() == v1::PROJECT_ACTION_WAIT && !view_.HasTarget(step.dataset())) {
        untargeted.push_back(step.dataset());
      }
    }
    if (untargeted.empty()) return "The data has caught up. Run ampgw apply again to publish it.";
    return absl::StrCat("The data is ready, but ", absl::StrJoin(untargeted, ", "),
                        " may still be behind the chain. Run ampgw apply again to publish it.");
  }

  Lines Failures() const {
    Lines lines;
    for (const v1::ProjectStep& step : view_.StepsIn(v1::PROJECT_STEP_STATE_FAILED)) {
      // The checks have said more, and the call's error says this.
      if (step.error().reason() == kCheckFailed) continue;
      Append(lines, {{}, FindingLine(step.error())});
      if (step.has_diagnosis()) Append(lines, DiagnosisView(step.diagnosis()));
    }
    lines.emplace_back();
    return lines;
  }

  Invocation& run_;
  const bool show_plan_;
  const bool live_;
  const absl::Time began_at_ = absl::Now();
  ApplyView view_;
  std::string checking_;
  bool planned_ = false;
  bool started_ = false;
  bool drawing_ = false;
  // The datasets whose last report was an outage.
  std::set<std::string> cut_off_;
};

// Puts the results into the request that goes on.
void RunDueChecks(QueryServer& server, const std::map<std::string, v1::DatasetChecks>& due,
                  ApplyFollower& follower, KeepAlive& keep_alive,
                  v1::ApplyProjectRequest& request) {
  for (const auto& entry : due) {
    const v1::DatasetChecks& checks = entry.second;
    keep_alive.Run([&] {
      follower.set_checking(checks.dataset());
      return false;
    });
    const std::vector<CheckResult> results = RunChecks(server, checks);
    const bool passed = std::ranges::all_of(results, &CheckResult::passed);
    *(passed ? request.add_passed_checks() : request.add_failed_checks()) = checks.id();
    keep_alive.Run([&] {
      follower.set_checking("");
      follower.ShowChecks(CheckLines(checks, results));
      return true;
    });
  }
}

}  // namespace

absl::Status FollowApply(Invocation& run, bool show_plan) {
  absl::StatusOr<std::optional<QueryServer>> server = QueryServer::Of(run);
  if (!server.ok()) return server.status();
  v1::ApplyProjectRequest request = run.As<v1::ApplyProjectRequest>();
  request.set_runs_checks(server->has_value());
  const InterruptNote note(absl::StrCat("\nInterrupted. ", kHowToGoOn, "\n"));
  ApplyFollower follower(run, show_plan);
  absl::Status status;
  {
    // Until its first checkpoint, the library itself gives an apply only a few attempts.
    Reconnections reconnections(run.console, true);
    KeepAlive keep_alive(kQuietPeriod,
                         [&] { follower.SayStillAtWork(!reconnections.is_broken()); });
    amp::gateway::CallOptions options = run.options;
    options.reconnect.on_retry = [&](const absl::Status& cause, absl::Duration) {
      keep_alive.Run([&] {
        reconnections.NoteBreak(cause);
        return false;
      });
      return true;
    };
    // By dataset, since a call that reconnects sends them again.
    std::map<std::string, v1::DatasetChecks> due;
    const auto receive = [&](const v1::ApplyProjectResponse& response) {
      for (const auto& [key, value] : response.checkpoints())
        (*request.mutable_checkpoints())[key] = value;
      for (const v1::DatasetChecks& checks : response.checks()) due[checks.dataset()] = checks;
      keep_alive.Run([&] {
        reconnections.NoteAnswer();
        return follower.Receive(response);
      });
    };
    const absl::Time deadline = absl::Now() + options.timeout.value_or(absl::InfiniteDuration());
    for (;;) {
      status = run.client.Apply(request, receive, options);
      if (!status.ok() || due.empty() || !*server) break;
      status = (*server)->UseController(follower.controller());
      if (!status.ok()) break;
      RunDueChecks(**server, std::exchange(due, {}), follower, keep_alive, request);
      if (options.timeout)
        options.timeout = std::max(deadline - absl::Now(), absl::Milliseconds(1));
    }
  }
  follower.Finish(status);
  return status;
}

}  // namespace ampgw::cli
