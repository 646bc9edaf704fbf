// Amp keys tables by manifest, so two names can share them, and either's job can hold them.
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

class SharedTablesTest : public StreamTest {
 protected:
  // Takes the tables, and completes them to block 99.
  int64_t CompleteUnderAnotherName() {
    const int64_t job = RunningJob("other/eth@1.0.0", R"({"end_block": "99"})");
    Fill(job, "[0, 99]");
    eu.Transition(job, "COMPLETED");
    Pass(1);
    return job;
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, SharedTablesTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(SharedTablesTest, AnotherNamesCompletionIsNotOurs) {
  CompleteUnderAnotherName();
  eu.Register("acme/eth@1.0.0", RawManifest());
  const int64_t job = eu.Deploy("acme/eth@1.0.0", R"({"end_block": "900"})");
  const auto wait = Start<v1::WaitSyncResponse>("dataset: 'acme/eth' until_completed: true");
  EXPECT_TRUE(StaysOpen(wait));
  eu.Transition(job, "RUNNING");
  Fill(job, "[0, 900]");
  eu.Transition(job, "COMPLETED");
  ASSERT_THAT(EndOf(wait, 5), IsOk());
  EXPECT_EQ(wait.last().job().id(), job);
}

TEST_P(SharedTablesTest, LimitsApplyWhileOurJobHasYetToTakeTheTables) {
  CompleteUnderAnotherName();
  eu.Register("acme/eth@1.0.0", RawManifest());
  const int64_t job = eu.Deploy("acme/eth@1.0.0", R"({"end_block": "900"})");
  for (const std::string until : {"until_completed: true", "until_block: 900"}) {
    const std::string request = "dataset: 'acme/eth' " + until;
    const auto stalls = Start<v1::WaitSyncResponse>(request + " stall_timeout { seconds: 5 }");
    const auto fails = Start<v1::WaitSyncResponse>(request + " max_failures: 1");
    EXPECT_TRUE(StaysOpen(stalls, 4.9));
    EXPECT_THAT(EndOf(stalls), Fails(kFailedPrecondition, "STALLED"));
    EXPECT_TRUE(StaysOpen(fails, 0));
    eu.Transition(job, "ERROR", R"("error": {"message": "no provider"})");
    EXPECT_THAT(EndOf(fails), Fails(kFailedPrecondition, "TOO_MANY_FAILURES"));
    EXPECT_THAT(EndOf(fails), Says("no provider"));
    eu.Transition(job, "SCHEDULED");
  }
}

TEST_P(SharedTablesTest, OurJobIsFollowedAlthoughItsIdWasAnothersBeforeARebuild) {
  const auto deploy = [this] {
    CompleteUnderAnotherName();
    eu.Register("acme/eth@1.0.0", RawManifest());
    return eu.Deploy("acme/eth@1.0.0", R"({"end_block": "900"})");
  };
  const int64_t job = deploy();
  const JobWatch before = Watch(job, "omit_progress: true");
  Pass(0.5);
  eu.Do("POST", "/_sim/reset", "{}");
  Fail(absl::StrCat("/jobs/", job));
  ASSERT_EQ(deploy(), job);
  const auto wait = Start<v1::WaitSyncResponse>("dataset: 'acme/eth' until_completed: true");
  Pass(1);
  eu.ClearFaults();
  Pass(3);
  eu.Transition(job, "FATAL");
  EXPECT_THAT(EndOf(wait, 5), Fails(kFailedPrecondition, "SETTLED_SHORT"));
}

TEST_P(SharedTablesTest, AWriterThatOneReplicaDoesNotKnowYetIsNotDeleted) {
  const int64_t job = CompleteUnderAnotherName();
  eu.Register("acme/eth@1.0.0", RawManifest());
  Fail(absl::StrCat("/jobs/", job), R"("count": 1, "status": 404,
       "body": {"error_code": "JOB_NOT_FOUND", "error_message": "not found"})");
  EXPECT_THAT(EndOf(Start<v1::WaitSyncResponse>("dataset: 'acme/eth' until_block: 99"), 3), IsOk());
}

TEST_P(SharedTablesTest, ADenialOfOurJobEndsTheWatch) {
  options.controllers[0].forward_token = true;
  CompleteUnderAnotherName();
  eu.Register("acme/eth@1.0.0", RawManifest());
  const int64_t job = eu.Deploy("acme/eth@1.0.0", R"({"end_block": "900"})");
  eu.Transition(job, "FATAL");
  Fail(absl::StrCat("/jobs/", job), R"("status": 403)");
  const auto wait = Start<v1::WaitSyncResponse>("dataset: 'acme/eth' until_completed: true",
                                                {.amp_tokens = {{"eu", "mine"}}});
  EXPECT_EQ(EndOf(wait, 4).code(), absl::StatusCode::kPermissionDenied);
}

TEST_P(SharedTablesTest, OurJobsFailureIsNotCoveredByAnotherNamesCompletion) {
  CompleteUnderAnotherName();
  eu.Register("acme/eth@1.0.0", RawManifest());
  const int64_t job = eu.Deploy("acme/eth@1.0.0", R"({"end_block": "900"})");
  const auto wait = Start<v1::WaitSyncResponse>("dataset: 'acme/eth' until_completed: true");
  Pass(1);
  eu.Transition(job, "FATAL", R"("error": {"message": "no provider"})");
  EXPECT_THAT(EndOf(wait, 4), Fails(kFailedPrecondition, "SETTLED_SHORT"));
  EXPECT_THAT(EndOf(wait), Says("no provider"));
}

TEST_P(SharedTablesTest, ARunningJobCannotTakeItsTablesBack) {
  RunningJob();
  const std::string deploy = "dataset: 'acme/eth@1.0.0' take_over: true";
  EXPECT_EQ(Must<v1::DeployDatasetResponse>(deploy).outcome(), v1::DEPLOY_OUTCOME_ALREADY_RUNNING);
  CompleteUnderAnotherName();
  EXPECT_THAT(Run<v1::DeployDatasetResponse>(deploy), Fails(kFailedPrecondition, "TAKEN_OVER"));
}

TEST_P(SharedTablesTest, StatsAreThoseOfTheJobThatHasTheTables) {
  RunningJob();
  const int64_t writer = CompleteUnderAnotherName();
  const auto stats = Must<v1::GetDatasetStatsResponse>("dataset: 'acme/eth'");
  EXPECT_EQ(stats.job().id(), writer);
  EXPECT_EQ(stats.tables_size(), 3);
}

}  // namespace
}  // namespace ampgw::test
