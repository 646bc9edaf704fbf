#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/views/fleet_views.h"

namespace ampgw::cli {
namespace {

Lines ControllersWithFeatures(const v1::ListControllersResponse& response) {
  return ControllersView(response, true);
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
  };
  return {{"workers", "worker"}, "The processes that run jobs", commands};
}

}  // namespace ampgw::cli
