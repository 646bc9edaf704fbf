#include "client/cli/commands/groups.h"
#include "client/cli/project/actions.h"
#include "client/cli/project/bump.h"
#include "client/cli/project/checks.h"
#include "client/cli/project/init.h"
#include "client/cli/project/rollback.h"
#include "client/cli/project/validate.h"

namespace ampgw::cli {

CommandGroup ProjectCommands() {
  const Argument folder{"--project", "", "The folder with amp-project.toml; default ."};
  const Argument root{"--root", "", "Also let the project read files in this folder"};
  const Argument yes = Switch("--yes", "", "Do not ask first");
  const Argument replace =
      Switch("--replace", "replace", "Let a version that exists move to other content");
  const Argument prune = Switch("--prune", "prune", "Retire what the project has left behind");
  const Argument delete_data =
      Switch("--delete-data", "delete_data", "Also delete the files of what is retired");
  const Argument allow{"--allow", "allow",
                       "Let this error through: BREAKING_CHANGE, HEIGHT_UNKNOWN, NOT_DEPLOYED or "
                       "WOULD_GO_BACK; or with --strict, this warning; repeatable"};
  const Argument var = Repeatable("--var", "NAME=VALUE of a variable; repeatable");
  const Argument elsewhere{"--namespace", "", "Use this namespace, and not the project's"};
  const Argument strict = Switch("--strict", "strict", "Make warnings errors");
  const Argument compile =
      Switch("--compile", "", "Have Amp check all SQL, under a scratch name; needs operator");
  const Argument query_url{"--query-url", "",
                           "Amp's query server, to run the checks; or set AMPGW_QUERY_URL"};
  const Argument query_token{
      "--query-token-file", "",
      "Your token for it; or set AMPGW_QUERY_TOKEN. Default: your Amp token"};
  const Argument query_ca{"--query-ca-file", "", "Its authority. Default: the system's"};
  const Argument skip_check{"--skip-check", "skip_checks",
                            "Publish without this check: DATASET.CHECK; repeatable"};
  const Argument stall_timeout{
      "--stall-timeout", "stall_timeout",
      "Give up when no table of a dataset advances for this long; default 30m"};
  std::vector<Command> commands = {
      {.names = {"init"},
       .summary = "Write a new project: a chain, and tables of contracts' events",
       .request = v1::PlanProjectRequest::descriptor(),
       .arguments = {{"--project", "", "The folder to write; default ."},
                     Required("--namespace", "", "The namespace of its datasets"),
                     {"--network", "", "As Amp's provider names it; default mainnet"},
                     Repeatable("--abi", "NAME=FILE: a dataset of this ABI's events; repeatable"),
                     Repeatable("--address", "NAME=ADDRESS: a contract of that ABI; repeatable"),
                     {"--start-block", "", "The first block to read; default 0"}},
       .examples =
           {"--namespace acme --abi usdc=USDC.json "
            "--address usdc=0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48 --start-block 21000000"},
       .action = RunInit,
       .offline = true},
      {.names = {"validate"},
       .summary = "Check a project's files, with no gateway",
       .request = v1::PlanProjectRequest::descriptor(),
       .arguments = {folder, root, var, elsewhere, strict, allow},
       .examples = {"--project examples/project --strict"},
       .action = RunValidate,
       .offline = true},
      {.names = {"plan"},
       .summary = "Show what applying a project would change, and its mistakes",
       .request = v1::PlanProjectRequest::descriptor(),
       .arguments = {folder,
                     root,
                     var,
                     elsewhere,
                     compile,
                     strict,
                     {"--format", "", "text, or markdown for a pull request's comment"},
                     Switch("--exit-code", "", "Exit with 10 if there are changes or drift"),
                     replace,
                     prune,
                     delete_data,
                     allow},
       .examples = {"--project examples/project", "--controller production --exit-code",
                    "--compile --strict --format markdown"},
       .action = RunPlan},
      {.names = {"bump"},
       .summary = "Write the versions that the plan asks for into the project's file",
       .request = v1::PlanProjectRequest::descriptor(),
       .arguments = {folder, root, var, elsewhere, compile},
       .examples = {"--controller production --compile"},
       .action = RunBump},
      {.names = {"apply"},
       .summary = "Register, deploy, wait for, check and publish a project's datasets",
       .request = v1::ApplyProjectRequest::descriptor(),
       .arguments = {folder,
                     root,
                     var,
                     elsewhere,
                     yes,
                     strict,
                     {"--plan", "fingerprint", "Refuse unless the plan has this fingerprint"},
                     Switch("--no-wait", "no_wait", "Start the jobs that can start, and end"),
                     Switch("--no-publish", "no_publish", "End once the data is ready to publish"),
                     replace,
                     prune,
                     delete_data,
                     allow,
                     stall_timeout,
                     {"--max-failures", "max_failures",
                      "Give up once a job has failed this often; default 3, and 0 is never"},
                     query_url,
                     query_token,
                     query_ca,
                     skip_check},
       .examples = {"--project examples/project --controller staging",
                    "--controller production --no-publish --yes"},
       .action = RunApply},
      {.names = {"check"},
       .summary = "Run a project's checks on what is published",
       .request = v1::GetProjectChecksRequest::descriptor(),
       .arguments = {folder, root, var, elsewhere, query_url, query_token, query_ca},
       .examples = {"--query-url http://127.0.0.1:1603"},
       .action = RunCheck},
      {.names = {"rollback"},
       .summary = "Publish a dataset's previous content again, with the readers that need it",
       .request = v1::ApplyProjectRequest::descriptor(),
       .arguments = {{"DATASET", "", "namespace/name"},
                     {"--to", "", "The version whose content comes back; default the previous"},
                     {"--project", "", "The project whose checks apply; default ., if it has one"},
                     root,
                     var,
                     elsewhere,
                     yes,
                     allow,
                     stall_timeout,
                     query_url,
                     query_token,
                     query_ca,
                     skip_check},
       .examples = {"acme/usdc", "acme/usdc --to 1.0.0 --controller production"},
       .action = RunRollback},
      {.names = {"export"},
       .summary = "Write a namespace's datasets as a project",
       .request = v1::ExportProjectRequest::descriptor(),
       .arguments = {{"NAMESPACE", "namespace", "The namespace"},
                     folder,
                     Switch("--force", "", "Overwrite files that have other content")},
       .examples = {"acme --project datasets"},
       .action = RunExport},
      {.names = {"retire"},
       .summary = "Remove an old version or a whole dataset, with its jobs",
       .request = v1::RetireDatasetRequest::descriptor(),
       .arguments = {{"DATASET", "dataset",
                      "namespace/name@version, or @hash if it has none; namespace/name alone is "
                      "every version"},
                     yes,
                     delete_data,
                     Switch("--dry-run", "validate_only", "Only say what would be deleted"),
                     {"--plan", "fingerprint",
                      "Refuse unless what goes has this fingerprint, from --dry-run"},
                     {"--project", "",
                      "The project that gives the namespace, if DATASET has none; default ."},
                     root},
       .examples = {"acme/gas@1.0.0 --delete-data", "acme/gas --dry-run"},
       .action = RunRetire}};
  return {.commands = commands};
}

}  // namespace ampgw::cli
