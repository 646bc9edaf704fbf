#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/str_cat.h"
#include "client/cli/request_builder.h"
#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

// The files that the examples name become standard input.
std::vector<std::string> ExampleWords(const CommandGroup& group, const Command& command,
                                      const std::string& example) {
  std::vector<std::string> words =
      absl::StrSplit(absl::StrCat(group.names.empty() ? "" : group.names[0], " ", command.names[0],
                                  " ", example, command.question.empty() ? "" : " --yes"),
                     ' ', absl::SkipEmpty());
  for (std::string& word : words) {
    if (word.ends_with(".json") || word.ends_with(".toml")) word = "-";
    if (word.ends_with(".sql")) word = word.substr(0, word.find('@')) + "@-";
  }
  if (command.request->FindFieldByName("project") != nullptr) {
    const auto given = std::find(words.begin(), words.end(), "--project");
    if (given != words.end()) words.erase(given, given + 2);
    words.insert(words.end(), {"--project", AMPGW_SOURCE_DIR "/examples/project"});
  }
  return words;
}

std::set<std::string> EveryRpc() {
  std::set<std::string> names;
  for (const auto& file :
       std::filesystem::directory_iterator(AMPGW_SOURCE_DIR "/proto/amp/gateway/v1")) {
    const auto* proto = google::protobuf::DescriptorPool::generated_pool()->FindFileByName(
        "amp/gateway/v1/" + file.path().filename().string());
    EXPECT_NE(proto, nullptr) << file;
    for (int s = 0; proto != nullptr && s < proto->service_count(); ++s) {
      for (int m = 0; m < proto->service(s)->method_count(); ++m) {
        names.emplace(proto->service(s)->method(m)->name());
      }
    }
  }
  return names;
}

TEST_F(Ampgw, ExamplesInTheHelpReachEveryRpc) {
  for (const CommandGroup& group : AllCommands()) {
    for (const Command& command : group.commands) {
      EXPECT_THAT(command.examples, Not(IsEmpty())) << command.summary;
      if (command.offline) continue;
      for (const std::string& example : command.examples) {
        RunWords(ExampleWords(group, command, example), R"({"kind": "evm-rpc"})");
        EXPECT_THAT(err_, HasSubstr("no script is left")) << command.summary;
      }
    }
  }
  const auto calls = fake_->Calls();
  EXPECT_EQ(std::set<std::string>(calls.begin(), calls.end()), EveryRpc());
}

TEST(Commands, NameRealFieldsAndLeaveNoFieldOut) {
  std::map<const google::protobuf::Descriptor*, std::set<std::string>> covered;
  for (const CommandGroup& group : AllCommands()) {
    for (const Command& command : group.commands) {
      auto& fields = covered[command.request];
      // The library sets the last two when it reconnects.
      fields.insert({"controller", "controllers", "known", "checkpoints"});
      // `apply` sets the first three as it runs checks, and `rollback` the last.
      fields.insert({"runs_checks", "passed_checks", "failed_checks", "roll_back"});
      for (const Argument& argument : command.arguments) {
        if (argument.name == "MANIFEST") fields.insert({"manifest_json", "manifest_hash"});
        if (argument.name == "--project") fields.insert("project");
        if (argument.field.empty()) continue;
        EXPECT_NE(FindField(*command.request, argument.field), nullptr) << argument.field;
        fields.insert(argument.field.substr(0, argument.field.find('.')));
      }
    }
  }
  for (const auto& [request, fields] : covered) {
    for (int i = 0; i < request->field_count(); ++i) {
      EXPECT_TRUE(fields.contains(std::string(request->field(i)->name())))
          << request->field(i)->full_name();
    }
  }
}

TEST_F(Ampgw, ARestartReplacesOptionsOnlyWhenToldTo) {
  EXPECT_EQ(Run("jobs restart 7 --concurrency 4"), ExitCode::kBadInput);
  Run("jobs restart 7");
  Run("jobs restart 7 --new-options");
  Run("jobs restart 7 --new-options --concurrency 4 --end-block 9");
  EXPECT_THAT(Sent<v1::RestartJobRequest>(),
              ElementsAre("job { id: 7 }", "job { id: 7 } options { }",
                          "job { id: 7 } options { end_block: 9 concurrency: 4 }"));
}

TEST(Commands, AreAllInTheManual) {
  std::ifstream file(AMPGW_SOURCE_DIR "/docs/cli.md");
  const std::string manual(std::istreambuf_iterator<char>(file), {});
  for (const CommandGroup& group : AllCommands()) {
    if (group.names.empty()) continue;
    const size_t start = manual.find(absl::StrCat("\n| `", group.names[0], "`"));
    ASSERT_NE(start, std::string::npos) << group.names[0];
    const std::string row = manual.substr(start, manual.find('\n', start + 1) - start);
    for (const Command& command : group.commands) {
      const char* mark = command.question.empty() ? "`" : "`†";
      EXPECT_THAT(row, HasSubstr(absl::StrCat("`", command.names[0], mark)));
    }
  }
}

TEST_F(Ampgw, ReadsEachTypeOfArgument) {
  Run("-c eu dataset deploy a/b@1 --end-block 18446744073709551615 --max-attempts=3 --backoff "
      "exponential-with-jitter --multiplier 1.5 --force");
  EXPECT_THAT(Sent<v1::DeployDatasetRequest>(),
              ElementsAre(R"(dataset: "a/b@1" controller: "eu" end_block: 18446744073709551615 )"
                          "retry_strategy { strategy: RETRY_MODE_BOUNDED max_attempts: 3 backoff { "
                          "kind: BACKOFF_KIND_EXPONENTIAL_WITH_JITTER multiplier: 1.5 } } "
                          "force: true"));
  Run("sync wait --job 4 -c eu --until-lag 1m1.5s --table a,b --table c");
  EXPECT_THAT(Sent<v1::WatchSyncRequest>(),
              ElementsAre(R"(sync_job { controller: "eu" id: 4 } until_lag { seconds: 61 nanos: )"
                          R"(500000000 } tables: "a" tables: "b" tables: "c")"));
  RunWords({"datasets", "analyze", "--table", "t=SELECT a, b FROM x WHERE a=1"});
  EXPECT_EQ(fake_->Requests<v1::AnalyzeSchemaRequest>().at(0).tables().at("t"),
            "SELECT a, b FROM x WHERE a=1");
  Run("revisions list --inactive --limit 5");
  EXPECT_THAT(Sent<v1::ListRevisionsRequest>(), ElementsAre("active: false page_size: 5"));
  Run("providers get status");
  EXPECT_THAT(Sent<v1::GetProviderRequest>(), ElementsAre(R"(name: "status")"));
}

TEST_F(Ampgw, SqlFromAFileIsTheSameWhateverItsLineEnds) {
  Run("datasets analyze --table t=@-", "SELECT a\r\nFROM x\rWHERE b");
  EXPECT_EQ(fake_->Requests<v1::AnalyzeSchemaRequest>().at(0).tables().at("t"),
            "SELECT a\nFROM x\nWHERE b");
}

TEST_F(Ampgw, InlineSqlIsSentAsItWasTyped) {
  RunWords({"datasets", "analyze", "--table", "t=SELECT 'a\r\nb\rc'"});
  EXPECT_EQ(fake_->Requests<v1::AnalyzeSchemaRequest>().at(0).tables().at("t"),
            "SELECT 'a\r\nb\rc'");
}

TEST_F(Ampgw, AWaitWithNoConditionNamesThemAllAndWaitsForCompletion) {
  Stream<v1::WatchSyncResponse>({"dataset: 'a/b@1' reached: true"});
  EXPECT_EQ(Run("sync wait a/b"), ExitCode::kSuccess);
  EXPECT_THAT(Sent<v1::WatchSyncRequest>(), ElementsAre(R"(dataset: "a/b" until_completed: true)"));
  EXPECT_EQ(out_, "a/b@1 is ready.\n");
  for (const char* condition : {"--until-completed", "--until-block", "--until-lag"}) {
    EXPECT_THAT(err_, HasSubstr(condition));
  }
  Stream<v1::WatchSyncResponse>({"dataset: 'a/b@1' reached: true"});
  EXPECT_EQ(Run("sync wait a/b --until-completed"), ExitCode::kSuccess);
  EXPECT_EQ(err_, "");
}

TEST_F(Ampgw, RegistersAFileOrAHashAsAmpctlDoes) {
  const std::string hash(64, 'a');
  Run("dataset register a/b - --tag 1.0.0", "\xEF\xBB\xBF{}");
  Run("dataset register a/b " + hash);
  EXPECT_THAT(Sent<v1::RegisterDatasetRequest>(),
              ElementsAre(R"(dataset: "a/b@1.0.0" manifest_json: "{}")",
                          R"(dataset: "a/b" manifest_hash: ")" + hash + "\""));
}

TEST_F(Ampgw, RefusesBadInputBeforeAnyCall) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "name a command"},
      {"jobs", "watch-all"},
      {"datasets deploy a/b@1.0.0 --max-attempts 0", "at least 1"},
      {"jobs explode", "explode"},
      {"jobs get", "JOB is required. See: ampgw jobs get --help"},
      {"jobs get eu/x", "a job such as eu/42"},
      {"jobs get eu/1 -c us", "but --controller is \"us\""},
      {"jobs list --status done", "expected scheduled|running"},
      {"jobs list --watch --status error", "--watch takes no"},
      {"jobs watch-all --since yesterday", "--since: expected a duration such as 12h, or a time"},
      {"jobs list --timeout 30", "--timeout: expected a duration"},
      {"jobs delete 1 --yes=false", "yes"},
      {"datasets deploy a/b@1 --end-block=-1", "--end-block: expected a whole number"},
      {"datasets deploy a/b@1 --end-block 1 --latest", "--end-block and --latest exclude"},
      {"datasets deploy a/b@1 --end-block 1 --end-block 2", "--end-block"},
      {"datasets get a/\xFF", "expected UTF-8"},
      {"datasets register a/b@1 - --tag 2", "not both"},
      {"datasets register a/b -", "standard input: it is empty"},
      {"datasets register a/b " AMPGW_SOURCE_DIR "/absent.json", "No such file"},
      {"datasets register a/b " AMPGW_SOURCE_DIR, "Is a directory"},
      {"datasets analyze --table a=1 --table a=2", "given twice"},
      {"sync wait", "name a DATASET"},
      {"sync wait a/b --job 1", "exclude"},
      {"status --interval 0", "--interval is zero"},
      {"repair --watch", "add --yes"},
      {"repair --backoff 1m", "needs --watch"},
      {"repair --watch --yes --max-restarts 0", "at least 1"},
      {"status --amp-token-file eu", "CONTROLLER=FILE"},
      {"completion csh", "bash"}};
  for (const auto& [line, cause] : cases) {
    EXPECT_EQ(Run(line), ExitCode::kBadInput) << line;
    EXPECT_THAT(err_, HasSubstr(cause)) << line;
    EXPECT_EQ(out_, "") << line;
  }
  EXPECT_EQ(Run("manifests register -", std::string("\xFF\xFE{\0", 4)), ExitCode::kBadInput);
  EXPECT_THAT(err_, HasSubstr("UTF-16"));
  for (const std::string option : {"--controller", "--ca-file", "--timeout", "--namespace"}) {
    EXPECT_EQ(RunWords({"datasets", "list", option, ""}), ExitCode::kBadInput);
    EXPECT_EQ(err_, "error: " + option + " is empty\n");
  }
  EXPECT_THAT(fake_->Calls(), IsEmpty());
}

TEST_F(Ampgw, AsksBeforeItDestroys) {
  EXPECT_EQ(Run("datasets delete a/b -c eu", "y\n"), ExitCode::kBadInput);
  EXPECT_THAT(err_, HasSubstr("add --yes"));
  terminal_.interactive = true;
  for (const char* answer : {"n\n", "\n", "", "yesterday\n"}) {
    EXPECT_EQ(Run("datasets delete a/b -c eu", answer), ExitCode::kOtherError);
    EXPECT_THAT(err_, HasSubstr("Delete every version of a/b on eu? [y/N]"));
  }
  EXPECT_THAT(Sent<v1::DeleteDatasetRequest>(), testing::Each(HasSubstr("validate_only: true")));
  for (int call = 0; call < 2; ++call) Reply<v1::DeleteDatasetResponse>("");
  EXPECT_EQ(Run("datasets delete a/b -c eu", " Y\r\n"), ExitCode::kSuccess);
  EXPECT_EQ(Sent<v1::DeleteDatasetRequest>().back(), R"(dataset: "a/b" controller: "eu")");
}

TEST(Commands, ThatDeleteAllHaveAQuestion) {
  for (const CommandGroup& group : AllCommands()) {
    for (const Command& command : group.commands) {
      const std::string rpc(command.request->name());
      const bool destroys = rpc.starts_with("Delete") || rpc.starts_with("Prune") ||
                            rpc.starts_with("Truncate") || rpc.starts_with("Deactivate");
      EXPECT_EQ(destroys, !command.question.empty()) << rpc;
    }
  }
}

TEST_F(Ampgw, TellsFailuresApartByExitCode) {
  using enum absl::StatusCode;
  const std::pair<absl::Status, int> cases[] = {{Error(kInternal, "BAD_REPLY"), 1},
                                                {Error(kFailedPrecondition, "NOT_DEPLOYED"), 1},
                                                {Error(kInvalidArgument, "INVALID_NAME"), 2},
                                                {Error(kFailedPrecondition, "SETTLED_SHORT"), 3},
                                                {absl::DeadlineExceededError(""), 4},
                                                {Error(kUnavailable, "GATEWAY_UNREACHABLE"), 5},
                                                {Error(kUnavailable, "CONTROLLER_DOWN"), 6},
                                                {Error(kNotFound, "JOB_NOT_FOUND"), 7},
                                                {Error(kPermissionDenied, "ROLE"), 8},
                                                {Error(kUnknown, "OUTCOME_UNKNOWN"), 9}};
  for (const auto& [error, code] : cases) {
    fake_->Fail<v1::StopJobRequest>(error);
    EXPECT_EQ(static_cast<int>(Run("jobs stop 1")), code) << error;
  }
  EXPECT_EQ(err_, "error: it broke [OUTCOME_UNKNOWN]\n");
}

TEST_F(Ampgw, PassesConnectionOptionsOn) {
  Run("--amp-token-file eu=- jobs list -g localhost:7 --server-name gw --heartbeat-timeout 3s",
      "t0ken");
  EXPECT_EQ(connected_with_.address, "localhost:7");
  EXPECT_EQ(connected_with_.tls.value().server_name, "gw");
  EXPECT_EQ(connected_with_.amp_tokens["eu"], "t0ken");
  EXPECT_EQ(connected_with_.heartbeat_timeout, absl::Seconds(3));
}

TEST_F(Ampgw, HasHelpWithExamplesAndAVersion) {
  EXPECT_EQ(Run("datasets deploy --help"), ExitCode::kSuccess);
  EXPECT_THAT(out_, HasSubstr("Usage: ampgw datasets deploy"));
  EXPECT_THAT(out_, HasSubstr("  ampgw datasets deploy acme/eth@1.0.0 --end-block 1000 --wait\n"));
  EXPECT_EQ(Run("--version"), ExitCode::kSuccess);
  EXPECT_THAT(out_, ::testing::MatchesRegex("ampgw [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST_F(Ampgw, CompletesCommandsOptionsAndValues) {
  const std::pair<const char*, const char*> cases[] = {
      {"s", "status\nsync\n"},
      {"-c jobs job wa", "watch\nwatch-all\nwait\n"},
      {"datasets deploy a/b --w", "--wait\n--worker-id\n"},
      {"jobs list --js", "--json\n"},
      {"jobs list --status = sto", "stop-requested\nstopping\nstopped\n"},
      {"datasets register a/b e", ""}};
  for (const auto& [words, expected] : cases) {
    Run(absl::StrCat("__complete ", words));
    EXPECT_EQ(out_, expected) << words;
  }
}

}  // namespace
}  // namespace ampgw::cli
