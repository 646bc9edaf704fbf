// Holds amp-sim to every recording of a real controller.

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "tests/conformance/replay.h"

namespace ampsim {
namespace {

namespace fs = std::filesystem;

const fs::path kRecordings = AMPGW_SOURCE_DIR "/tests/recordings";

// The exchanges that are left out in both releases, by scenario and line, with what each needs.
// amp-sim has no SQL engine, and must say so in each.
const std::map<std::string, std::map<int, std::string>> kLeftOut = {
    {"schemas",
     {{5, "the types of rarer casts, comparisons and literals"},
      {6, "the types of list and map constructors"},
      {7, "the types of casts to lists"}}}};

// Such as "2026-03/versions".
std::set<std::string> RecordedScenarios() {
  std::set<std::string> scenarios;
  for (const fs::path& file : fs::recursive_directory_iterator(kRecordings)) {
    if (file.extension() == ".jsonl") scenarios.insert(file.parent_path().filename() / file.stem());
  }
  return scenarios;
}

class Conformance : public testing::TestWithParam<std::string> {};

TEST_P(Conformance, AnswersAsAmpDid) {
  const fs::path scenario = GetParam();
  ReplayResult result = Replay(kRecordings / (GetParam() + ".jsonl"), scenario.parent_path());
  if (kLeftOut.contains(scenario.filename())) {
    for (const auto& [line, need] : kLeftOut.at(scenario.filename())) {
      EXPECT_THAT(result.differences[line], testing::HasSubstr("SIM_UNSUPPORTED_SQL")) << need;
      result.differences.erase(line);
    }
  }
  for (const auto& [line, difference] : result.differences) {
    ADD_FAILURE() << GetParam() << ".jsonl:" << line << ": " << difference;
  }
  EXPECT_GT(result.exchanges_matched, 0);
  RecordProperty("exchanges_matched", result.exchanges_matched);
}

INSTANTIATE_TEST_SUITE_P(Recordings, Conformance, testing::ValuesIn(RecordedScenarios()),
                         [](const testing::TestParamInfo<std::string>& scenario) {
                           return absl::StrReplaceAll(scenario.param, {{"-", "_"}, {"/", "_"}});
                         });

TEST(Replay, NoticesTheWrongRelease) {
  const auto lines_that_differ = [](const char* recording, const char* api) {
    std::set<int> lines;
    for (const auto& [line, difference] : Replay(kRecordings / recording, api).differences) {
      lines.insert(line);
    }
    return lines;
  };
  // A table list, dropped connections, a status code and a job's history.
  EXPECT_THAT(lines_that_differ("2026-04/no-tables.jsonl", "2026-03"),
              testing::ElementsAre(1, 2, 3, 5, 6, 7));
  EXPECT_THAT(lines_that_differ("2026-03/bad-requests.jsonl", "2026-04"),
              testing::ElementsAre(39, 42, 55));
  EXPECT_THAT(lines_that_differ("2026-03/job-fails.jsonl", "2026-04"), testing::Contains(9));
}

}  // namespace
}  // namespace ampsim
