#include "client/cli/command_line.h"

#include <CLI/CLI.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/cli/completion.h"
#include "client/cli/request_builder.h"

namespace ampgw::cli {
namespace {

constexpr char kMainFooter[] = R"(Examples:
  ampgw status
  ampgw init --namespace acme --abi usdc=USDC.json
  ampgw apply --project examples/project
  ampgw datasets register acme/eth@1.0.0 eth.json
  ampgw datasets deploy acme/eth@1.0.0 --end-block 1000 --wait
  ampgw sync diagnose acme/eth

Exit codes: 0 success, 1 other error, 2 bad input, 3 job or check failed, 4 timed out,
5 gateway unreachable, 6 controller unreachable, 7 not found, 8 denied,
9 outcome unknown, 10 the plan has changes (with --exit-code).)";

void DeclareGlobals(CLI::App& app, GlobalOptions& to) {
  const auto text = [&](const char* name, std::string& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->type_name(type);
  };
  text("-g,--gateway", to.gateway, "HOST:PORT", "Default 127.0.0.1:1620")->envname("AMPGW_GATEWAY");
  text("-c,--controller", to.controller, "NAME", "Writes need it when there are several");
  text("--timeout", to.timeout, "DURATION",
       "Default 1m, more for retire, none for waits; 0 is none");
  app.add_flag("--json", to.json, "Print JSON: one object a line");
  app.add_flag("--no-cache", to.no_cache, "Make the gateway ask Amp now");
  app.add_flag("--allow-partial", to.allow_partial, "Exit 0 although a list lacks a controller");
  app.option_defaults()->group("Connection");
  app.add_flag("--tls", to.tls, "Use TLS; the next four imply it")->envname("AMPGW_TLS");
  text("--ca-file", to.ca_file, "FILE", "Default: the system's")->envname("AMPGW_CA_FILE");
  text("--cert-file", to.cert_file, "FILE", "Your certificate")->envname("AMPGW_CERT_FILE");
  text("--key-file", to.key_file, "FILE", "Its key")->envname("AMPGW_KEY_FILE");
  text("--server-name", to.server_name, "NAME", "The name in the gateway's certificate")
      ->envname("AMPGW_SERVER_NAME");
  text("--token-file", to.token_file, "FILE", "Your bearer token; or set AMPGW_TOKEN")
      ->envname("AMPGW_TOKEN_FILE");
  app.add_option("--amp-token-file", to.amp_token_files, "Your Amp token, to forward; repeatable")
      ->type_name("CONTROLLER=FILE")
      ->allow_extra_args(false);
  app.add_flag("--allow-plaintext-tokens", to.allow_plaintext_tokens,
               "Send tokens to another machine without TLS");
  text("--heartbeat-timeout", to.heartbeat_timeout, "DURATION",
       "Reconnect a stream that is silent for this long; default 45s");
  app.option_defaults()->group("Options");
}

CLI::Option* DeclareArgument(CLI::App& app, const Command& command, const Argument& argument) {
  // The short forms that kubectl's users have in their fingers.
  static const std::map<std::string, std::string> kShort = {{"--all", "-a,"},
                                                            {"--follow", "-f,"},
                                                            {"--namespace", "-n,"},
                                                            {"--watch", "-w,"},
                                                            {"--yes", "-y,"}};
  const std::string& name = argument.name;
  const bool positional = name[0] != '-';
  const std::string names = name[0] == '[' ? name.substr(1, name.size() - 2)
                                           : (kShort.contains(name) ? kShort.at(name) : "") + name;
  if (!argument.constant.empty()) {
    return app.add_flag(names)->description(argument.help)->disable_flag_override();
  }
  CLI::Option* option = app.add_option(names)->description(argument.help);
  option->required(argument.required || (positional && name[0] != '['));
  const auto* field = FindField(*command.request, argument.field);
  if (!positional) option->type_name(field != nullptr ? ValueName(*field) : "TEXT");
  if (field != nullptr ? field->is_repeated() : argument.repeatable)
    option->take_all()->allow_extra_args(positional);
  return option;
}

CLI::App* DeclareSubcommand(CLI::App& parent, const std::vector<std::string>& names,
                            const std::string& summary) {
  CLI::App* app = parent.add_subcommand(names.front(), summary);
  for (size_t i = 1; i < names.size(); ++i) app->alias(names[i]);
  app->get_help_ptr()->group("Options");
  return app->footer("");
}

// Newer CLI11 drops the word "Usage", and wraps the examples as if they were prose.
class HelpFormat : public CLI::Formatter {
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    const std::string usage = make_usage(app, name);
    return absl::StrCat(absl::StripTrailingAsciiWhitespace(make_description(app)), "\nUsage: ",
                        absl::StripPrefix(absl::StripAsciiWhitespace(usage), "Usage: "), "\n",
                        make_positionals(app), make_groups(app, mode), make_subcommands(app, mode),
                        app->get_footer().empty() ? "" : "\n", app->get_footer(), "\n");
  }
};

// The tree of commands, as CLI11 parses it.
class Grammar {
 public:
  Grammar() : app_("The command-line client of amp-gateway.", "ampgw") {
    app_.fallthrough()->require_subcommand(0, 1)->footer(kMainFooter);
    app_.formatter(std::make_shared<HelpFormat>());
    app_.get_help_ptr()->group("Options");
    app_.set_version_flag("--version", "ampgw " AMPGW_VERSION)->group("Options");
    DeclareGlobals(app_, globals_);
    for (const CommandGroup& group : AllCommands()) {
      CLI::App* noun =
          group.names.empty() ? &app_ : DeclareSubcommand(app_, group.names, group.summary);
      for (const Command& command : group.commands) Declare(*noun, command);
    }
    completion_ = DeclareSubcommand(app_, {"completion"}, "Print a shell's completion script");
    completion_->footer("Example:\n  source <(ampgw completion bash)");
    completion_->add_option("SHELL", shell_, "The shell")
        ->required()
        ->check(CLI::IsMember(&CompletionScripts()));
  }

  absl::Status Run(const std::vector<std::string>& words, Console& console,
                   const Connector& connect) {
    try {
      app_.parse(std::vector<std::string>(words.rbegin(), words.rend()));
    } catch (const CLI::CallForVersion& version) {
      console.Print({{version.what()}});
      return absl::OkStatus();
    } catch (const CLI::CallForHelp&) {
      console.Print(Help());
      return absl::OkStatus();
    } catch (const CLI::ParseError& error) {
      return absl::InvalidArgumentError(
          absl::StrCat(error.what(), ". See: ", Path(Chosen()), " --help"));
    }
    if (completion_->parsed()) {
      console.Print(SplitLines(CompletionScripts().at(shell_)));
      return absl::OkStatus();
    }
    for (const CLI::Option* global : app_.get_options()) {
      if (global->results() == std::vector<std::string>{""}) {
        return absl::InvalidArgumentError(global->get_name() + " is empty");
      }
    }
    const auto verb = verbs_.find(&Chosen());
    if (verb == verbs_.end()) {
      for (const Line& line : Help()) console.Note(line);
      return absl::InvalidArgumentError("name a command");
    }
    return Execute(*verb->second.command, verb->second.Given(), globals_, console, connect);
  }

  const CLI::App& app() const { return app_; }

 private:
  struct Verb {
    const Command* command = nullptr;
    // One for each of the command's arguments.
    std::vector<const CLI::Option*> options;

    std::vector<GivenArgument> Given() const {
      std::vector<GivenArgument> given;
      for (size_t i = 0; i < options.size(); ++i) {
        const Argument& argument = command->arguments[i];
        for (const std::string& value : options[i]->results()) {
          given.emplace_back(&argument, argument.constant.empty() ? value : argument.constant);
        }
      }
      return given;
    }
  };

  static std::string Path(const CLI::App& app) {
    return (app.get_parent() ? Path(*app.get_parent()) + " " : "") + app.get_name();
  }

  void Declare(CLI::App& noun, const Command& command) {
    CLI::App* app = DeclareSubcommand(noun, command.names, command.summary);
    Verb& verb = verbs_[app] = {&command, {}};
    for (const Argument& argument : command.arguments) {
      verb.options.push_back(DeclareArgument(*app, command, argument));
    }
    std::string footer = "Examples:\n";
    for (const std::string& example : command.examples) {
      absl::StrAppend(&footer, "  ", Path(*app), example.empty() ? "" : " ", example, "\n");
    }
    app->footer(footer + "\n`ampgw --help` has --gateway, --controller, --json and the like.");
  }

  const CLI::App& Chosen() const {
    const CLI::App* app = &app_;
    while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
    return *app;
  }

  Lines Help() const {
    const CLI::App& app = Chosen();
    return SplitLines(app.help(app.get_parent() ? Path(*app.get_parent()) : ""));
  }

  CLI::App app_;
  GlobalOptions globals_;
  std::map<const CLI::App*, Verb> verbs_;
  CLI::App* completion_ = nullptr;
  std::string shell_;
};

Line ErrorLine(const absl::Status& status) {
  const std::string reason = amp::gateway::Reason(status);
  // The gateway and gRPC do not know what our options are called.
  const char* hint = "";
  if (reason == "CONTROLLER_REQUIRED") hint = " (see --controller)";
  if (reason == "WOULD_BREAK") hint = " (see --validate-only and --force)";
  if (reason == kChecksNotRun) hint = " (see --query-url and --skip-check)";
  if (absl::IsDeadlineExceeded(status)) hint = " (see --timeout)";
  return {{"error: ", Style::kBad},
          absl::StrCat(status.message(), hint),
          {reason.empty() ? "" : absl::StrCat(" [", reason, "]"), Style::kDim}};
}

}  // namespace

ExitCode RunCommandLine(const std::vector<std::string>& words, Console& console,
                        const Connector& connect) {
  Grammar grammar;
  if (words.size() > 1 && words.front() == "__complete") {
    console.Print(Complete(grammar.app(), {words.begin() + 1, words.end()}));
    return ExitCode::kSuccess;
  }
  absl::Status status = grammar.Run(words, console, connect);
  const bool answered = status.ok() || ExitCodeFor(status) == ExitCode::kPlanHasChanges;
  if (answered && !console.broken()) return ExitCodeFor(status);
  if (answered) status = absl::DataLossError("cannot write the output");
  console.Note(ErrorLine(status));
  return ExitCodeFor(status);
}

}  // namespace ampgw::cli
