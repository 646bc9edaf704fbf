// WatchJob and WaitJob: what they deliver, and how they end.
#include "server/call/proto_time.h"
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

using WatchJobTest = StreamTest;
INSTANTIATE_TEST_SUITE_P(Amp, WatchJobTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(WatchJobTest, FollowsARealRunToItsEnd) {
  eu.Set(R"({"manual": false, "blocks_per_second": 20})");
  eu.Register("acme/eth@1.0.0", RawManifest());
  const int64_t job = eu.Deploy("acme/eth@1.0.0", R"({"end_block": "99"})");
  const JobWatch watch = Watch(job);
  ASSERT_THAT(EndOf(watch, 7), IsOk());
  EXPECT_EQ(EventIds(watch), LogOf(job));
  EXPECT_TRUE(watch.at(0).has_job() && watch.at(0).has_progress());
  EXPECT_EQ(watch.last().job().status(), v1::JOB_STATUS_COMPLETED);
  EXPECT_EQ(watch.last().progress().job_status(), v1::JOB_STATUS_COMPLETED);
  EXPECT_EQ(watch.last().progress().fraction(), 1);
  for (const auto& response : watch.responses()) EXPECT_NE(response.resume_token(), "");
}

TEST_P(WatchJobTest, AStalledReaderGetsEveryEventAndDelaysNobody) {
  const int64_t job = RunningJob();
  const JobWatch stalled = Watch(job);
  const JobWatch prompt = Watch(job);
  Pass(0.1);
  stalled->Pause();
  for (int burst = 0; burst < 2; ++burst) {
    AddEvents(job, 5000);
    Pass(1.2);
    EXPECT_EQ(prompt.last().events().rbegin()->id(), LogOf(job).back());
  }
  // Nothing queues for it: it was handed one response.
  EXPECT_EQ(stalled.size(), 2);
  stalled->Resume();
  Pass(0.01);
  EXPECT_EQ(EventIds(stalled).size(), 10'002);
  EXPECT_EQ(EventIds(stalled), EventIds(prompt));
}

TEST_P(WatchJobTest, ALongHistoryComesInBoundedBatches) {
  const int64_t job = RunningJob();
  const std::string error = R"("error": {"message": ")" + std::string(10'000, 'x') + "\"}";
  for (int attempt = 0; attempt < 120; ++attempt) eu.Transition(job, "ERROR", error);
  eu.Transition(job, "STOPPED");
  const JobWatch watch = Watch(job);
  ASSERT_THAT(EndOf(watch), IsOk());
  EXPECT_EQ(EventIds(watch), LogOf(job));
  EXPECT_GT(watch.size(), 1);
  for (const std::string& bytes : watch->bytes())
    EXPECT_LT(bytes.size(), call::kMaxBatchBytes + 4096);
}

TEST_P(WatchJobTest, AnIdleJobAnswersAtOnceAndThenSendsHeartbeats) {
  const int64_t job = RunningJob();
  const JobWatch first = Watch(job);
  Pass(0.1);
  first->Cancel();
  const std::string token = first.last().resume_token();
  const JobWatch watch = Watch(job, From(token));
  Pass(0.05);
  ASSERT_EQ(watch.size(), 1);
  EXPECT_EQ(watch.last().job().status(), v1::JOB_STATUS_RUNNING);
  Pass(14.9);
  EXPECT_EQ(watch.size(), 1);
  Pass(16);
  ASSERT_EQ(watch.size(), 3);
  EXPECT_FALSE(watch.last().has_job());
  EXPECT_EQ(watch.last().resume_token(), token);
  EXPECT_EQ(EventIds(watch), Ids());
  EXPECT_LT(clock.Now() - call::FromProto(watch.last().progress().observed_at()), absl::Seconds(4));
}

TEST_P(WatchJobTest, SkipHistoryReplaysNothingThatThePollerHadNotSeenYet) {
  const int64_t job = RunningJob();
  const JobWatch earlier = Watch(job);
  Pass(0.3);
  AddEvents(job, 4);
  const JobWatch watch = Watch(job, "skip_history: true");
  Pass(0.3);
  ASSERT_GT(watch.size(), 0);
  eu.Transition(job, "COMPLETED");
  ASSERT_THAT(EndOf(watch), IsOk());
  EXPECT_EQ(EventIds(watch), Ids{LogOf(job).back()});
}

TEST_P(WatchJobTest, ARetriedJobEndsOnlyWhenItCompletes) {
  const int64_t job = RunningJob();
  const JobWatch watch = Watch(job);
  const auto wait = Wait(job);
  eu.Transition(job, "ERROR", R"("error": {"code": "BOOM", "message": "it broke"})");
  EXPECT_TRUE(StaysOpen(wait));
  EXPECT_EQ(watch.at(0).job().error().error_code(), "BOOM");
  EXPECT_EQ(watch.at(0).events(2).error().summary(), "it broke");
  for (const char* status : {"SCHEDULED", "RUNNING", "COMPLETED"}) eu.Transition(job, status);
  ASSERT_THAT(EndOf(wait), IsOk());
  EXPECT_EQ(wait.last().job().status(), v1::JOB_STATUS_COMPLETED);
  EXPECT_FALSE(wait.last().job().has_error());
  ASSERT_THAT(EndOf(watch), IsOk());
  EXPECT_EQ(EventIds(watch), LogOf(job));
}

TEST_P(WatchJobTest, AWaitThatIsCutShortNeverLooksLikeSuccess) {
  const int64_t job = RunningJob();
  EXPECT_EQ(EndOf(Wait(job, {.timeout = absl::Seconds(3)}), 4).code(), kDeadlineExceeded);

  auto replica = NewReplica();
  v1::WaitJobRequest request;
  request.mutable_job()->set_id(job);
  const auto drained = replica->Start<v1::WaitJobResponse>(request);
  Pass(1);
  replica.reset();
  EXPECT_EQ(drained->status().code(), kUnavailable);

  const auto fatal = Wait(job);
  eu.Transition(job, "FATAL", R"("error": {"code": "PANIC", "message": "no"})");
  ASSERT_THAT(EndOf(fatal), IsOk());
  EXPECT_EQ(fatal.last().job().status(), v1::JOB_STATUS_FATAL);
  EXPECT_EQ(fatal.last().job().error().error_code(), "PANIC");

  eu.Transition(job, "ERROR");
  const auto deleted = Wait(job);
  Pass(1);
  Delete(job);
  EXPECT_THAT(EndOf(deleted, 5.5), Fails(kNotFound, "JOB_NOT_FOUND"));
  EXPECT_THAT(EndOf(Wait(job), 0.05), Fails(kNotFound, "JOB_NOT_FOUND"));
}

TEST_P(WatchJobTest, ADeletionNeedsNoGraceWhenNoLagCouldExplainIt) {
  const int64_t older = AddJobs(eu, 2, "ERROR");
  const JobWatch behind_our_back = Watch(older);
  const JobWatch through_us = Watch(older + 1);
  Pass(0.5);
  Delete(older);
  EXPECT_THAT(EndOf(behind_our_back), Fails(kNotFound, "JOB_NOT_FOUND"));
  Pass(0.5);
  Must<v1::DeleteJobResponse>(Ref(older + 1));
  EXPECT_THAT(EndOf(through_us, 0.05), Fails(kNotFound, "JOB_NOT_FOUND"));
}

TEST_P(WatchJobTest, AnOldCompletedEndsNothing) {
  const int64_t job = RunningJob();
  eu.End(job, "COMPLETED");
  const JobWatch follower = Watch(job, "follow: true");
  Pass(0.3);
  // The poller's last reading says COMPLETED, and it has not heard of this deploy.
  ASSERT_EQ(eu.Deploy("acme/eth@1.0.0"), job);
  const JobWatch watch = Watch(job);
  EXPECT_TRUE(StaysOpen(watch));
  EXPECT_EQ(watch.at(0).job().status(), v1::JOB_STATUS_SCHEDULED);
  eu.Transition(job, "STOPPED");
  ASSERT_THAT(EndOf(watch), IsOk());
  EXPECT_EQ(EventIds(watch), LogOf(job));
  EXPECT_TRUE(StaysOpen(follower));
  EXPECT_EQ(EventIds(follower), LogOf(job));
}

TEST_P(WatchJobTest, AReadingThatAWriteHasOvertakenEndsNothing) {
  const int64_t job = RunningJob();
  eu.End(job, "COMPLETED");
  Fail(absl::StrCat("/jobs/", job, "/events"), R"("delay_ms": 500, "count": 1)");
  const auto wait = Wait(job);
  Pass(0.1);
  Must<v1::DeployDatasetResponse>("dataset: 'acme/eth@1.0.0'");
  EXPECT_TRUE(StaysOpen(wait));
}

TEST_P(WatchJobTest, ASteadyFlowOfWritesDoesNotKeepAStreamOpen) {
  const int64_t job = RunningJob();
  eu.Transition(job, "COMPLETED");
  Fail("/jobs/*", R"("method": "GET", "delay_ms": 100)");
  const auto wait = Wait(job);
  for (int write = 0; write < 40 && !wait->done(); ++write) {
    Must<v1::DeleteJobResponse>(Ref(999));
    Pass(0.05);
  }
  EXPECT_THAT(EndOf(wait, 0), IsOk());
}

TEST_P(WatchJobTest, AnEventBetweenTheTwoRequestsIsReconciled) {
  const int64_t job = RunningJob();
  eu.Transition(job, "COMPLETED");
  eu.tamper = [this, job, once = true](const ampsim::Request&, ampsim::Reply&) mutable {
    if (std::exchange(once, false)) eu.Transition(job, "SCHEDULED");
  };
  const JobWatch watch = Watch(job);
  EXPECT_TRUE(StaysOpen(watch));
  EXPECT_EQ(watch.at(0).job().status(), v1::JOB_STATUS_SCHEDULED);
  EXPECT_EQ(EventIds(watch), LogOf(job));
}

TEST_P(WatchJobTest, FatalWithNoEventEndsTheStreamWithItsCause) {
  eu.Set(R"({"manual": false, "retry_sweep_seconds": 5, "features": {"retry_strategy": true}})");
  eu.Do("POST", "/_sim/failures", R"({"error": {"code": "BOOM", "message": "it broke"}})");
  eu.Register("acme/eth@1.0.0", RawManifest());
  const int64_t job = eu.Deploy("acme/eth@1.0.0", R"({"retry_strategy": {"strategy": "none"}})");
  const JobWatch watch = Watch(job);
  ASSERT_THAT(EndOf(watch, 7), IsOk());
  EXPECT_EQ(watch.last().job().status(), v1::JOB_STATUS_FATAL);
  EXPECT_EQ(watch.last().job().error().error_code(), "BOOM");
  EXPECT_EQ(EventIds(watch), LogOf(job));
  EXPECT_EQ(Must<v1::GetJobProgressResponse>(Ref(job)).error().error_code(), "BOOM");
}

TEST_P(WatchJobTest, AnUnreadableCauseHoldsItsEventBackOnlyForTheGrace) {
  const int64_t job = RunningJob();
  const JobWatch watch = Watch(job);
  eu.Fault(R"({"route": "/jobs/*/events/*", "status": 500})");
  eu.Transition(job, "FATAL");
  Pass(3);
  EXPECT_TRUE(watch.last().has_outage());
  ASSERT_THAT(EndOf(watch, absl::ToDoubleSeconds(options.watch.resume_grace) + 3), IsOk());
  EXPECT_EQ(EventIds(watch), LogOf(job));
  EXPECT_FALSE(watch.last().job().has_error());
}

TEST_P(WatchJobTest, AnUnexplainedStatusWithNoEventEndsTheStreamAfterTheGrace) {
  const int64_t job = RunningJob();
  eu.Transition(job, "ERROR", R"("error": {"code": "BOOM"})");
  eu.Transition(job, "FATAL", R"("event": false)");
  const auto wait = Wait(job);
  EXPECT_TRUE(StaysOpen(wait, 9));
  ASSERT_THAT(EndOf(wait, 3), IsOk());
  EXPECT_EQ(wait.last().job().error().error_code(), "BOOM");
}

TEST_P(WatchJobTest, AStatusThatAmpAddsLaterPassesThrough) {
  const int64_t first = AddJobs(eu, 5, "RUNNING");
  std::vector<JobWatch> watches;
  for (int64_t job = first; job < first + 5; ++job)
    watches.push_back(Watch(job, "omit_progress: true"));
  for (const char* status : {"PAUSED", "HIBERNATING"}) {
    Pass(0.1);
    eu.Transition(first, status);
    EXPECT_TRUE(StaysOpen(watches[0], 1.2));
    EXPECT_EQ(watches[0].last().job().status_text(), status);
  }
}

TEST_P(WatchJobTest, AWriteThroughTheGatewayShowsAtOnce) {
  const int64_t job = RunningJob();
  const JobWatch watch = Watch(job, "omit_progress: true");
  Pass(0.3);
  Must<v1::StopJobResponse>(Ref(job));
  Pass(0.02);
  EXPECT_EQ(watch.last().job().status(), v1::JOB_STATUS_STOP_REQUESTED);
}

TEST_P(WatchJobTest, ARetiredControllerEndsItsStreams) {
  const JobWatch watch = Watch(RunningJob());
  Pass(0.3);
  options.controllers.clear();
  gateway().core().Reconfigure(options);
  EXPECT_THAT(EndOf(watch, 0.01), Fails(kUnavailable, "CONTROLLER_REMOVED"));
}

}  // namespace
}  // namespace ampgw::test
