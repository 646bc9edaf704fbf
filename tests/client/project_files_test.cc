#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/project/folder.h"
#include "client/cli/project/reader.h"
#include "client/cli/project/writer.h"
#include "client/cli/views/plan_view.h"
#include "tests/client/support.h"
#include "tests/support/text_format.h"

namespace ampgw::cli {
namespace {

namespace fs = std::filesystem;

constexpr char kFirstFormat[] = AMPGW_SOURCE_DIR "/tests/released/0.1.0+c05e5af/project";

std::string TextOfFile(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

ProjectReading ReadFiles(const ProjectFiles& files) {
  return ReadProject([&](const std::string& path) -> absl::StatusOr<std::string> {
           if (!files.contains(path)) return absl::InvalidArgumentError("cannot read " + path);
           return files.at(path);
         })
      .value();
}

std::vector<std::string> FindingTexts(const ProjectReading& reading,
                                      const std::string& from_gateway = "") {
  const v1::ProjectPlan plan = WithReading(Parse<v1::ProjectPlan>(from_gateway), reading);
  std::vector<std::string> texts;
  texts.reserve(plan.findings().size());
  for (const auto& finding : plan.findings()) texts.push_back(Render(FindingLine(finding), false));
  return texts;
}

class ProjectFolderTest : public ::testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder_); }

  const fs::path folder_ = absl::StrCat(::testing::TempDir(), "ampgw-project-", getpid());
};

TEST_F(ProjectFolderTest, TheFirstFormatStillReadsTheSameAlsoAsWindowsSavesIt) {
  const std::string expected =
      AsText(Parse<v1::Project>(TextOfFile(fs::path(kFirstFormat) / "expected.textproto")));
  ProjectFiles windows;
  for (const auto& file : fs::recursive_directory_iterator(kFirstFormat)) {
    if (!file.is_regular_file()) continue;
    windows[file.path().lexically_relative(kFirstFormat)] =
        "\xEF\xBB\xBF" + absl::StrReplaceAll(TextOfFile(file), {{"\n", "\r\n"}});
  }
  ASSERT_EQ(WriteProjectFolder(folder_, windows, false), absl::OkStatus());
  for (const fs::path& folder : {fs::path(kFirstFormat), folder_}) {
    const ProjectReading reading = ReadProjectFolder(folder).value();
    EXPECT_THAT(FindingTexts(reading), IsEmpty());
    EXPECT_EQ(AsText(reading.project), expected) << folder;
  }
}

TEST(ProjectReader, ReportsEveryMistakeAtItsLine) {
  const ProjectReading reading = ReadFiles({{kProjectFile, R"(namespace = "a"
colour = 1
[datasets.b]
verison = "1.0.0"
manifest = "b.json"
deploy = { concurency = 4, end_block = "5" }
[datasets.c]
dependencies = ["b"]
tables.t = "SELECT 1"
tables.u = { file = "absent.sql" }
tables.v = { file = "x.sql", sql = "x" }
tables.w = { file = "/x.sql" }
tables.x = { file = "sql\tx.sql" }
ready = { block = 1, lag = "1s" }
[controllers.eu.datasets.c]
version = 1.0
deploy.behind_head = -1
ready.lag = 30
[controllers.us.dataset.c]
)"},
                                            {"b.json", "{\n  \"kind\": 1,\n}\n"}});
  const auto at = [](int line, const char* text) {
    return ::testing::AllOf(
        ::testing::StartsWith(absl::StrCat("amp-project.toml:", line, ": error")), HasSubstr(text));
  };
  EXPECT_THAT(
      FindingTexts(reading),
      ElementsAre(
          at(2, "unknown key colour: the keys here are namespace, vars, datasets, controllers"),
          at(4, "a/b: unknown key datasets.b.verison: did you mean version? [UNKNOWN_KEY]"),
          at(6, "did you mean concurrency?"),
          at(6, "datasets.b.deploy.end_block must be a whole number, not a string"),
          at(7, "datasets.c has no version"), at(8, "must be a table, not an array"),
          at(9, R"(must be { sql = "SELECT ..." } or { file = "PATH" }, not a string)"),
          at(10, "cannot read absent.sql [UNREADABLE_FILE]"), at(11, "exactly one of sql and file"),
          at(12, "must be relative"), at(13, "write / between folders"),
          at(14, "block and lag exclude each other"),
          at(16, "must be a string such as \"1.0.0\", not a floating-point number"),
          at(17, "expected a whole number from 0"), at(18, "a duration such as \"90s\""),
          at(19, "did you mean datasets?"),
          "b.json:3: error: a/b: not valid JSON: unexpected '}'; expected string literal "
          "[INVALID_DOCUMENT]"));
}

TEST(ProjectReader, SaysWhereAFileIsNotAProjectAtAll) {
  const std::pair<std::string, const char*> cases[] = {
      {"namespace = \"a\"\n\n[datasets.b\n",
       "amp-project.toml:3: error: not valid TOML, at column"},
      {"\nnamespace = 'my-team'", "amp-project.toml:2: error: namespace may hold only"},
      {"[datasets]", "amp-project.toml:1: error: there is no namespace"},
      {absl::StrReplaceAll(std::string(100000, 'a'), {{"a", "a."}}) + "a = 1", "too many dots"}};
  for (const auto& [text, mistake] : cases) {
    EXPECT_THAT(FindingTexts(ReadFiles({{kProjectFile, text}})), ElementsAre(HasSubstr(mistake)));
  }
}

TEST(ProjectReader, TakesTheLargestProject) {
  std::string text = "namespace = \"a\"\n";
  for (int index = 0; index < 5000; ++index) {
    absl::StrAppend(&text, "[datasets.d", index, "]\nversion = \"1.0.0\"\n",
                    "tables.t.sql = \"SELECT b.x, b.y FROM eth.blocks b\"\n");
  }
  const ProjectReading reading = ReadFiles({{kProjectFile, text}});
  EXPECT_THAT(FindingTexts(reading), IsEmpty());
  EXPECT_EQ(reading.project.datasets_size(), 5000);
}

TEST(ProjectReader, KeepsTheGatewaysFindingsUnlessTheyRepeatAMistake) {
  const ProjectReading reading = ReadFiles(
      {{kProjectFile, "namespace = 'a'\n[datasets.b]\nversion = '1'\ntables.t.file = 'absent'"}});
  EXPECT_THAT(FindingTexts(reading, R"(
      findings { severity: FINDING_SEVERITY_WARNING reason: 'W' message: 'warned' }
      findings { severity: FINDING_SEVERITY_ERROR reason: 'INVALID_NAME' message: 'bad version'
                 location { file: 'amp-project.toml' line: 3 } }
      findings { severity: FINDING_SEVERITY_ERROR reason: 'INVALID_REQUEST' message: 'has no SQL'
                 location { file: 'amp-project.toml' line: 4 } })"),
              ElementsAre(HasSubstr("bad version"), HasSubstr("cannot read absent"),
                          "warning: warned [W]"));
}

TEST(ProjectWriter, KeepsOddNamesInsideTheFolderAndReadsBack) {
  const auto project = Parse<v1::Project>(R"(namespace: 'a' datasets {
      name: '../b' version: '1"\\\177' dependencies { alias: 'x.y' dataset: 'c/d@1.0.0' }
      tables { name: '/etc' sql: 'one' } tables { name: 'T' sql: 'two' }
      tables { name: 'cr' sql: 'a\rb' } tables { name: 't' sql: 'three' }
      deploy { end_block: 18446744073709551615 retry_strategy { strategy: RETRY_MODE_UNLESS_STOPPED
               backoff { kind: BACKOFF_KIND_EXPONENTIAL multiplier: 1.1 } } } })");
  const ProjectFiles files = ProjectAsFiles(project);
  using ::testing::Key;
  using ::testing::Pair;
  EXPECT_THAT(files,
              ElementsAre(Key(kProjectFile), Pair("sql/___b/T.sql", "two\n"),
                          Pair("sql/___b/_etc.sql", "one\n"), Pair("sql/___b/t-2.sql", "three\n")));
  ProjectReading reading = ReadFiles(files);
  ASSERT_THAT(FindingTexts(reading), IsEmpty());
  v1::ProjectDataset& read = *reading.project.mutable_datasets(0);
  EXPECT_EQ(read.name(), "../b");
  EXPECT_EQ(read.version(), project.datasets(0).version());
  EXPECT_EQ(read.dependencies(0).alias(), "x.y");
  EXPECT_EQ(read.tables(2).sql(), "a\rb");
  read.mutable_deploy()->clear_location();
  EXPECT_EQ(AsText(read.deploy()), AsText(project.datasets(0).deploy()));
}

TEST_F(ProjectFolderTest, NothingIsWrittenIfAFileIsInTheWay) {
  ASSERT_EQ(WriteProjectFolder(folder_, {{"mine", "kept"}, {"z", "same"}}, false),
            absl::OkStatus());
  fs::create_symlink("mine", folder_ / "link");
  const ProjectFiles files = {{"a/new", "1"}, {"link", "2"}, {"z", "same"}};
  EXPECT_THAT(std::string(WriteProjectFolder(folder_, files, false).message()),
              HasSubstr("has other content in link: "));
  EXPECT_FALSE(fs::exists(folder_ / "a"));
  EXPECT_EQ(WriteProjectFolder(folder_, files, true), absl::OkStatus());
  EXPECT_EQ(TextOfFile(folder_ / "link"), "2");
  EXPECT_EQ(TextOfFile(folder_ / "mine"), "kept");
}

}  // namespace
}  // namespace ampgw::cli
