#include "client/cli/execute.h"

#include "absl/strings/str_cat.h"
#include "client/cli/actions.h"
#include "client/cli/hash_prefix.h"
#include "client/cli/impact.h"
#include "client/cli/request_builder.h"
#include "client/lib/messages.h"

namespace ampgw::cli {
namespace {

absl::Status ApplyArguments(const std::vector<GivenArgument>& arguments, Invocation& run) {
  // Which argument took each field or oneof: protobuf would let a later one win in silence.
  std::map<std::string, const Argument*> taken;
  for (const auto& [argument, value] : arguments) {
    // It is often a shell variable that was not set, and would mean "all" or "the default".
    if (value.empty()) return absl::InvalidArgumentError(argument->name + " is empty");
    const auto* field = FindField(*run.request.GetDescriptor(), argument->field);
    run.extras[argument->name] = value;
    run.lists[argument->name].push_back(value);
    if (field == nullptr) continue;
    const auto* oneof = field->containing_oneof();
    const Argument* first =
        taken.emplace(oneof ? oneof->full_name() : field->full_name(), argument).first->second;
    if (first != argument) {
      return absl::InvalidArgumentError(
          absl::StrCat(first->name, " and ", argument->name, " exclude each other"));
    }
    const absl::Status status = SetField(run.request, argument->field, value, run.console.in());
    if (!status.ok()) return About(argument->name, status);
  }
  return absl::OkStatus();
}

absl::Status AskFirst(const Command& command, Invocation& run) {
  if (command.question.empty() || run.extras.contains("--yes") || IsValidateOnly(run.request))
    return absl::OkStatus();
  const std::string controller = FieldText(run.request, "controller");
  const std::string question = absl::StrCat(FillIn(command.question, {&run.request}),
                                            controller.empty() ? "" : " on ", controller);
  if (run.console.terminal().interactive) {
    if (absl::Status allowed = WarnBeforeAsking(run); !allowed.ok()) return allowed;
  }
  return AskToGoOn(run, question);
}

}  // namespace

absl::Status Execute(const Command& command, const std::vector<GivenArgument>& arguments,
                     const GlobalOptions& globals, Console& console, const Connector& connect) {
  const auto call_options = ToCallOptions(globals);
  if (!call_options.ok()) return call_options.status();
  const auto connect_options =
      command.offline ? amp::gateway::ConnectOptions() : ToConnectOptions(globals, console.in());
  if (!connect_options.ok()) return connect_options.status();
  const auto client = connect(*connect_options);
  if (!client.ok()) return client.status();

  const auto request = amp::gateway::internal::NewMessage(*command.request);
  Invocation run{*client, console, *request, *call_options, globals.json, {}, {}, *connect_options};
  absl::Status status = ApplyArguments(arguments, run);
  if (status.ok()) status = SetController(*request, globals.controller);
  if (status.ok()) status = CompleteHashes(run);
  if (status.ok()) status = AskFirst(command, run);
  if (status.ok()) status = command.action(run);
  return status;
}

}  // namespace ampgw::cli
