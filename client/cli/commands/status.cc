#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "amp/gateway/errors.h"
#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/exit_code.h"
#include "client/cli/health.h"
#include "client/cli/request_builder.h"
#include "client/cli/views/fleet_views.h"
#include "client/cli/views/health_view.h"

namespace ampgw::cli {
namespace {

// With more to read than this, a plain `status` shows what it has.
constexpr int kMostAwaited = 500;

using Listed = absl::StatusOr<v1::ListDatasetHealthResponse>;

struct StatusScreen {
  Lines lines;
  std::set<std::string> warnings;
  // Why the datasets are missing. The controllers are worth showing even so.
  absl::Status listing;
};

template <typename Fits>
int64_t CountRows(const v1::ListDatasetHealthResponse& health, Fits fits) {
  return std::count_if(health.datasets().begin(), health.datasets().end(), fits);
}

int64_t CountUnread(const v1::ListDatasetHealthResponse& health) {
  return CountRows(health, [](const auto& row) {
    return row.pending() || (row.has_job() && !row.has_progress());
  });
}

// What is not known does not pass.
absl::Status CheckFleet(const v1::ListControllersResponse& controllers,
                        const v1::ListDatasetHealthResponse& health) {
  int64_t troubles = 0;
  for (const v1::Controller& controller : controllers.controllers())
    troubles += controller.reachable() ? 0 : 1;
  troubles = std::max<int64_t>(troubles, health.unreachable_size()) +
             CountRows(health, std::mem_fn(&v1::DatasetHealth::trouble));
  const int64_t unknown = CountRows(health, [](const auto& row) {
    return row.in_use() && !row.trouble() && (row.pending() || row.health() == v1::HEALTH_UNKNOWN);
  });
  std::vector<std::string> parts;
  if (troubles > 0)
    parts.push_back(absl::StrCat(troubles, " of the datasets and controllers ",
                                 troubles == 1 ? "needs" : "need", " attention"));
  if (unknown > 0)
    parts.push_back(absl::StrCat("the health of ", CountOf(unknown, "dataset"), " is not known"));
  if (parts.empty()) return absl::OkStatus();
  return amp::gateway::WithErrorInfo(absl::FailedPreconditionError(absl::StrJoin(parts, ", and ")),
                                     {kTrouble, amp::gateway::kClientDomain, {}});
}

absl::StatusOr<v1::ListControllersResponse> ListControllers(const Invocation& run) {
  auto controllers = run.client.ListAll(v1::ListControllersRequest(), ShowingPartial(run));
  const std::string& only = run.As<v1::ListDatasetHealthRequest>().controller();
  if (!controllers.ok() || only.empty()) return controllers;
  for (int i = controllers->controllers_size(); i-- > 0;) {
    if (controllers->controllers(i).name() != only)
      controllers->mutable_controllers()->DeleteSubrange(i, 1);
  }
  return controllers;
}

// It uses the readings that `health` has just taken, and waits for others only if those were all.
absl::StatusOr<v1::ListSyncStatesResponse> ListJobsToo(
    const Invocation& run, const v1::ListDatasetHealthResponse& health) {
  const auto& given = run.As<v1::ListDatasetHealthRequest>();
  v1::ListSyncStatesRequest request;
  request.set_controller(given.controller());
  request.set_namespace_(given.namespace_());
  request.set_page_size(kLargestPage);
  request.mutable_max_age()->set_seconds(5);
  if (given.has_max_age()) *request.mutable_max_age() = given.max_age();
  if (health.datasets_size() > kMostAwaited) request.mutable_wait();
  return run.client.ListAll(request, ShowingPartial(run));
}

StatusScreen ScreenOf(const Invocation& run, const v1::ListControllersResponse& controllers,
                      const Listed& listed) {
  const v1::ListDatasetHealthResponse& health =
      listed.ok() ? *listed : v1::ListDatasetHealthResponse::default_instance();
  const auto warnings = UnreachableWarnings(health);
  StatusScreen screen{{}, {warnings.begin(), warnings.end()}, listed.status()};
  if (run.json) {
    const auto jobs = listed.ok() ? ListJobsToo(run, health) : listed.status();
    screen.listing = jobs.ok() ? RequireComplete(run, *jobs) : jobs.status();
    const auto array = [](const auto& rows) {
      const auto add = [](std::string* out, const Message& row) { *out += ToJson(row); };
      return absl::StrCat("[", absl::StrJoin(rows, ",", add), "]");
    };
    screen.lines = {{absl::StrCat(R"({"controllers":)", array(controllers.controllers()),
                                  R"(,"datasets":)", array(health.datasets()), R"(,"sync_states":)",
                                  jobs.ok() ? array(jobs->sync_states()) : "[]",
                                  R"(,"unreachable":)", array(health.unreachable()), "}")}};
    return screen;
  }

  screen.lines = ControllersView(controllers, false);
  if (!listed.ok()) return screen;
  screen.lines.emplace_back();
  Append(screen.lines, HealthView(health));
  return screen;
}

// The part that needs no reading of progress.
Listed ListAtOnce(const Invocation& run) {
  v1::ListDatasetHealthRequest request = run.As<v1::ListDatasetHealthRequest>();
  request.mutable_wait();
  return ListHealth(run, request);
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

void WarnOfDoubts(Invocation& run, const v1::ListDatasetHealthResponse& health) {
  const int64_t unsure = CountRows(health, [](const auto& row) {
    return row.in_use() && row.health() == v1::HEALTH_FRESHNESS_UNKNOWN;
  });
  if (unsure > 0) {
    run.console.Warn(absl::StrCat("the freshness of ", CountOf(unsure, "dataset"),
                                  " is unknown until it grows, or has been watched for --max-lag"));
  }
  const int64_t pending = CountRows(health, std::mem_fn(&v1::DatasetHealth::pending));
  if (pending > 0 && !run.extras.contains("--check")) {
    run.console.Warn(
        absl::StrCat("the progress of ", CountOf(pending, "dataset"),
                     " was not read now: --check waits for it, and --namespace reads fewer"));
  }
}

absl::Status ShowOnce(Invocation& run) {
  const auto controllers = ListControllers(run);
  if (!controllers.ok()) return controllers.status();
  const auto& request = run.As<v1::ListDatasetHealthRequest>();
  const bool checking = run.extras.contains("--check");
  const bool live = run.console.terminal().live && !run.json;

  Listed listed = checking && !live ? v1::ListDatasetHealthResponse() : ListAtOnce(run);
  if (listed.ok() && (checking || CountUnread(*listed) <= kMostAwaited)) {
    if (live) run.console.ShowLive(ScreenOf(run, *controllers, listed).lines);
    listed = checking ? AwaitHealth(run, request) : ListHealth(run, request);
    if (live) run.console.ShowLive({});
  }
  if (ExitCodeFor(listed.status()) == ExitCode::kBadInput) return listed.status();
  const StatusScreen screen = ScreenOf(run, *controllers, listed);
  StatusPrinter(run).Show(screen, false);
  const auto health = std::move(listed).value_or(v1::ListDatasetHealthResponse());
  WarnOfDoubts(run, health);
  absl::Status outcome = checking ? CheckFleet(*controllers, health) : absl::OkStatus();
  outcome.Update(screen.listing);
  outcome.Update(RequireComplete(run, health));
  if (checking) outcome.Update(RequireNamespace(run, health));
  return outcome;
}

absl::Status Watch(Invocation& run, absl::Duration interval) {
  auto& request = run.As<v1::ListDatasetHealthRequest>();
  if (!request.has_max_age()) request.mutable_max_age()->set_seconds(5);
  StatusPrinter printer(run);
  run.console.terminal().end_with_reader();
  for (bool first = true; !run.console.broken(); first = false) {
    const auto controllers = ListControllers(run);
    if (first && !controllers.ok()) return controllers.status();
    StatusScreen screen{{}, {}, controllers.status()};
    if (controllers.ok())
      screen = ScreenOf(run, *controllers, first ? ListAtOnce(run) : ListHealth(run, request));
    if (first && ExitCodeFor(screen.listing) == ExitCode::kBadInput) return screen.listing;
    if (!screen.listing.ok()) screen.warnings.emplace(screen.listing.message());
    printer.Show(screen, true);
    if (!first) absl::SleepFor(interval);
  }
  return absl::OkStatus();
}

absl::Status ShowStatus(Invocation& run) {
  const bool watching = run.extras.contains("--watch");
  if (watching && run.extras.contains("--check"))
    return absl::InvalidArgumentError("--watch and --check exclude each other");
  const auto interval = PositiveDuration(run, "--interval", absl::Seconds(2));
  if (!interval.ok()) return interval.status();
  return watching ? Watch(run, *interval) : ShowOnce(run);
}

}  // namespace

Command StatusCommand() {
  return {
      .names = {"status"},
      .summary = "The fleet on one screen: controllers, workers and each dataset's health",
      .request = v1::ListDatasetHealthRequest::descriptor(),
      .arguments =
          {Switch("--watch", "", "Keep it live, until Ctrl-C"),
           Switch("--check", "",
                  "Exit 3 if queries of a latest fail, its data is frozen, or that is not known"),
           {"--interval", "", "The pause between readings; default 2s"},
           {"--namespace", "namespace", "Only this namespace's datasets"},
           {"--max-lag", "max_lag", "Data this far behind, and not gaining, is stale; default 30m"},
           {"--max-age", "max_age", "Accept progress this old; default 0, and 5s with --watch"}},
      .examples = {"", "--watch", "--check"},
      .action = ShowStatus};
}

}  // namespace ampgw::cli
