// `latest` never falls to a lower block, and a derived dataset is not published behind its sources.
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

class PublishTest : public ProjectFixture {
 protected:
  // Publishes the project with every table at block 1000, and makes later backfills take 20 s.
  void PublishAndSlowDown() {
    MustApply();
    clock.Advance(absl::Seconds(3));
    eu.Set(R"({"blocks_per_second": 50})");
    RecordHeights();
  }
  void ChangeFees(const std::string& version = "1.0.1") {
    Spec("fees").set_version(version);
    Spec("fees").mutable_tables(0)->set_sql(
        StrCat("SELECT block_num FROM src.t WHERE '", version, "' > ''"));
  }
  void DeleteJobOf(const std::string& revision) {
    const int64_t job = JobOf(revision);
    eu.End(job, "STOPPED");
    eu.Do("DELETE", StrCat("/jobs/", job));
  }
  void KeepOnlyEth() { project.mutable_datasets()->DeleteSubrange(1, 2); }
};
INSTANTIATE_TEST_SUITE_P(Amp, PublishTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(PublishTest, ADerivedVersionWhoseOldJobIsGoneWaitsForItsSources) {
  PublishAndSlowDown();
  DeleteJobOf("acme/fees@1.0.0");
  ChangeFees();
  MustApply();
  EXPECT_EQ(heights["acme/fees@1.0.1"], 1000);
}

TEST_P(PublishTest, AnotherSourceSaysNothingOfWhatItServed) {
  PublishAndSlowDown();
  DeleteJobOf("acme/gas@1.0.0");
  DeleteJobOf("acme/fees@1.0.0");
  Spec("eth").set_name("chain");
  Spec("chain").set_manifest_json(RawManifest(1));
  Spec("gas").mutable_dependencies(0)->set_dataset("chain");
  SetVersions("1.0.1");
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("HEIGHT_UNKNOWN acme/gas"));
  Edit("gas", "ready { block: 1000 }");
  MustApply();
  EXPECT_EQ(heights["acme/gas@1.0.1"], 1000);
  EXPECT_EQ(heights["acme/fees@1.0.1"], 1000);
}

TEST_P(PublishTest, ANewVersionOfItsSourceDoesVouchForIt) {
  PublishAndSlowDown();
  DeleteJobOf("acme/gas@1.0.0");
  ChangeUpstream();
  MustApply();
  EXPECT_EQ(heights[StrCat("acme/gas@", Spec("gas").version())], 1000);
}

TEST_P(PublishTest, ARawVersionWhoseOldJobIsGoneNeedsReady) {
  KeepOnlyEth();
  PublishAndSlowDown();
  DeleteJobOf("acme/eth@1.0.0");
  ChangeUpstream();
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("HEIGHT_UNKNOWN acme/eth"));
  EXPECT_THAT(WarningsIn(Plan("allow: 'HEIGHT_UNKNOWN'")), Contains("HEIGHT_UNKNOWN acme/eth"));
  Edit("eth", "ready { block: 900 }");
  MustApply();
  EXPECT_GE(heights["acme/eth@2.0.0"], 900);
}

TEST_P(PublishTest, AnOldJobThatIsDeletedDuringTheWaitEndsIt) {
  KeepOnlyEth();
  PublishAndSlowDown();
  ChangeUpstream();
  const Applying apply = StartApply(gateway());
  clock.Advance(absl::Seconds(3));
  DeleteJobOf("acme/eth@1.0.0");
  EXPECT_THAT(Finish(apply), Fails(kFailedPrecondition, "HEIGHT_UNKNOWN"));
  EXPECT_THAT(heights, IsEmpty());
}

TEST_P(PublishTest, ASourceWithNoJobNeedsReady) {
  PublishAndSlowDown();
  DeleteJobOf("acme/fees@1.0.0");
  project.clear_datasets();
  AddDerived("report", "acme/fees@1.0.0");
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("HEIGHT_UNKNOWN acme/report"));
  Edit("report", "ready { block: 1000 }");
  MustApply();
  EXPECT_EQ(heights["acme/report@1.0.0"], 1000);
}

TEST_P(PublishTest, SoItDoesForAVersionBelowLatest) {
  PublishAndSlowDown();
  project.clear_datasets();
  AddDerived("report", "acme/fees@1.0.0").set_version("2.0.0");
  MustApply();
  DeleteJobOf("acme/fees@1.0.0");
  Spec("report").set_version("1.0.0");
  Spec("report").mutable_tables(0)->set_sql("SELECT block_num FROM src.t WHERE true");
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("HEIGHT_UNKNOWN acme/report"));
}

TEST_P(PublishTest, ReadyOnlyAddsAndAnEmptyOldTableLowersNothing) {
  KeepOnlyEth();
  PublishAndSlowDown();
  const int64_t old = JobOf("acme/eth@1.0.0");
  eu.End(old, "STOPPED");
  eu.Do("PUT", StrCat("/_sim/jobs/", old, "/tables/logs"), R"({"ranges": []})");
  ChangeUpstream();
  Edit("eth", "ready { block: 230 }");
  const v1::ProjectPlan plan = Plan();
  EXPECT_THAT(WarningsIn(plan), ElementsAre("LATER_START acme/eth"));
  EXPECT_THAT(plan.findings(0).message(), HasSubstr("blocks 0 to 4"));
  const Applying apply = StartApply(gateway());
  ASSERT_THAT(Finish(apply), IsOk());
  EXPECT_EQ(heights["acme/eth@2.0.0"], 1000);
  EXPECT_THAT(ResultsOf(apply, "acme/eth"), ElementsAre("caught up with 1.0.0 at block 1000"));
}

TEST_P(PublishTest, ANewDerivedDatasetWaitsForItsSources) {
  PublishAndSlowDown();
  AddDerived("report", "fees");
  AddDerived("top", "report");
  const Applying apply = StartApply(gateway());
  ASSERT_THAT(Finish(apply), IsOk());
  EXPECT_EQ(heights["acme/report@1.0.0"], 1000);
  EXPECT_EQ(heights["acme/top@1.0.0"], 1000);
  // Not the height of an unfinished source, against which it would seem nearly done.
  for (const v1::ApplyProjectResponse& response : apply.responses()) {
    for (const v1::ProjectProgress& one : response.progress()) EXPECT_EQ(one.target_block(), 1000);
  }
}

TEST_P(PublishTest, ARelativeEndIsDeployedOnlyOnceTheChainHasCaughtUp) {
  eu.Set(R"({"blocks_per_second": 20})");
  Edit("gas", "deploy { latest: true }");
  RecordHeights();
  MustApply("no_wait: true");
  EXPECT_THAT(SyncJobs(), testing::SizeIs(1));
  MustApply();
  EXPECT_EQ(heights["acme/gas@1.0.0"], 1000);
  EXPECT_EQ(heights["acme/fees@1.0.0"], 1000);
  EXPECT_THAT(SyncJobs(), Contains("gas COMPLETED"));
}

TEST_P(PublishTest, ANewRawDatasetIsPublishedAtItsFirstDataAndSaysSo) {
  KeepOnlyEth();
  eu.Set(R"({"blocks_per_second": 20})");
  const Applying apply = StartApply(gateway());
  ASSERT_THAT(Finish(apply), IsOk());
  EXPECT_THAT(ResultsOf(apply, "acme/eth"),
              ElementsAre(AllOf(
                  HasSubstr("has data up to block"),
                  HasSubstr(GetParam() == "2026-03" ? "does not say" : "s behind the chain"))));
  int reports = 0;
  for (const v1::ApplyProjectResponse& response : apply.responses()) {
    for (const v1::ProjectProgress& one : response.progress()) {
      ++reports;
      EXPECT_FALSE(one.has_target_block() || one.progress().has_fraction());
    }
  }
  EXPECT_GT(reports, 0);
}

TEST_P(PublishTest, AnEndBelowTheServedHeightIsAnErrorUnlessAllowed) {
  PublishAndSlowDown();
  ChangeFees();
  Edit("fees", "deploy { end_block: 300 }");
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("WOULD_GO_BACK acme/fees"));
  EXPECT_THAT(Apply("allow: 'NOT_DEPLOYED'"), Fails(kFailedPrecondition, "PROJECT_INVALID"));
  EXPECT_THAT(Apply("allow: 'INVALID_SQL'"), Fails(kInvalidArgument, "INVALID_REQUEST"));
  MustApply("allow: 'WOULD_GO_BACK'");
  EXPECT_EQ(heights["acme/fees@1.0.1"], 300);
}

TEST_P(PublishTest, AnEndThatTheOldVersionPassesMeanwhileIsNotPublished) {
  PublishAndSlowDown();
  ChangeFees();
  Edit("fees", "deploy { end_block: 1010 }");
  eu.Set(R"({"head_blocks_per_second": 2})");
  EXPECT_THAT(Apply(), Fails(kFailedPrecondition, "WOULD_GO_BACK"));
  EXPECT_THAT(heights, IsEmpty());
}

TEST_P(PublishTest, OnAGrowingChainTheNewVersionIsNeverTheLowerOne) {
  PublishAndSlowDown();
  eu.Set(R"({"head_blocks_per_second": 3})");
  int checked = 0;
  on_write = [&](const ampsim::Request& write, ampsim::Reply&) {
    const std::string tag = TaggedBy(write);
    if (tag.empty()) return;
    ++checked;
    EXPECT_GE(HeightOf(tag), HeightOf(absl::StrReplaceAll(tag, {{"2.0.0", "1.0.0"}})));
  };
  ChangeUpstream();
  MustApply();
  EXPECT_EQ(checked, 3);
}

TEST_P(PublishTest, ABreakThatShowsOnlyOnceRegisteredStartsNoJob) {
  const std::string column = R"({"name":"block_num","type":"UInt64","nullable":false})";
  Spec("eth").set_manifest_json(absl::StrReplaceAll(
      RawManifest(),
      {{column, column + R"(,{"name":"gas_used","type":"UInt64","nullable":false})"}}));
  Spec("gas").mutable_tables(0)->set_sql("SELECT block_num, gas_used FROM src.blocks");
  Spec("fees").mutable_tables(0)->set_sql("SELECT * FROM src.t");
  MustApply();
  Spec("gas").mutable_tables(0)->set_sql("SELECT block_num FROM src.blocks");
  Spec("gas").set_version("2.0.0");
  Spec("fees").set_version("1.1.0");
  EXPECT_FALSE(Plan().has_errors());
  EXPECT_THAT(Apply(), AllOf(Fails(kFailedPrecondition, "BREAKING_CHANGE"), Says("acme/fees"),
                             Says("2.0.0")));
  EXPECT_THAT(SyncJobs(), testing::SizeIs(3));
  MustApply("allow: 'BREAKING_CHANGE'");
  EXPECT_NE(HashOf("acme/fees@1.1.0"), "");
}

TEST_P(PublishTest, APrereleaseIsJudgedAgainstTheLastRelease) {
  MustApply();
  ChangeFees("2.0.0-rc.1");
  EXPECT_THAT(WarningsIn(Plan()), ElementsAre("PRERELEASE_LATEST acme/fees"));
  MustApply();
  Spec("fees").mutable_tables(0)->set_name("renamed");
  EXPECT_EQ(Plan().datasets(2).suggested_version(), "2.0.0-rc.2");
  for (const char* version : {"2.0.0-rc.2", "2.0.0"}) {
    Spec("fees").set_version(version);
    EXPECT_THAT(ErrorsIn(Plan()), IsEmpty());
  }

  Edit("gas", "version: '1.1.0-rc.1' tables { name: 'u' sql: 'SELECT block_num FROM src.logs' }");
  MustApply();
  Spec("fees").set_version("3.0.0");
  Spec("gas").set_version("1.1.0-rc.2");
  Spec("gas").mutable_tables()->RemoveLast();
  EXPECT_THAT(ErrorsIn(Plan()), IsEmpty());
  Spec("gas").mutable_tables(0)->set_name("renamed");
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("BREAKING_CHANGE acme/gas"));
}

TEST_P(PublishTest, OfTwoContentsForOneNewVersionNeverBothSucceed) {
  const std::unique_ptr<CoreGateway> other = NewReplica();
  for (int delay = 0; delay < 24; ++delay) {
    SCOPED_TRACE(delay);
    const bool one_replica = delay % 2 == 0;
    const auto request = [delay](uint64_t start_block) {
      v1::RegisterDatasetRequest one;
      one.set_dataset(StrCat("acme/race@1.0.", delay));
      one.set_manifest_json(RawManifest(start_block));
      return one;
    };
    const auto first = gateway().Start<v1::RegisterDatasetResponse>(request(1));
    clock.Advance(absl::Microseconds(300 * delay));
    const auto second =
        (one_replica ? gateway() : *other).Start<v1::RegisterDatasetResponse>(request(2));
    clock.Advance(absl::Seconds(1));
    EXPECT_THAT(second->status(), Fails(kFailedPrecondition, "VERSION_EXISTS"));
    if (one_replica)
      EXPECT_EQ(HashOf(request(1).dataset()), first.result().value().dataset().manifest_hash());
  }
}

TEST_P(PublishTest, OfTwoAppliesOfOneNewVersionOneFails) {
  MustApply();
  ChangeFees();
  const Applying first = StartApply(gateway());
  Spec("fees").mutable_tables(0)->set_sql("SELECT block_num FROM src.t WHERE true");
  const Applying second = StartApply(gateway());
  EXPECT_NE(Finish(first).ok(), Finish(second).ok());
  EXPECT_EQ(std::count_if(writes.begin(), writes.end(),
                          [](const auto& one) { return TaggedBy(one) == "acme/fees@1.0.1"; }),
            1);
}

TEST_P(PublishTest, ARestartOrADrainUnderTheWaitDoesNotFailIt) {
  PublishAndSlowDown();
  ChangeFees();
  eu.Do("POST", "/_sim/workers/worker-2/start");
  const Applying apply = StartApply(gateway());
  clock.Advance(absl::Seconds(2));
  const int64_t job = JobOf("acme/fees@dev");
  eu.End(job, "STOPPED");
  clock.Advance(absl::Seconds(5));
  Must<v1::RestartJobResponse>(StrCat("job { id: ", job, " }"));
  Must<v1::DrainWorkerResponse>("node_id: 'worker-1'");
  EXPECT_THAT(Finish(apply), IsOk());

  ChangeFees("1.0.2");
  const Applying stopped = StartApply(gateway());
  clock.Advance(absl::Seconds(2));
  eu.End(JobOf("acme/fees@dev"), "STOPPED");
  EXPECT_THAT(Finish(stopped),
              AllOf(Fails(kFailedPrecondition, "ROLLOUT_FAILED"), Says("STOPPED")));
}

TEST_P(PublishTest, NewOptionsLeaveTheJobRunningBehindALaggingReplica) {
  MustApply();
  Edit("eth", "deploy { concurrency: 2 }");
  const Applying apply = StartApply(gateway());
  for (int round = 0; round < 60 && !apply->done(); ++round) {
    eu.Do("POST", "/_sim/freeze");
    clock.Advance(absl::Seconds(2));
    eu.Do("POST", "/_sim/unfreeze");
  }
  EXPECT_THAT(apply->status(), IsOk());
  EXPECT_THAT(SyncJobs(), Contains("eth RUNNING"));
  EXPECT_FALSE(Plan().has_changes());
}

TEST_P(PublishTest, JobsAreMovedOffADeadWorker) {
  MustApply();
  eu.Do("POST", "/_sim/workers/worker-1/kill");
  eu.Do("POST", "/_sim/workers/worker-2/start");
  EXPECT_FALSE(Plan().has_changes());
  Edit("eth", "deploy { worker_id: 'worker-2' }");
  MustApply();
  clock.Advance(absl::Minutes(1));
  EXPECT_THAT(ActionsIn(Plan()), ElementsAre("gas: restart wait", "fees: restart wait"));
  MustApply();
  EXPECT_FALSE(Plan().has_changes());
}

TEST_P(PublishTest, SlowReadingsTakeTurnsAndStillEndTheWait) {
  for (int index = 0; index < 17; ++index) {
    AddDerived(StrCat("d", index), "eth")
        .mutable_tables(0)
        ->set_sql(StrCat("SELECT block_num FROM src.blocks WHERE block_num > ", index));
  }
  MustApply();
  eu.Set(R"({"head_blocks_per_second": 1})");
  absl::Time busy_until;
  eu.tamper = [&](const ampsim::Request& request, ampsim::Reply& reply) {
    if (!absl::EndsWith(request.target, "/progress") && !absl::EndsWith(request.target, "/status"))
      return;
    if (reply.status != 200) return;
    EXPECT_GE(clock.Now(), busy_until);
    reply.delay = absl::Seconds(1);
    busy_until = clock.Now() + reply.delay;
  };
  ChangeUpstream();
  const Applying apply = StartApply(gateway());
  ASSERT_TRUE(clock.RunUntil([&] { return apply->done(); }, absl::Minutes(20)));
  EXPECT_THAT(apply->status(), IsOk());
}

}  // namespace
}  // namespace ampgw::test
