#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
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
};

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
  const auto states = listed.value_or(v1::ListSyncStatesResponse());
  const auto warnings = UnreachableWarnings(states);
  StatusScreen screen{{}, {warnings.begin(), warnings.end()}, listed.status()};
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
  Append(screen.lines, SyncStatesView(states));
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
    return screen->sync_status;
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
                        {"--interval", "", "The pause between readings; default 2s"},
                        {"--namespace", "namespace", "Only this namespace's datasets"},
                        {"--max-age", "max_age", "Accept progress this old; default 5s"}},
          .examples = {"", "--watch"},
          .action = ShowStatus};
}

}  // namespace ampgw::cli
