#pragma once

// A command is a declaration: the request that it fills, which argument goes into which field, and
// an action. Parsing, help, completion and confirmation all work from these.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "amp/gateway/client.h"
#include "client/cli/terminal/console.h"
#include "client/cli/views/format.h"
#include "client/cli/views/message_view.h"

namespace ampgw::cli {

struct Argument {
  // `--flag`, `DATASET` for a required positional argument, or `[DATASET]` for an optional one.
  std::string name;
  // The request's field, as a path such as `retry_strategy.max_attempts`. Its type decides how the
  // text is read, and one that ends in `_json` takes a file. Empty: see `Invocation::extras`.
  std::string field;
  std::string help;
  // Makes it a switch that stands for this value.
  std::string constant = {};
  bool required = false;
  // Only for one with no field: a field's type says so itself.
  bool repeatable = false;
};

// A switch that sets a boolean field, or an extra.
inline Argument Switch(const char* name, const char* field, const char* help) {
  return {name, field, help, "true"};
}

inline Argument Required(const char* name, const char* field, const char* help) {
  return {name, field, help, "", true};
}

inline Argument Repeatable(const char* name, const char* help) {
  return {.name = name, .help = help, .repeatable = true};
}

// One run of a command.
struct Invocation {
  const amp::gateway::Client& client;
  Console& console;
  Message& request;
  amp::gateway::CallOptions options;
  bool json = false;
  // The arguments that were given, by name, also those that have no field.
  std::map<std::string, std::string> extras;
  // The same, with every value of one that was repeated.
  std::map<std::string, std::vector<std::string>> lists = {};
  // What `client` was made with.
  amp::gateway::ConnectOptions connection = {};

  std::string Extra(const std::string& name, const std::string& otherwise = "") const {
    const auto given = extras.find(name);
    return given == extras.end() ? otherwise : given->second;
  }

  template <typename Request>
  Request& As() const {
    return dynamic_cast<Request&>(request);
  }
};

using Action = std::function<absl::Status(Invocation&)>;

struct Command {
  // The name, then its aliases.
  std::vector<std::string> names;
  std::string summary;
  const google::protobuf::Descriptor* request = nullptr;
  std::vector<Argument> arguments;
  // What follows the verb. A test runs each.
  std::vector<std::string> examples;
  // Makes it destructive: asked first, unless `--yes` is given. `{path}` is a request's field.
  std::string question;
  Action action;
  // It makes no call, so the options for connecting are not looked at.
  bool offline = false;
};

// A noun and its verbs. One with no name holds commands that stand alone.
struct CommandGroup {
  std::vector<std::string> names;
  std::string summary;
  std::vector<Command> commands;
};

const std::vector<CommandGroup>& AllCommands();

}  // namespace ampgw::cli
