// The columns that amp-sim infers for casts, subqueries and decoded logs.

#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "tests/conformance/replay.h"
#include "tests/conformance/sim_fixture.h"

namespace ampsim {
namespace {

std::string SelectionsOf(const char* release) {
  return absl::StrCat(AMPGW_SOURCE_DIR "/tests/conformance/selections/", release, ".jsonl");
}

TEST(RecordedSelections, HaveTheColumnsThatAmpGave) {
  for (const char* release : {"2026-03", "2026-04"}) {
    const ReplayResult result = Replay(SelectionsOf(release), release);
    EXPECT_THAT(result.differences, testing::IsEmpty()) << release;
    EXPECT_EQ(result.exchanges_matched, 14) << release;
  }
}

class Selections : public SimFixture {
 protected:
  Selections() : SimFixture("2026-04") {}

  std::string SchemaError(const std::string& sql) {
    const Json body = {{"dependencies", {{"eth", "acme/eth@1.0.0"}}}, {"tables", {{"t", sql}}}};
    return ErrorOf(Send("POST", "/schema", body.dump()));
  }
};

TEST_F(Selections, WhatNoRecordingShowsIsUnsupported) {
  for (const char* columns :
       {"n + 1 AS m", "CAST(n AS INT)", "CAST(n AS DATE) AS m", "abs(missing) AS m", "1 AS m",
        "n['a'] AS m", "left(n, 2) AS m", "arrow_cast(n, 'Date32') AS m", "CAST(* AS INT) AS m",
        "CASE WHEN n > 1 THEN n END AS m", "named_struct('a', n)['b'] AS m",
        "evm_decode_log(n, n, n, n, 'A(bool b)') AS m"}) {
    EXPECT_EQ(SchemaError(absl::StrCat("SELECT ", columns, " FROM eth.logs")),
              "501 SIM_UNSUPPORTED_SQL")
        << columns;
  }
  EXPECT_EQ(SchemaError("SELECT s.a FROM (SELECT named_struct('a', n) AS s FROM eth.logs)"),
            "501 SIM_UNSUPPORTED_SQL");
}

TEST_F(Selections, WhatIsTooDeepOrTooLargeIsUnsupported) {
  std::string deep = "SELECT ";
  for (int level = 0; level < 10'000; ++level) deep += "f(";
  EXPECT_EQ(SchemaError(deep + "n, n FROM eth.logs"), "501 SIM_UNSUPPORTED_SQL");

  std::string doubling = "SELECT n FROM eth.logs";
  for (int level = 0; level < 30; ++level) {
    doubling = absl::StrCat("SELECT named_struct('a', n, 'b', n) AS n FROM (", doubling, ")");
  }
  EXPECT_EQ(SchemaError(doubling), "501 SIM_UNSUPPORTED_SQL");
}

}  // namespace
}  // namespace ampsim
