// Input that Amp accepts, and then treats otherwise than one would expect.
#include <random>

#include "server/amp/latest.h"
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

using absl::Seconds;

constexpr char kFunctions[] =
    R"({"twice":{"description":"Doubles","inputTypes":["Int32"],"outputType":"Int32",)"
    R"("source":{"source":"function twice(x){return 2*x}","filename":"t.js","language":"js"}}})";

class TrapTest : public ProjectFixture {
 protected:
  void KeepOnlyEth() { project.mutable_datasets()->DeleteSubrange(1, 2); }
  v1::DiagnoseSyncResponse Diagnose(const std::string& dataset) {
    return Must<v1::DiagnoseSyncResponse>("dataset: " + Literal(dataset));
  }
  absl::Status AwaitCompletion(const std::string& dataset) {
    return Run<v1::WaitSyncResponse>("until_completed: true dataset: " + Literal(dataset)).status();
  }
  void Deploy500Behind(const std::string& dataset = "acme/eth@1.0.0") {
    eu.Register("acme/eth@1.0.0", RawManifest());
    Must<v1::DeployDatasetResponse>("behind_head: 500 dataset: " + Literal(dataset));
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, TrapTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(TrapTest, ARawManifestNeedsTheTablesOfItsKindWhereAmpReadsThem) {
  KeepOnlyEth();
  const std::string manifest =
      StrCat(R"({"kind":"evm-rpc","network":"devnet","tables":{"blocks":)", kRawTable, "}}");
  Spec("eth").set_manifest_json(manifest);
  if (GetParam() == "2026-03") {
    EXPECT_THAT(Apply(), IsOk());
    return;
  }
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("WRONG_TABLES acme/eth"));
  EXPECT_THAT(Apply(), Says("lacks logs, transactions"));
  eu.Register("acme/eth@1.0.0", manifest);
  EXPECT_THAT(Run<v1::DeployDatasetResponse>("dataset: 'acme/eth@1.0.0'"),
              AllOf(Fails(kFailedPrecondition, "WRONG_TABLES"), Says("lacks logs, transactions")));
  EXPECT_THAT(writes, IsEmpty());

  Must<v1::DeployDatasetResponse>("dataset: 'acme/eth@1.0.0' force: true");
  clock.Advance(Seconds(2));
  EXPECT_EQ(Diagnose("acme/eth").verdict(), v1::SYNC_VERDICT_FAILED);
  EXPECT_THAT(Diagnose("acme/eth").advice(), HasSubstr("lacks logs, transactions"));

  Spec("eth").set_version("2.0.0");
  Spec("eth").set_manifest_json(absl::StrReplaceAll(
      RawManifest(), {{R"("logs":)", StrCat(R"("traces":)", kRawTable, R"(,"logs":)")}}));
  EXPECT_THAT(Apply(), Says("also has traces"));
}

TEST_P(TrapTest, AnEndBeforeTheChainBeganEndsTheApplyAndTheDiagnosis) {
  KeepOnlyEth();
  Edit("eth", "deploy { behind_head: 500 }");
  eu.Set(R"({"head": 300})");
  const absl::Time start = clock.Now();
  EXPECT_THAT(Apply(),
              AllOf(Fails(kFailedPrecondition, "ROLLOUT_FAILED"), Says("behind_head = 500")));
  EXPECT_LT(clock.Now() - start, Seconds(30));
  EXPECT_EQ(Diagnose("acme/eth@dev").verdict(), v1::SYNC_VERDICT_END_BEFORE_START);
  EXPECT_EQ(HashOf("acme/eth@latest"), "");
}

TEST_P(TrapTest, SuchAnEndIsNoticedOnAChainThatGrows) {
  eu.Set(R"({"head": 300, "head_blocks_per_second": 2})");
  Deploy500Behind();
  EXPECT_THAT(AwaitCompletion("acme/eth"), Fails(kFailedPrecondition, "END_BEFORE_START"));
  EXPECT_EQ(Diagnose("acme/eth").verdict(), v1::SYNC_VERDICT_END_BEFORE_START);
  if (GetParam() == "2026-03") return;
  // Past block 500, only the age of its blocks tells.
  eu.Set(R"({"head_blocks_per_second": 0.25})");
  clock.Advance(absl::Minutes(20));
  ASSERT_GT(HeightOf("acme/eth@1.0.0"), 500);
  EXPECT_THAT(AwaitCompletion("acme/eth"), Fails(kFailedPrecondition, "END_BEFORE_START"));
}

TEST_P(TrapTest, SuchAnEndIsNoticedOnADerivedJob) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  eu.Deploy("acme/eth@1.0.0", R"({"end_block": "300"})");
  eu.Register("acme/gas@1.0.0", DerivedManifest("acme/eth@1.0.0"));
  clock.Advance(Seconds(3));
  Deploy500Behind("acme/gas@1.0.0");
  EXPECT_THAT(AwaitCompletion("acme/gas"), Fails(kFailedPrecondition, "END_BEFORE_START"));
  EXPECT_THAT(Diagnose("acme/gas").advice(), HasSubstr("at block 300 and its sources at 300"));
}

TEST_P(TrapTest, ASlowBackfillBelowTheOffsetIsNoSuchEnd) {
  eu.Set(R"({"head": 900, "blocks_per_second": 1})");
  Deploy500Behind();
  const auto wait = Start<v1::WaitSyncResponse>("dataset: 'acme/eth' until_completed: true");
  clock.Advance(Seconds(200));
  EXPECT_EQ(Diagnose("acme/eth").verdict(), v1::SYNC_VERDICT_ADVANCING);
  EXPECT_THAT(Diagnose("acme/eth").advice(), HasSubstr("If there were fewer than behind_head"));
  gateway().Finish(*wait.operator->());
  EXPECT_THAT(wait->status(), IsOk());
}

TEST_P(TrapTest, NorIsOneThatShowsOnlyWhenAFileCloses) {
  eu.Set(R"({"head": 900, "blocks_per_second": 0})");
  Deploy500Behind();
  const auto wait = Start<v1::WaitSyncResponse>("dataset: 'acme/eth' until_completed: true");
  for (const int block : {99, 199, 299}) {
    clock.Advance(absl::Minutes(10));
    eu.Do("PUT", StrCat("/_sim/jobs/", JobOf("acme/eth@1.0.0"), "/tables/*"),
          StrCat(R"({"lag_seconds": 9000, "ranges": [[0, )", block, "]]}"));
    EXPECT_EQ(Diagnose("acme/eth").verdict(), v1::SYNC_VERDICT_UNKNOWN);
  }
  EXPECT_FALSE(wait->done());
}

TEST_P(TrapTest, NorAreTheBlocksOfAnEarlierRun) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  eu.Deploy("acme/eth@1.0.0", R"({"end_block": "100"})");
  clock.Advance(Seconds(2));
  eu.Set(R"({"blocks_per_second": 0})");
  Deploy500Behind();
  const auto wait = Start<v1::WaitSyncResponse>("dataset: 'acme/eth' until_completed: true");
  clock.Advance(absl::Minutes(1));
  EXPECT_FALSE(wait->done());
  EXPECT_EQ(Diagnose("acme/eth").verdict(), v1::SYNC_VERDICT_UNKNOWN);
}

TEST_P(TrapTest, ASecondSuchEndIsNoticedOnceAFileIsOverdue) {
  KeepOnlyEth();
  eu.Set(R"({"head": 300})");
  Edit("eth", "deploy { behind_head: 500 }");
  ASSERT_THAT(Apply(), Says("a behind_head below 300"));
  Edit("eth", "deploy { behind_head: 400 }");
  const Applying apply = StartApply(gateway());
  clock.Advance(absl::Minutes(12));
  ASSERT_TRUE(apply->done());
  EXPECT_THAT(apply->status(), Says("fewer than behind_head = 400"));
  EXPECT_THAT(Diagnose("acme/eth@dev").advice(), HasSubstr("fewer than behind_head = 400"));
  Edit("eth", "deploy { behind_head: 299 }");
  EXPECT_THAT(Apply(), IsOk());
}

TEST_P(TrapTest, ADatasetWithOnlyFunctionsIsPublished) {
  v1::ProjectDataset& plain = *project.add_datasets();
  MergeText("name: 'math' version: '1.0.0'", plain);
  plain.set_functions_json(kFunctions);
  v1::ProjectDataset& whole = *project.add_datasets();
  MergeText("name: 'more_math' version: '1.0.0'", whole);
  whole.set_manifest_json(StrCat(R"({"kind":"manifest","functions":)",
                                 absl::StrReplaceAll(kFunctions, {{"2*x", "x+x"}}), "}"));
  Edit("gas", "dependencies { alias: 'm' dataset: 'math' }");
  MustApply();
  EXPECT_NE(HashOf("acme/math@latest"), "");
  EXPECT_NE(HashOf("acme/more_math@latest"), "");
  EXPECT_FALSE(Plan().has_changes());

  EXPECT_THAT(Diagnose("acme/math").advice(), HasSubstr("needs no job"));
  EXPECT_THAT(AwaitCompletion("acme/math"), Says("needs no job"));
  Must<v1::DeployDatasetResponse>("dataset: 'acme/math@1.0.0'");
  EXPECT_THAT(AwaitCompletion("acme/math"), IsOk());
  project = Must<v1::ExportProjectResponse>("namespace: 'acme'").project();
  EXPECT_FALSE(Plan().has_changes());
}

TEST_P(TrapTest, AFunctionsKeyThatAmpDropsIsNoChange) {
  Spec("gas").set_functions_json(kFunctions);
  MustApply();
  EXPECT_FALSE(Plan().has_changes());
  EXPECT_THAT(WarningsIn(Plan()), ElementsAre("UNKNOWN_KEY acme/gas", "UNKNOWN_KEY acme/gas"));
  for (const auto& [from, to] :
       {std::pair("2*x", "3*x"), std::pair("t.js", "u.js"), std::pair(R"(["Int32"])", "[]"),
        std::pair(R"(:"Int32")", R"(:"Int64")")}) {
    Spec("gas").set_functions_json(absl::StrReplaceAll(kFunctions, {{from, to}}));
    EXPECT_THAT(ErrorsIn(Plan()), Contains("VERSION_EXISTS acme/gas")) << to;
  }
}

TEST_P(TrapTest, ThePlanSaysThatLatestMovesDownAndWaitsForThat) {
  KeepOnlyEth();
  for (const auto& [version, start] :
       {std::pair("1.0.0", 1), std::pair("2.0.0", 2), std::pair("1.5.0", 2)}) {
    Spec("eth").set_version(version);
    Spec("eth").set_manifest_json(RawManifest(start));
    MustApply();
    clock.Advance(Seconds(2));
  }
  Spec("eth").set_manifest_json(RawManifest(3));
  Spec("eth").set_version("1.4.0");
  EXPECT_THAT(WarningsIn(Plan()), ElementsAre("LATEST_STAYS acme/eth"));
  EXPECT_FALSE(Plan().datasets(0).moves_latest());

  Spec("eth").set_version("1.6.0");
  EXPECT_THAT(WarningsIn(Plan()),
              ElementsAre("LATER_START acme/eth", "LATEST_MOVES_DOWN acme/eth"));
  EXPECT_TRUE(Plan().datasets(0).moves_latest());
  eu.Set(R"({"blocks_per_second": 50})");
  MustApply("prune: true");
  EXPECT_EQ(HashOf("acme/eth@latest"), HashOf("acme/eth@1.6.0"));
  EXPECT_EQ(HeightOf("acme/eth@latest"), 1000);
  EXPECT_NE(HashOf("acme/eth@2.0.0"), "") << "a higher version is not superseded";
  EXPECT_FALSE(Plan("prune: true").has_changes());
}

TEST_P(TrapTest, APublishThatWouldNowTakeLatestIsRefused) {
  KeepOnlyEth();
  Spec("eth").set_version("2.0.0");
  MustApply();
  Spec("eth").set_manifest_json(RawManifest(3));
  Spec("eth").set_version("1.6.0");
  on_write = [this](const ampsim::Request& write, ampsim::Reply&) {
    if (IsDeploy(write)) eu.Register("acme/eth@1.5.0", RawManifest());
  };
  EXPECT_THAT(Apply(), Fails(kFailedPrecondition, "PLAN_CHANGED"));
  EXPECT_EQ(HashOf("acme/eth@latest"), HashOf("acme/eth@2.0.0"));
}

TEST_P(TrapTest, LatestIsPredictedForAnyOrderOfRegistrations) {
  std::mt19937 random(24);
  const std::vector<std::string> versions = {"1.0.0",      "1.5.0", "1.10.0",
                                             "2.0.0-rc.1", "2.0.0", "2.0.0+b"};
  std::vector<std::string> hashes;
  for (uint64_t start = 0; start < 3; ++start)
    hashes.push_back(eu.Register("acme/eth@1.0.0", RawManifest(start)));
  CallOptions fresh;
  fresh.no_cache = true;
  int moves = 0;
  for (int step = 0; step < 200; ++step) {
    const std::string& version = versions[random() % versions.size()];
    const uint64_t start = random() % hashes.size();
    const auto before = Must<v1::ListDatasetVersionsResponse>("dataset: 'acme/eth'", fresh);
    eu.Register("acme/eth@" + version, RawManifest(start));
    const bool moved = HashOf("acme/eth@latest") != before.latest_hash();
    ASSERT_EQ(amp::MovesLatest(before, version, hashes[start]), moved) << "step " << step;
    moves += moved;
  }
  EXPECT_GT(moves, 20);
}

}  // namespace
}  // namespace ampgw::test
