#include "client/cli/commands/groups.h"

#include "client/cli/request_builder.h"

namespace ampgw::cli {
namespace {

// Gives each command the arguments that follow from its declaration.
std::vector<CommandGroup> WithCommonArguments(std::vector<CommandGroup> groups) {
  for (CommandGroup& group : groups) {
    for (Command& command : group.commands) {
      if (!group.names.empty() && FindField(*command.request, "page_token") != nullptr) {
        command.arguments.push_back(
            {"--limit", "page_size", "Show one page of at most this many rows, up to 1000"});
        command.arguments.push_back({"--page-token", "page_token", "Go on from an earlier page"});
      }
      if (FindField(*command.request, "validate_only") != nullptr &&
          FindField(*command.request, "force") != nullptr) {
        command.arguments.push_back(
            Switch("--validate-only", "validate_only", "Only say what it would break or strand"));
        command.arguments.push_back(
            Switch("--force", "force", "Go ahead even if it breaks a dataset that reads it"));
      }
      if (!command.question.empty()) {
        command.arguments.push_back(Switch("--yes", "", "Do not ask first"));
      }
    }
  }
  return groups;
}

}  // namespace

CommandGroup DatasetCommands() {
  std::vector<Command> commands = DatasetReadCommands();
  commands.push_back(DeployCommand());
  for (const Command& command : DatasetWriteCommands()) commands.push_back(command);
  return {{"datasets", "dataset"}, "Define, deploy and inspect datasets", commands};
}

const std::vector<CommandGroup>& AllCommands() {
  static const auto kGroups = WithCommonArguments(
      {{.commands = {StatusCommand(), RepairCommand(), UiCommand(), WhoAmICommand()}},
       ProjectCommands(),
       DatasetCommands(),
       JobCommands(),
       SyncCommands(),
       ControllerCommands(),
       WorkerCommands(),
       ManifestCommands(),
       RevisionCommands(),
       FileCommands(),
       ProviderCommands(),
       ConfigMapCommands()});
  return kGroups;
}

}  // namespace ampgw::cli
