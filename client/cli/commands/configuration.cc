#include "client/cli/actions.h"
#include "client/cli/commands/groups.h"
#include "client/cli/documents.h"
#include "client/cli/global_options.h"

namespace ampgw::cli {
namespace {

absl::Status PutProvider(Invocation& run) {
  auto& request = run.As<v1::PutProviderRequest>();
  // With both, the gateway checks that they agree.
  if (request.kind().empty()) {
    const auto kind = KindIn(request.config_json());
    if (!kind.ok()) return About("CONFIG", kind.status());
    if (kind->empty()) {
      return absl::InvalidArgumentError(
          "CONFIG has no kind: add one, or give --kind, such as --kind evm-rpc");
    }
    request.set_kind(*kind);
  }
  return Present(run, [&request](const Message& response) {
    const std::string workers = FieldText(response, "workers_to_restart");
    return Lines{{"Stored provider ", request.name(),
                  ". A worker loads its providers once, new ones included: restart ",
                  workers.empty() ? "each worker" : workers, " to use it."}};
  });
}

}  // namespace

CommandGroup ProviderCommands() {
  const Argument name = {"NAME", "name", "The provider's name"};
  const Argument reveal = Switch("--reveal-secrets", "reveal_secrets", "Needs the admin role");
  std::vector<Command> commands = {
      {.names = {"list", "ls"},
       .summary = "List providers",
       .request = v1::ListProvidersRequest::descriptor(),
       .arguments = {reveal},
       .examples = {""},
       .action = ShowTable("providers", {{"PROVIDER", "name"},
                                         {"CONTROLLER", "controller"},
                                         {"KIND", "kind"},
                                         {"NETWORK", "network"},
                                         {"CONFIG", "config_json"}})},
      {.names = {"get", "inspect", "describe"},
       .summary = "Show a provider",
       .request = v1::GetProviderRequest::descriptor(),
       .arguments = {name, reveal},
       .examples = {"mainnet_rpc --controller eu"},
       .action = ShowDetails()},
      {.names = {"put", "register"},
       .summary = "Create or replace a provider",
       .request = v1::PutProviderRequest::descriptor(),
       .arguments = {name,
                     {"CONFIG", "config_json", "Amp's provider file (TOML), JSON, or -"},
                     {"--kind", "kind", "Such as evm-rpc, if the file has no kind"}},
       .examples = {"base base.toml", "mainnet_rpc rpc.json --kind evm-rpc"},
       .action = PutProvider},
      {.names = {"delete", "rm"},
       .summary = "Delete a provider",
       .request = v1::DeleteProviderRequest::descriptor(),
       .arguments = {name},
       .examples = {"mainnet_rpc"},
       .question = "Delete provider {name}",
       .action = Say("Provider {name} is gone, if it ever existed.")},
  };
  return {{"providers", "provider"}, "The chain endpoints that workers extract from", commands};
}

CommandGroup ConfigMapCommands() {
  const Argument space = {"NAMESPACE", "namespace", "The namespace"};
  const Argument name = {"NAME", "name", "The config map's name"};
  const Argument data = {"DATA", "data_json", "A JSON or TOML file, or - for standard input"};
  const Argument if_match = {"--if-match", "if_match", "Only if this is its current generation"};
  const Action stored = Say("Stored config map {namespace}/{name} as generation {config_map.id}.");
  std::vector<Command> commands = {
      {.names = {"list", "ls"},
       .summary = "List a namespace's config maps",
       .request = v1::ListConfigMapsRequest::descriptor(),
       .arguments = {space},
       .examples = {"acme"},
       .action = ShowTable("config_maps", {{"NAME", "name"},
                                           {"CONTROLLER", "controller"},
                                           {"KIND", "kind"},
                                           {"GENERATION", "id"},
                                           {"UPDATED", "updated_at"}})},
      {.names = {"get", "inspect", "describe"},
       .summary = "Show a config map",
       .request = v1::GetConfigMapRequest::descriptor(),
       .arguments = {space, name},
       .examples = {"acme limits"},
       .action = ShowDetails()},
      {.names = {"put"},
       .summary = "Create or replace a config map",
       .request = v1::PutConfigMapRequest::descriptor(),
       .arguments = {space, name, data, Required("--kind", "kind", "What it configures"), if_match},
       .examples = {"acme limits limits.json --kind worker"},
       .action = stored},
      {.names = {"update"},
       .summary = "Replace the data of a config map that exists",
       .request = v1::UpdateConfigMapRequest::descriptor(),
       .arguments = {space, name, data, {"--kind", "kind", "By default it stays"}, if_match},
       .examples = {"acme limits limits.json"},
       .action = stored},
      {.names = {"delete", "rm"},
       .summary = "Delete a config map",
       .request = v1::DeleteConfigMapRequest::descriptor(),
       .arguments = {space, name},
       .examples = {"acme limits"},
       .question = "Delete config map {namespace}/{name}",
       .action = Say("Config map {namespace}/{name} is gone, if it ever existed.")},
  };
  return {{"configmaps", "configmap"}, "Named JSON documents in a namespace", commands};
}

}  // namespace ampgw::cli
