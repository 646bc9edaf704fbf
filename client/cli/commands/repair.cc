// `ampgw repair`: carrying out the advice that is safe, once or for as long as it runs.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "advice/commands.h"
#include "amp/gateway/errors.h"
#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/health.h"
#include "client/cli/repair_schedule.h"
#include "client/cli/views/health_view.h"
#include "google/protobuf/util/time_util.h"

namespace ampgw::cli {
namespace {

struct Repair {
  std::string job() const { return FormatJob(action.job().controller(), action.job().id()); }
  absl::Time updated_at() const {
    const google::protobuf::Timestamp& time = action.job_updated_at();
    return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
  }

  const v1::DatasetHealth& row;
  const v1::Action& action;
};

bool IsRefusal(const absl::Status& status) {
  return absl::IsFailedPrecondition(status) || absl::IsPermissionDenied(status) ||
         absl::IsInvalidArgument(status) || absl::IsNotFound(status) ||
         absl::IsUnimplemented(status);
}

std::string Timestamp() {
  return FormatTime(google::protobuf::util::TimeUtil::GetCurrentTime()) + "  ";
}

bool IsSafeRestart(const v1::Action& action) {
  return action.safe() && action.kind() == v1::ACTION_KIND_RESTART_JOB;
}

// Roots first, and each job once: names can share one.
std::vector<Repair> RepairsIn(const v1::ListDatasetHealthResponse& health) {
  std::vector<Repair> repairs;
  std::set<std::string> jobs;
  for (const v1::DatasetHealth* row : RootsFirst(health)) {
    for (const v1::Action& action : row->actions()) {
      const Repair repair{*row, action};
      if (IsSafeRestart(action) && jobs.insert(repair.job()).second) repairs.push_back(repair);
    }
  }
  return repairs;
}

// Those whose trouble is their own, and has no safe advice.
HealthRows LeftToAPerson(const v1::ListDatasetHealthResponse& health) {
  HealthRows rows;
  for (const v1::DatasetHealth* row : RootsFirst(health)) {
    const auto& actions = row->actions();
    const bool is_bad = !row->pending() && NeedsAdvice(*row);
    if (is_bad && (row->root_cause().empty() || !actions.empty()) &&
        std::none_of(actions.begin(), actions.end(), IsSafeRestart)) {
      rows.push_back(row);
    }
  }
  return rows;
}

// One line of the output. `outcome` is a word for programs.
void Tell(Invocation& run, const v1::DatasetHealth& row, const char* outcome, const Span& text) {
  if (run.json) {
    const nlohmann::json message = text.text();
    return run.console.Print({{absl::StrCat(R"({"outcome":")", outcome, R"(","message":)",
                                            message.dump(), R"(,"dataset":)", ToJson(row), "}")}});
  }
  Line line = HealthSentence(row);
  if (run.extras.contains("--watch")) line.insert(line.begin(), {Timestamp(), Style::kDim});
  line.insert(line.end(), {": ", text});
  run.console.Print({line});
}

// OK too if someone else got there first.
absl::Status CarryOut(Invocation& run, const Repair& repair) {
  v1::RestartJobRequest request;
  *request.mutable_job() = repair.action.job();
  *request.mutable_if_updated_at() = repair.action.job_updated_at();
  request.set_unattended(true);
  const auto restarted = run.client.Call(request, run.options);
  if (restarted.ok()) {
    Tell(run, repair.row, "restarted",
         {absl::StrCat("restarted job ", repair.job(), restarted->node_id().empty() ? "" : " on ",
                       restarted->node_id()),
          Style::kGood});
  } else if (amp::gateway::Reason(restarted.status()) == "JOB_CHANGED") {
    Tell(run, repair.row, "changed",
         absl::StrCat("left job ", repair.job(), " alone, since it has changed meanwhile"));
    return absl::OkStatus();
  } else {
    Tell(run, repair.row, "failed",
         {absl::StrCat("could not restart job ", repair.job(), ": ", restarted.status().message()),
          Style::kBad});
  }
  return restarted.status();
}

// Its advice, as one line.
std::string AdviceOf(const v1::DatasetHealth& row) {
  std::string text;
  for (const Line& line : AdviceLines({&row}))
    absl::StrAppend(&text, text.empty() ? ". Next: " : " | ", line.back().text());
  return text;
}

// What becomes of a row that has no safe advice.
std::string WhyLeft(const v1::DatasetHealth& row) {
  const bool restarts =
      row.actions_size() == 1 && row.actions(0).kind() == v1::ACTION_KIND_RESTART_JOB;
  const char* why =
      !restarts                                ? "left to a person"
      : row.health() == v1::HEALTH_WORKER_DEAD ? "not moved until --dead-for has passed"
      : row.health() == v1::HEALTH_WEDGED      ? "not restarted until --wedged-for has passed"
                                               : "left to a person";
  return why + AdviceOf(row);
}

absl::Status Agree(Invocation& run, const std::string& question) {
  return run.extras.contains("--yes") ? absl::OkStatus() : AskToGoOn(run, question);
}

absl::Status RepairOnce(Invocation& run) {
  const auto health = AwaitHealth(run, run.As<v1::ListDatasetHealthRequest>());
  if (!health.ok()) return health.status();
  if (absl::Status known = RequireNamespace(run, *health); !known.ok()) return known;
  for (const std::string& warning : UnreachableWarnings(*health)) run.console.Warn(warning);
  const std::vector<Repair> repairs = RepairsIn(*health);
  const HealthRows left = LeftToAPerson(*health);

  for (const v1::DatasetHealth* row : left)
    Tell(run, *row, "left", {WhyLeft(*row), Style::kWarning});
  if (repairs.empty() && !run.json) {
    run.console.Print(
        {{left.empty() && health->unreachable().empty() ? "Nothing needs repair."
                                                        : "Nothing can be repaired safely."}});
  }
  for (const Repair& repair : repairs)
    Tell(run, repair.row, "planned", {advice::CommandFor(repair.action), Style::kBold});
  if (run.extras.contains("--dry-run") || repairs.empty()) return RequireComplete(run, *health);
  if (absl::Status agreed = Agree(run, "Restart " + CountOf(std::ssize(repairs), "job"));
      !agreed.ok())
    return agreed;

  absl::Status outcome;
  for (const Repair& repair : repairs) outcome.Update(CarryOut(run, repair));
  outcome.Update(RequireComplete(run, *health));
  return outcome;
}

class Repairer {
 public:
  Repairer(Invocation& run, RepairSchedule schedule) : run_(run), schedule_(std::move(schedule)) {}

  void Round(absl::StatusOr<v1::ListDatasetHealthResponse> health) {
    TellOfOutages(health);
    if (!health.ok()) return;
    AdoptCutRestarts(*health);

    const std::set<std::string> before = std::exchange(said_, {});
    const auto is_news = [&](const std::string& what) {
      return said_.insert(what).second && !before.contains(what);
    };
    for (const v1::DatasetHealth* row : LeftToAPerson(*health)) {
      if (is_news(absl::StrCat(row->controller(), " ", NameOf(*row), " ", row->health()))) {
        Tell(run_, *row, "left", {WhyLeft(*row), Style::kWarning});
      }
    }
    for (const Repair& repair : RepairsIn(*health)) TakeTurn(repair);
    // Only a controller that answers shows that its jobs are well.
    if (health->unreachable().empty()) schedule_.ForgetMended(absl::Now());
  }

 private:
  // Once for each outage, whatever its words.
  void TellOfOutages(const absl::StatusOr<v1::ListDatasetHealthResponse>& health) {
    const std::vector<std::string> outages =
        health.ok() ? UnreachableWarnings(*health)
                    : std::vector{std::string(health.status().message())};
    if (std::exchange(outages_, outages.size()) == outages.size()) return;
    for (const std::string& outage : outages) run_.console.Warn(Timestamp() + outage);
    if (outages.empty()) run_.console.Note({Timestamp(), "Everything answers again."});
  }

  // A job that this stopped, and then could not start, is its own to start.
  void AdoptCutRestarts(v1::ListDatasetHealthResponse& health) const {
    for (v1::DatasetHealth& row : *health.mutable_datasets()) {
      for (v1::Action& action : *row.mutable_actions()) {
        const Repair repair{row, action};
        const auto cut = left_stopped_.find(repair.job());
        if (cut != left_stopped_.end() && cut->second == repair.updated_at()) action.set_safe(true);
      }
    }
  }

  void TakeTurn(const Repair& repair) {
    const RepairSchedule::Turn turn = schedule_.Ask(repair.job(), repair.updated_at(), absl::Now());
    if (turn == RepairSchedule::Turn::kGiveUp) {
      Tell(run_, repair.row, "gave_up",
           {absl::StrCat("left to a person after ",
                         CountOf(schedule_.RestartsOf(repair.job()), "attempt"),
                         AdviceOf(repair.row)),
            Style::kBad});
    }
    if (turn != RepairSchedule::Turn::kNow) return;
    const absl::Status outcome = CarryOut(run_, repair);
    const amp::gateway::ErrorInfo info =
        amp::gateway::GetErrorInfo(outcome).value_or(amp::gateway::ErrorInfo());
    absl::Time stopped_at;
    if (const auto at = info.metadata.find("stopped_at");
        at != info.metadata.end() &&
        absl::ParseTime(absl::RFC3339_full, at->second, &stopped_at, nullptr)) {
      left_stopped_[repair.job()] = stopped_at;
    }
    // An outage is no attempt, unless the job then shows a change.
    if (outcome.ok() || IsRefusal(outcome)) schedule_.NoteRestart(repair.job(), absl::Now());
    if (info.reason == "BACKOFF_TOO_LONG") schedule_.GiveUp(repair.job());
  }

  Invocation& run_;
  RepairSchedule schedule_;
  // What the last round had to say, so that what lasts is said once.
  std::set<std::string> said_;
  size_t outages_ = 0;
  // By job, the state in which a restart of this one's left it.
  std::map<std::string, absl::Time> left_stopped_;
};

absl::Status RepairForEver(Invocation& run) {
  if (run.extras.contains("--dry-run"))
    return absl::InvalidArgumentError("--watch and --dry-run exclude each other");
  const auto interval = PositiveDuration(run, "--interval", absl::Seconds(30));
  if (!interval.ok()) return interval.status();
  const auto backoff = PositiveDuration(run, "--backoff", absl::Minutes(1));
  if (!backoff.ok()) return backoff.status();
  int max_restarts = 0;
  if (!absl::SimpleAtoi(run.extras.try_emplace("--max-restarts", "5").first->second,
                        &max_restarts) ||
      max_restarts < 1) {
    return absl::InvalidArgumentError("--max-restarts must be a whole number, at least 1");
  }
  if (absl::Status agreed = Agree(run, "Keep restarting the jobs for which that is safe");
      !agreed.ok())
    return agreed;

  auto& request = run.As<v1::ListDatasetHealthRequest>();
  request.mutable_max_age()->set_seconds(absl::ToInt64Seconds(*interval));
  Repairer repairer(run, {*backoff, max_restarts});
  run.console.terminal().end_with_reader();
  for (bool first = true; !run.console.broken(); first = false) {
    auto health = ListHealth(run, request);
    if (first && !health.ok() && !absl::IsUnavailable(health.status())) return health.status();
    if (first)
      run.console.Note({"Looking for jobs to repair every ", absl::FormatDuration(*interval), "."});
    repairer.Round(std::move(health));
    absl::SleepFor(*interval);
  }
  return absl::OkStatus();
}

absl::Status RunRepair(Invocation& run) {
  if (run.extras.contains("--watch")) return RepairForEver(run);
  for (const char* option : {"--interval", "--backoff", "--max-restarts"}) {
    if (run.extras.contains(option))
      return absl::InvalidArgumentError(absl::StrCat(option, " needs --watch"));
  }
  return RepairOnce(run);
}

}  // namespace

Command RepairCommand() {
  return {
      .names = {"repair"},
      .summary = "Restart failed and wedged jobs, and move jobs off dead workers",
      .request = v1::ListDatasetHealthRequest::descriptor(),
      .arguments =
          {Switch("--yes", "", "Do not ask first"),
           Switch("--dry-run", "", "Only show what it would do"),
           {"--namespace", "namespace", "Only this namespace's datasets"},
           {"--dead-for", "dead_for",
            "Move jobs once their worker has been dead this long; default 2m"},
           {"--wedged-for", "wedged_for",
            "Restart a reader with no known cause once it has stood still this long; default 15m"},
           Switch("--watch", "", "Keep repairing, until Ctrl-C"),
           {"--interval", "", "The pause between looks; default 30s"},
           {"--backoff", "",
            "The pause before a job's second restart, which then doubles; default 1m"},
           {"--max-restarts", "", "Leave a job to a person after this many; default 5"}},
      .examples = {"--dry-run", "--yes --dead-for 5m", "--watch --yes"},
      .action = RunRepair};
}

}  // namespace ampgw::cli
