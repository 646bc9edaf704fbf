// Variables, `--namespace`, the newer keys of a project's file, and `bump`'s edit of it.
#include "absl/strings/str_cat.h"
#include "client/cli/project/bump.h"
#include "client/cli/project/reader.h"
#include "client/cli/views/plan_view.h"
#include "tests/client/support.h"
#include "tests/support/text_format.h"

namespace ampgw::cli {
namespace {

ProjectReading ReadToml(const std::string& toml, const ProjectSettings& settings = {},
                        const std::string& other_files = "") {
  const auto source = [&](const std::string& path) {
    return path == kProjectFile ? "namespace = 'acme'\n" + toml : other_files;
  };
  return ReadProject(source, settings).value();
}

std::vector<std::string> Said(const ProjectReading& reading) {
  std::vector<std::string> texts;
  const v1::ProjectPlan plan = WithReading({}, reading);
  for (const auto& finding : plan.findings()) texts.push_back(Render(FindingLine(finding), false));
  return texts;
}

TEST(Variables, ComeFromTheFileThenTheControllerThenTheCommandLine) {
  const std::string toml = R"(vars = { start = 1, final = true, ratio = 0.1 }
    [controllers.staging]
    vars = { start = 2 }
    [datasets.a]
    version = "1.0.0"
    raw = { start_block = "{{ start }}", finalized_blocks_only = "{{final}}", network = "{{ ratio }}" })";
  const auto raw = [&](const ProjectSettings& settings) {
    v1::ProjectRaw read = ReadToml(toml, settings).project.datasets(0).raw();
    read.clear_location();
    return AsLine(read);
  };
  EXPECT_EQ(raw({"production"}), R"(network: "0.1" start_block: 1 finalized_blocks_only: true)");
  EXPECT_THAT(raw({"staging"}), HasSubstr("start_block: 2 "));
  EXPECT_THAT(raw({"staging", {{"start", "3"}}}), HasSubstr("start_block: 3 "));
  EXPECT_THAT(Said(ReadToml(toml, {"", {{"strat", "3"}}})), ElementsAre(HasSubstr("--var strat")));
  EXPECT_THAT(Said(ReadToml(toml + "\n[controllers.eu.vars]\nstrat = 1")),
              ElementsAre(HasSubstr("controllers.eu.vars.strat")));
  EXPECT_THAT(Said(ReadToml(toml, {"", {{"start", "soon"}}})),
              ElementsAre(HasSubstr("start_block")));
}

TEST(Variables, OnlyDeclaredNamesAreReplaced) {
  const std::string dataset = "[datasets.a]\nversion = '1.0.0'\ntables.t.file = 't.sql'\n";
  const std::string sql = "SELECT '{{a}}',\n'{{ b }}', '{{ 1 }}', '{{{ a }}}'";
  const ProjectReading released = ReadToml(dataset, {}, sql);
  EXPECT_EQ(released.project.datasets(0).tables(0).sql(), sql);
  EXPECT_THAT(Said(released), IsEmpty());

  const ProjectReading declared = ReadToml("vars.a = '{{ a }}x'\n" + dataset, {}, sql);
  EXPECT_EQ(declared.project.datasets(0).tables(0).sql(),
            "SELECT '{{ a }}x',\n'{{ b }}', '{{ 1 }}', '{{{ a }}x}'");
  EXPECT_THAT(Said(declared), ElementsAre("t.sql:2: warning: acme/a: {{ b }} is not declared in "
                                          "vars [UNKNOWN_VARIABLE]"));
  EXPECT_THAT(Said(ReadToml("controllers.eu.vars.a = 1\n" + dataset, {"us"}, "SELECT {{ a }}")),
              ElementsAre(HasSubstr("error: acme/a: {{ a }} has a value only for other")));
}

TEST(Variables, AValueStaysInsideTheQuotesAroundIt) {
  const VariableValues values = {{"v", R"(it's "a" */\)"}};
  const auto replace = [&](const char* text, TextKind kind) {
    const Replaced replaced = ReplaceVariables(text, kind, values, {"v"});
    return replaced.errors.empty() ? replaced.text : "refused";
  };
  EXPECT_EQ(replace(R"('{{v}}', "{{v}}")", TextKind::kSql), R"('it''s "a" */\', "it's ""a"" */\")");
  EXPECT_EQ(replace("IN ({{v}})", TextKind::kSql), R"(IN (it's "a" */\))");
  EXPECT_EQ(replace(R"("{{v}}")", TextKind::kJson), R"("it's \"a\" */\\")");
  for (const char* sql : {"/* {{v}} */", "-- {{v}}", "E'{{v}}'", "$$ {{v}} $$", "'{{v}}"})
    EXPECT_EQ(replace(sql, TextKind::kSql), "refused") << sql;
}

TEST(Variables, CannotBlowAProjectUp) {
  std::string sql;
  for (int count = 0; count < 100; ++count) sql += "{{v}}";
  const ProjectSettings large = {"", {{"v", std::string(1 << 20, 'a')}}};
  EXPECT_THAT(Said(ReadToml("datasets.a = { version = '1.0.0', tables.t.file = 'f' }", large, sql)),
              ElementsAre(HasSubstr("64 MiB")));
}

TEST(ProjectFile, AnotherNamespaceTakesItsOwnDependenciesAlong) {
  const v1::Project project = ReadToml(R"(datasets.a.version = "1.0.0"
      datasets.b = { version = "1.0.0", dependencies = { now = "acme/a@1.0.0", old = "acme/a@0.9.0" } })",
                                       {"", {}, "pr_7"})
                                  .project;
  EXPECT_EQ(project.namespace_(), "pr_7");
  EXPECT_EQ(project.datasets(1).dependencies(0).dataset(), "pr_7/a@1.0.0");
  EXPECT_EQ(project.datasets(1).dependencies(1).dataset(), "acme/a@0.9.0");
}

TEST(ProjectFile, ReadsAFunctionsSourceAndATablesOptions) {
  const v1::ProjectDataset dataset = ReadToml(R"([datasets.a]
      version = "1.0.0"
      functions.twice = { file = "js/twice.js", input_types = [{ FixedSizeBinary = 20 }], output_type = "Utf8" }
      tables.t = { sql = "SELECT 1", sorted_by = ["a"], unique = ["a", ["b", "c"]], not_null = "a" })",
                                              {}, "x => \"x\"\r\n")
                                         .project.datasets(0);
  EXPECT_EQ(dataset.functions_json(),
            R"({"twice":{"source":{"source":"x => \"x\"\n","filename":"twice.js"},)"
            R"("inputTypes":[{"FixedSizeBinary":20}],"outputType":"Utf8"}})");
  EXPECT_THAT(AsLine(dataset.tables(0)),
              HasSubstr(R"(options_json: "{\"sorted_by\":[\"a\"]}" unique { columns: "a" } )"
                        R"(unique { columns: "b" columns: "c" } not_null: "a")"));
}

TEST(ProjectFile, AnEmptyListOfAddressesDoesNotMeanEveryContract) {
  const std::string abi = R"([{"type": "event", "name": "A", "inputs": []}])";
  EXPECT_THAT(Said(ReadToml("datasets.a = { version = '1.0.0', events = { abi = 'f', from = 'c', "
                            "address = [] } }",
                            {}, abi)),
              ElementsAre(HasSubstr("datasets.a.events.address is empty")));
}

TEST(Bump, ChangesOnlyTheVersions) {
  const auto file = [](const char* a, const char* b, const char* c) {
    return absl::StrCat("\xEF\xBB\xBF", "datasets.a = { 'größe' = '1.0.0', version = '", a,
                        "' } # 1.0.0\r\n", "[datasets.b]\r\tversion   =  \"\"\"\r\n", b, "\"\"\"\n",
                        "[datasets.c]\nversion = \"1.0.0\"\n",
                        "[controllers.eu.datasets.c]\nversion = \"", c, "\"");
  };
  EXPECT_EQ(WithVersions(file("1.0.0", "1.0.0", "1.2.0"), "eu",
                         {{"a", "1.10.0"}, {"b", "2.0.0"}, {"c", "1.2.1"}})
                .value(),
            file("1.10.0", "2.0.0", "1.2.1"));
  for (const char* version : {"{{ v }}", "1.0.\\u0030"}) {
    EXPECT_THAT(
        std::string(
            WithVersions(file("1", "1", version), "eu", {{"c", "2.0.0"}}).status().message()),
        HasSubstr("make it 2.0.0 yourself"));
  }
}

}  // namespace
}  // namespace ampgw::cli
