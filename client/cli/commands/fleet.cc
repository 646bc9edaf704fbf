#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/views/fleet_views.h"

namespace ampgw::cli {
namespace {

Lines ControllersWithFeatures(const v1::ListControllersResponse& response) {
  return ControllersView(response, true);
}

absl::Status DrainWorker(Invocation& run) {
  const auto response = Fetch(run);
  if (!response.ok()) return response.status();
  const auto& drained = dynamic_cast<const v1::DrainWorkerResponse&>(**response);
  if (run.json) {
    run.console.Print({{ToJson(drained)}});
  } else if (drained.jobs().empty()) {
    run.console.Print({{FillIn("Worker {node_id} has no unsettled jobs.", {&run.request})}});
  } else {
    run.console.Print(TableView(drained, "jobs",
                                {{"JOB", "job"},
                                 {"DATASET", "dataset"},
                                 {"OUTCOME", "outcome"},
                                 {"WORKER", "node_id"},
                                 {"DETAIL", "message"}}));
  }
  for (const v1::DrainedJob& job : drained.jobs()) {
    if (job.outcome() == v1::DRAIN_OUTCOME_FAILED) {
      return absl::FailedPreconditionError("not every job was moved: remove the cause, and repeat");
    }
  }
  return absl::OkStatus();
}

}  // namespace

CommandGroup ControllerCommands() {
  std::vector<Command> commands = {
      {.names = {"list", "ls"},
       .summary = "List the controllers, their state and their features",
       .request = v1::ListControllersRequest::descriptor(),
       .examples = {""},
       .action = Show(ControllersWithFeatures)},
  };
  return {{"controllers", "controller"}, "The Amp installations behind the gateway", commands};
}

CommandGroup WorkerCommands() {
  std::vector<Command> commands = {
      {.names = {"list", "ls"},
       .summary = "List workers, dead ones included",
       .request = v1::ListWorkersRequest::descriptor(),
       .examples = {"--controller eu"},
       .action = ShowTable("workers", {{"WORKER", "node_id"},
                                       {"CONTROLLER", "controller"},
                                       {"LIVE", "live"},
                                       {"HEARTBEAT", "heartbeat_at"}})},
      {.names = {"get", "inspect", "describe"},
       .summary = "Show a worker and its build",
       .request = v1::GetWorkerRequest::descriptor(),
       .arguments = {{"WORKER", "node_id", "The worker's id"}},
       .examples = {"worker-1 --controller eu"},
       .action = ShowDetails()},
      {.names = {"drain"},
       .summary = "Restart each of a worker's jobs on another, dependencies first",
       .request = v1::DrainWorkerRequest::descriptor(),
       .arguments = {{"WORKER", "node_id", "The worker's id; it may be dead"},
                     {"--to", "worker_id", "An id, or a prefix and *; by default any live worker"},
                     Switch("--force", "force",
                            "Even if a dependency is not ready, or a job does not stop")},
       .examples = {"worker-1 --controller eu", "worker-1 --to worker-2 --timeout 10m"},
       .action = DrainWorker},
  };
  return {{"workers", "worker"}, "The processes that run jobs", commands};
}

}  // namespace ampgw::cli
