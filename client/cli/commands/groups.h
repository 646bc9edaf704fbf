#pragma once

#include "client/cli/command.h"

namespace ampgw::cli {

CommandGroup ProjectCommands();
CommandGroup DatasetCommands();
CommandGroup JobCommands();
CommandGroup SyncCommands();
CommandGroup ManifestCommands();
CommandGroup RevisionCommands();
CommandGroup FileCommands();
CommandGroup ProviderCommands();
CommandGroup ConfigMapCommands();
CommandGroup ControllerCommands();
CommandGroup WorkerCommands();
Command StatusCommand();
Command RepairCommand();
Command UiCommand();
Command WhoAmICommand();

// The parts of `DatasetCommands`.
std::vector<Command> DatasetReadCommands();
std::vector<Command> DatasetWriteCommands();
Command DeployCommand();

// For the response's field `jobs`.
Action ShowJobTable();

}  // namespace ampgw::cli
