// Checks: their SQL, and that nothing is published past them.
#include "server/project/definition/checks.h"
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

TEST(CheckSql, NamesDatasetsOnlyWhereTheyStandForOne) {
  const std::pair<const char*, const char*> cases[] = {
      {"SELECT * FROM self.t", R"(SELECT * FROM "S".t)"},
      {R"(select 1 from "eth" . "logs";  -- end)", R"(select 1 from "E" . "logs")"},
      {"SELECT eth.a, eth.f(1) FROM eth.logs eth, self.t WHERE x IN (eth.a, eth.b)",
       R"(SELECT eth.a, "E".f(1) FROM "E".logs eth, "S".t WHERE x IN (eth.a, eth.b))"},
      {"SELECT 'FROM self.t' /* FROM self.t */ FROM (self.a JOIN eth.b ON f(1, eth.c)), self.d",
       R"(SELECT 'FROM self.t' /* FROM self.t */ FROM ("S".a JOIN "E".b ON f(1, eth.c)), "S".d)"},
      {"SELECT extract(day FROM eth.at) FROM (SELECT a, eth.b FROM self.order eth), self.t "
       "WHERE a IS DISTINCT FROM eth.b ORDER BY a, eth.b",
       R"(SELECT extract(day FROM eth.at) FROM (SELECT a, eth.b FROM "S".order eth), "S".t )"
       "WHERE a IS DISTINCT FROM eth.b ORDER BY a, eth.b"}};
  for (const auto& [sql, named] : cases) {
    EXPECT_EQ(project::WithNames(sql, {{"self", "S"}, {"eth", "E"}}), named);
  }
}

class Checks : public ProjectFixture {
 protected:
  Checks() { Edit("gas", "checks { name: 'low' sql: 'SELECT * FROM self.t, src.blocks' }"); }

  static std::vector<v1::DatasetChecks> ChecksIn(const Applying& apply) {
    std::vector<v1::DatasetChecks> all;
    for (const v1::ApplyProjectResponse& response : apply.responses())
      all.insert(all.end(), response.checks().begin(), response.checks().end());
    return all;
  }
  // The fields that go on from `apply`, with the checks of `failing` as failed.
  static std::string Results(const Applying& apply, const std::string& failing = "") {
    std::string fields = "runs_checks: true" + After({apply});
    for (const v1::DatasetChecks& one : ChecksIn(apply)) {
      absl::StrAppend(&fields, one.dataset() == failing ? " failed" : " passed", "_checks: '",
                      one.id(), "'");
    }
    return fields;
  }
  Applying UntilChecks(const std::string& fields = "") {
    Applying apply = StartApply(gateway(), "runs_checks: true " + fields);
    EXPECT_THAT(Finish(apply), IsOk());
    return apply;
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, Checks, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(Checks, RefuseAnApplyThatWouldNotRunThem) {
  EXPECT_THAT(Plan().datasets(1).checks(), ElementsAre("low"));
  EXPECT_THAT(Apply(), Fails(kFailedPrecondition, "CHECKS_NOT_RUN"));
  EXPECT_THAT(Apply("passed_checks: 'low'"), Fails(kFailedPrecondition, "CHECKS_NOT_RUN"));
  EXPECT_THAT(Apply("skip_checks: 'fees.low'"), Fails(kInvalidArgument, "INVALID_REQUEST"));
  EXPECT_THAT(writes, IsEmpty());

  const Applying staged = StartApply(gateway(), "no_publish: true");
  EXPECT_THAT(Finish(staged), IsOk());
  EXPECT_THAT(Apply(After({staged})), Fails(kFailedPrecondition, "CHECKS_NOT_RUN"));
  EXPECT_EQ(HashOf("acme/eth@1.0.0"), "");
  EXPECT_THAT(Apply("skip_checks: 'gas.low'"), IsOk());
  EXPECT_NE(HashOf("acme/gas@1.0.0"), "");
  // Nothing is left to publish.
  EXPECT_THAT(Apply(), IsOk());
}

TEST_P(Checks, HoldTheGroupUntilAllHavePassed) {
  const Applying first = UntilChecks();
  EXPECT_EQ(HashOf("acme/eth@1.0.0"), "");
  const std::vector<v1::DatasetChecks> checks = ChecksIn(first);
  ASSERT_EQ(checks.size(), 3);
  const std::string gas = StrCat("\"acme/gas@", HashOf("acme/gas@dev"), "\"");
  ASSERT_EQ(checks[1].queries_size(), 2);
  EXPECT_EQ(checks[1].queries(0).sql(), StrCat("SELECT * FROM ", gas, ".\"t\" LIMIT 1"));
  EXPECT_TRUE(checks[1].queries(0).only_reads());
  EXPECT_EQ(checks[1].queries(1).sql(),
            StrCat("SELECT * FROM ", gas, ".t, \"acme/eth@", HashOf("acme/eth@dev"), "\".blocks"));

  EXPECT_EQ(ChecksIn(UntilChecks(StrCat("passed_checks: '", checks[1].id(), "'"))).size(), 2);
  EXPECT_THAT(Apply(Results(first, "acme/fees")), Fails(kFailedPrecondition, "CHECK_FAILED"));
  EXPECT_EQ(HashOf("acme/eth@1.0.0"), "");
  EXPECT_THAT(Apply(Results(first)), IsOk());
  EXPECT_FALSE(Plan().has_changes());
}

TEST_P(Checks, ThatPassedDoNotCoverOtherSqlOrOtherContent) {
  const std::string passed = StrCat("passed_checks: '", ChecksIn(UntilChecks())[1].id(), "'");
  const v1::Project checked = project;
  const std::string fingerprint = Plan().fingerprint();
  Spec("gas").mutable_checks(0)->set_sql("SELECT * FROM self.t");
  EXPECT_NE(Plan().fingerprint(), fingerprint);
  EXPECT_THAT(Apply(passed), Fails(kFailedPrecondition, "CHECKS_NOT_RUN"));
  project = checked;
  ChangeUpstream();
  EXPECT_THAT(Apply(passed), Fails(kFailedPrecondition, "CHECKS_NOT_RUN"));
  project = checked;
  EXPECT_THAT(Apply(passed), IsOk());
}

TEST_P(Checks, DoNotWaitForAnotherGroupsBackfill) {
  MergeText("ready { block: 9000000 }", AddRaw("slow", 7));
  const absl::Time start = clock.Now();
  const Applying first = UntilChecks();
  EXPECT_LT(clock.Now() - start, absl::Minutes(1));
  EXPECT_EQ(ChecksIn(first).size(), 3);
  const Applying second = StartApply(gateway(), Results(first));
  clock.Advance(absl::Minutes(1));
  EXPECT_NE(HashOf("acme/fees@1.0.0"), "");
  EXPECT_FALSE(second->done());
  second->Cancel();
  Finish(second).IgnoreError();
}

TEST_P(Checks, OfWhatIsPublishedReadWhatThatReads) {
  MustApply("skip_checks: 'low'");
  ChangeUpstream();
  AddDerived("later", "fees");
  MustApply("no_publish: true");
  v1::GetProjectChecksRequest request;
  *request.mutable_project() = project;
  const auto published = gateway().Run<v1::GetProjectChecksResponse>(request).value();
  EXPECT_THAT(published.unpublished(), ElementsAre("acme/later"));
  EXPECT_EQ(published.datasets(1).queries(1).sql(),
            StrCat("SELECT * FROM \"acme/gas@", HashOf("acme/gas@1.0.0"), "\".t, \"acme/eth@",
                   HashOf("acme/eth@1.0.0"), "\".blocks"));
}

TEST_P(Checks, ThatCouldNeverRunOrWouldMisleadAreErrors) {
  for (const char* sql : {"SELECT * FROM eth.blocks", R"(SELECT * FROM "acme/gas".t)",
                          "SELECT 1; SELECT 2", "SELECT 'a", "-- no"}) {
    Spec("gas").mutable_checks(0)->set_sql(sql);
    EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("INVALID_SQL acme/gas")) << sql;
  }
}

TEST_P(Checks, SurviveAnOverrideOfTheirTablesSql) {
  MergeText("not_null: 'block_num' unique { columns: ['a', 'b'] }",
            *Spec("fees").mutable_tables(0));
  MergeText(
      "controller: 'eu' dataset { name: 'fees' tables { name: 't' sql: 'SELECT * FROM src.t' } }",
      *project.add_overrides());
  EXPECT_THAT(Plan().datasets(2).checks(), ElementsAre("unique_t_a_b", "not_null_t_block_num"));
}

}  // namespace
}  // namespace ampgw::test
