// CompileProject, and `strict`.
#include "server/project/typed_conditions.h"
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

TEST(Conditions, AreSelectedWhereTheirColumnsAreKnown) {
  const std::pair<const char*, const char*> cases[] = {
      {"SELECT a FROM e.t", ""},
      {"SELECT a FROM e.t WHERE b<=1.5 -- end\n AND left(c, 1) NOT IN ('x', 'y') LIMIT 1;",
       "SELECT a , ( b<=1.5 -- end\n AND left(c, 1) = 'x') AS condition_1 FROM e.t WHERE b<=1.5 -- "
       "end\n"
       " AND left(c, 1) NOT IN ('x', 'y') LIMIT 1;"},
      {"SELECT * FROM (SELECT a FROM e.t WHERE b) s LEFT JOIN e.u ON s.on = c WHERE d IN (1, 2)",
       "SELECT * , ( s.on = c) AS condition_2 , ( d IN (1, 2)) AS condition_3 FROM (SELECT a , ( "
       "b) AS "
       "condition_1 FROM e.t WHERE b) s LEFT JOIN e.u ON s.on = c WHERE d IN (1, 2)"}};
  for (const auto& [sql, selected] : cases)
    EXPECT_EQ(project::WithConditionsSelected(sql), selected);
}

class Compiling : public ProjectFixture {
 protected:
  static constexpr char kScratch[] = "acme/_ampgw_scratch";

  Pending<v1::CompileProjectResponse> StartCompile(const CallOptions& call = {}) {
    v1::CompileProjectRequest request;
    *request.mutable_project() = project;
    return gateway().Start<v1::CompileProjectResponse>(request, call);
  }
  absl::StatusOr<v1::ProjectPlan> Compile(const CallOptions& call = {}) {
    const auto compile = StartCompile(call);
    gateway().Finish(*compile.operator->());
    if (!compile->status().ok()) return compile->status();
    return compile.responses().front().plan();
  }
  std::string ScratchDev() { return HashOf(StrCat(kScratch, "@dev")); }
};
INSTANTIATE_TEST_SUITE_P(Amp, Compiling, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(Compiling, FindsBadSqlBelowANewDatasetAndLeavesNothing) {
  Spec("fees").mutable_tables(0)->set_sql("SELEKT nonsense");
  AddDerived("below", "fees");
  EXPECT_THAT(ErrorsIn(Plan()), IsEmpty());
  EXPECT_THAT(ErrorsIn(*Compile()), ElementsAre("INVALID_SQL acme/fees"));
  EXPECT_THAT(State(), IsEmpty());
  EXPECT_EQ(HashOf("acme/eth@dev"), "");
  EXPECT_EQ(ScratchDev(), "");
}

TEST_P(Compiling, ClassifiesEveryChangeUnderThePlansFingerprint) {
  MustApply();
  ChangeUpstream("1.1.0");
  Spec("fees").mutable_tables(0)->set_sql("SELECT block_num AS renamed FROM src.t");
  const std::vector<std::string> before = State();
  const v1::ProjectPlan plan = *Compile(CallerWith(call::Role::kOperator));
  EXPECT_EQ(plan.datasets(1).compatibility(), v1::COMPATIBILITY_SAME_SCHEMA);
  EXPECT_EQ(plan.datasets(2).compatibility(), v1::COMPATIBILITY_BREAKING);
  EXPECT_FALSE(plan.datasets(2).known_at_apply());
  EXPECT_THAT(ErrorsIn(plan), ElementsAre("BREAKING_CHANGE acme/fees"));
  EXPECT_EQ(plan.fingerprint(), Plan().fingerprint());
  EXPECT_EQ(State(), before);
  EXPECT_EQ(HashOf("acme/gas@dev"), HashOf("acme/gas@1.0.0"));
  EXPECT_EQ(ScratchDev(), "");
}

TEST_P(Compiling, NeedsAnOperator) {
  EXPECT_THAT(Compile(CallerWith(call::Role::kReader)), Fails(kPermissionDenied, "ROLE_REQUIRED"));
  EXPECT_THAT(writes, IsEmpty());
}

TEST_P(Compiling, RemovesTheNameThatAnInterruptedRunLeft) {
  MustApply();
  eu.Register(kScratch, RawManifest(3));
  ASSERT_NE(ScratchDev(), "");
  EXPECT_FALSE(Compile()->has_changes());
  EXPECT_EQ(ScratchDev(), "");
}

TEST_P(Compiling, RemovesTheNameWhenItsCallerLeaves) {
  const auto compile = StartCompile();
  on_write = [&](const ampsim::Request&, ampsim::Reply&) {
    if (writes.size() == 2) compile->Cancel();
  };
  clock.Advance(absl::Seconds(5));
  ASSERT_GE(writes.size(), 2);
  EXPECT_FALSE(compile->status().ok());
  EXPECT_EQ(ScratchDev(), "");
}

TEST_P(Compiling, NeverDeletesADatasetThatHasTheName) {
  const std::string hash = eu.Register(StrCat(kScratch, "@1.0.0"), RawManifest(3));
  EXPECT_THAT(Compile(), Fails(kFailedPrecondition, "SCRATCH_IN_USE"));
  EXPECT_EQ(ScratchDev(), hash);
  AddRaw("_ampgw_scratch");
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("INVALID_NAME"));
}

TEST_P(Compiling, StartsOverIfAnotherReplicaDeletesTheName) {
  Edit("fees", "checks { name: 'c' sql: 'SELECT block_num FROM self.t' }");
  for (size_t nth = 1; nth <= 3; ++nth) {
    writes.clear();
    on_write = [&](const ampsim::Request&, ampsim::Reply&) {
      if (writes.size() == nth) eu.Do("DELETE", Path(kScratch));
    };
    const absl::StatusOr<v1::ProjectPlan> plan = Compile();
    ASSERT_THAT(plan, IsOk()) << nth;
    EXPECT_THAT(ErrorsIn(*plan), IsEmpty()) << nth;
    EXPECT_EQ(ScratchDev(), "");
  }
}

TEST_P(Compiling, FindsWhatACheckNamesInVain) {
  Edit("fees", "checks { name: 'c' sql: 'SELECT nope FROM self.t' }");
  EXPECT_THAT(ErrorsIn(*Compile()), ElementsAre("INVALID_SQL acme/fees"));
  Spec("fees").mutable_checks(0)->set_sql(R"(SELECT block_num FROM "other/eth".blocks)");
  EXPECT_THAT(Compile()->findings(0).message(), HasSubstr("there is no other/eth@latest"));
  eu.Register("other/eth@1.0.0", RawManifest(3));
  EXPECT_THAT(ErrorsIn(*Compile()), IsEmpty());
}

TEST_P(Compiling, FindsATableOptionThatAmpWouldDrop) {
  Spec("fees").mutable_tables(0)->set_options_json(R"({"bloom_filter_columns": ["block_num"]})");
  if (GetParam() != "2026-11") {
    EXPECT_THAT(ErrorsIn(*Compile()), ElementsAre("UNSUPPORTED_FEATURE acme/fees"));
    return;
  }
  EXPECT_THAT(ErrorsIn(*Compile()), IsEmpty());
  MustApply();
  EXPECT_THAT(eu.Do("GET", Path("acme/fees@1.0.0") + "/manifest"),
              HasSubstr("bloom_filter_columns"));
  EXPECT_FALSE(Plan().has_changes());
  Spec("fees").mutable_tables(0)->clear_options_json();
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("VERSION_EXISTS acme/fees"));
}

TEST_P(Compiling, StrictRefusesWarningsButNotThoseThatWereAskedFor) {
  EXPECT_THAT(WarningsIn(Plan("strict: true", CallerWith(call::Role::kReader))),
              ElementsAre("ROLE_REQUIRED"));
  Spec("eth").set_version("1.0.0-rc.1");
  EXPECT_THAT(ErrorsIn(Plan("strict: true")), ElementsAre("PRERELEASE_LATEST acme/eth"));
  EXPECT_THAT(Apply("strict: true"), Fails(kFailedPrecondition, "PROJECT_INVALID"));
  EXPECT_FALSE(Plan("strict: true allow: 'PRERELEASE_LATEST'").has_errors());
  SetVersions("1.0.0");
  MustApply("strict: true");
  Spec("fees").mutable_tables(0)->set_sql("SELECT block_num AS renamed FROM src.t");
  EXPECT_FALSE(Plan("strict: true replace: true").has_errors());
  Spec("fees").set_version("1.0.1");
  EXPECT_FALSE(Plan("strict: true allow: 'BREAKING_CHANGE'").has_errors());
}

}  // namespace
}  // namespace ampgw::test
