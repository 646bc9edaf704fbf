#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "amp/gateway/errors.h"
#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/exit_code.h"
#include "client/cli/request_builder.h"
#include "client/cli/views/fleet_views.h"

namespace ampgw::cli {
namespace {

struct StatusScreen {
  Lines lines;
  std::set<std::string> warnings;
  // Why the datasets are missing. The controllers are worth showing even so.
  absl::Status sync_status;
  // The outcome of `--check`.
  absl::Status check = {};
};

absl::Status CheckFleet(const v1::ListControllersResponse& controllers,
                        const v1::ListSyncStatesResponse& states) {
  int64_t troubles = 0;
  for (const v1::Controller& controller : controllers.controllers())
    troubles += controller.reachable() ? 0 : 1;
  troubles = std::max<int64_t>(troubles, states.unreachable_size());
  for (const v1::SyncState& state : states.sync_states()) {
    if (state.health() == v1::SYNC_HEALTH_UNSPECIFIED)
      return absl::UnimplementedError("this gateway is too old for --check");
    troubles += state.trouble() ? 1 : 0;
  }
  if (troubles == 0) return absl::OkStatus();
  return amp::gateway::WithErrorInfo(
      absl::FailedPreconditionError(absl::StrCat(troubles, " of the datasets and controllers ",
                                                 troubles == 1 ? "needs" : "need", " attention")),
      {kTrouble, amp::gateway::kClientDomain, {}});
}

absl::StatusOr<StatusScreen> ReadStatus(Invocation& run) {
  auto controllers = run.client.ListAll(v1::ListControllersRequest(), run.options);
  if (!controllers.ok()) return controllers.status();
  const auto& request = run.As<v1::ListSyncStatesRequest>();
  for (int i = controllers->controllers_size(); !request.controller().empty() && i-- > 0;) {
    if (controllers->controllers(i).name() != request.controller()) {
      controllers->mutable_controllers()->DeleteSubrange(i, 1);
    }
  }
  const auto listed = run.client.ListAll(request, run.options);
  auto states = listed.value_or(v1::ListSyncStatesResponse());
  const auto warnings = UnreachableWarnings(states);
  StatusScreen screen{
      {}, {warnings.begin(), warnings.end()}, listed.status(), CheckFleet(*controllers, states)};
  if (run.json) {
    const auto array = [](const auto& rows) {
      const auto add = [](std::string* out, const Message& row) { *out += ToJson(row); };
      return absl::StrCat("[", absl::StrJoin(rows, ",", add), "]");
    };
    screen.lines = {{absl::StrCat(R"({"controllers":)", array(controllers->controllers()),
                                  R"(,"sync_states":)", array(states.sync_states()),
                                  R"(,"unreachable":)", array(states.unreachable()), "}")}};
    return screen;
  }
  screen.lines = ControllersView(*controllers, false);
  if (!listed.ok()) return screen;
  screen.lines.emplace_back();
  auto& rows = *states.mutable_sync_states();
  std::stable_partition(rows.pointer_begin(), rows.pointer_end(),
                        [](const v1::SyncState* row) { return row->trouble(); });
  Append(screen.lines, SyncStatesView(states));
  google::protobuf::RepeatedPtrField<std::string> commands;
  for (const v1::SyncState& row : rows) {
    if (!row.command().empty()) *commands.Add() = row.command();
  }
  if (!commands.empty()) Append(screen.lines, {{}, {"Next:"}});
  Append(screen.lines, CommandLines(commands));
  return screen;
}

// Draws each reading over the last on a terminal. Elsewhere it prints those that differ.
class StatusPrinter {
 public:
  explicit StatusPrinter(Invocation& run) : run_(run) {}

  void Show(const StatusScreen& screen, bool watching) {
    for (const std::string& warning : screen.warnings) {
      if (!warned_.contains(warning)) run_.console.Warn(warning);
    }
    warned_ = screen.warnings;
    if (watching && run_.console.terminal().live && !run_.json) {
      run_.console.ShowLive(screen.lines);
      return;
    }
    std::string text;
    for (const Line& line : screen.lines) absl::StrAppend(&text, Render(line, false), "\n");
    if (text == printed_ || text.empty()) return;
    if (!printed_.empty() && !run_.json) run_.console.Print({{}});
    run_.console.Print(screen.lines);
    printed_ = text;
  }

 private:
  Invocation& run_;
  std::set<std::string> warned_;
  std::string printed_;
};

absl::Status ShowStatus(Invocation& run) {
  const bool watching = run.extras.contains("--watch");
  const bool checking = run.extras.contains("--check");
  if (watching && checking)
    return absl::InvalidArgumentError("--watch and --check exclude each other");
  const auto interval = ParseDuration(run.extras.try_emplace("--interval", "2s").first->second);
  if (!interval.ok()) return interval.status();
  if (*interval == absl::ZeroDuration()) return absl::InvalidArgumentError("--interval is zero");
  auto& request = run.As<v1::ListSyncStatesRequest>();
  if (!request.has_max_age()) request.mutable_max_age()->set_seconds(5);
  // The gateway lists every job for each page.
  request.set_page_size(kLargestPage);
  auto screen = ReadStatus(run);
  if (!screen.ok()) return screen.status();
  StatusPrinter printer(run);
  if (ExitCodeFor(screen->sync_status) == ExitCode::kBadInput) return screen->sync_status;
  if (!watching) {
    printer.Show(*screen, false);
    return checking && !screen->check.ok() ? screen->check : screen->sync_status;
  }
  run.console.terminal().end_with_reader();
  while (!run.console.broken()) {
    if (!screen.ok()) screen = StatusScreen{{}, {}, screen.status()};
    if (!screen->sync_status.ok()) screen->warnings.emplace(screen->sync_status.message());
    printer.Show(*screen, true);
    absl::SleepFor(*interval);
    screen = ReadStatus(run);
  }
  return absl::OkStatus();
}

}  // namespace

Command StatusCommand() {
  return {.names = {"status"},
          .summary = "The fleet on one screen: controllers, workers and each dataset's sync",
          .request = v1::ListSyncStatesRequest::descriptor(),
          .arguments = {Switch("--watch", "", "Keep it live, until Ctrl-C"),
                        Switch("--check", "", "Exit 3 if a dataset or a controller is in trouble"),
                        {"--interval", "", "The pause between readings; default 2s"},
                        {"--namespace", "namespace", "Only this namespace's datasets"},
                        {"--max-age", "max_age", "Accept progress this old; default 5s"}},
          .examples = {"", "--watch", "--check"},
          .action = ShowStatus};
}

}  // namespace ampgw::cli
