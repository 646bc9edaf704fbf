// Streams while Amp lags, fails, hangs or refuses a credential.
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

class StreamFaultTest : public StreamTest {
 protected:
  // Old and new readers of every kind are told within seconds, and all catch up afterwards.
  void ExpectOutageToBeSurvived(const std::function<void(bool)>& set_down) {
    const int64_t job = RunningJob();
    const auto open_each = [&] {
      return std::tuple(Watch(job), Start<v1::WatchJobsResponse>("include_settled: true"),
                        Start<v1::WatchSyncResponse>("dataset: 'acme/eth' until_block: 9"));
    };
    const auto old_readers = open_each();
    Pass(0.5);
    set_down(true);
    AddEvents(job, 2);
    Pass(6);
    const auto new_readers = open_each();
    Pass(1);
    for (const auto& [watch, jobs, sync] : {old_readers, new_readers}) {
      ASSERT_TRUE(InOutage(watch) && InOutage(sync));
      EXPECT_NE(watch.last().outage().message(), "");
      EXPECT_NE(watch.last().resume_token(), "");
      EXPECT_TRUE(jobs.last().controllers(0).has_outage());
    }
    Pass(60);
    EXPECT_TRUE(InOutage(std::get<0>(old_readers)));
    set_down(false);
    Fill(job, "[0, 9]");
    eu.Transition(job, "COMPLETED");
    Pass(6);
    for (const auto& [watch, jobs, sync] : {old_readers, new_readers}) {
      EXPECT_THAT(EndOf(watch, 0), IsOk());
      EXPECT_EQ(EventIds(watch), LogOf(job));
      EXPECT_THAT(EndOf(sync, 0), IsOk());
      EXPECT_FALSE(jobs.last().controllers(0).has_outage());
      EXPECT_TRUE(jobs.last().controllers(0).caught_up());
    }
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, StreamFaultTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(StreamFaultTest, AmpStops) {
  ExpectOutageToBeSurvived([this](bool down) { eu.listening = !down; });
}

TEST_P(StreamFaultTest, OnlyItsDatabaseStops) {
  ExpectOutageToBeSurvived([this](bool down) {
    eu.Set(absl::StrCat(R"({"database_down":)", down ? "true" : "false", "}"));
  });
}

TEST_P(StreamFaultTest, AmpHangs) {
  ExpectOutageToBeSurvived(
      [this](bool down) { down ? Fail("/**", R"("hang": true)") : eu.ClearFaults(); });
}

TEST_P(StreamFaultTest, ALaggingReplicaRepeatsAndReordersNothing) {
  const int64_t job = RunningJob();
  eu.Transition(job, "COMPLETED");
  eu.Do("POST", "/_sim/snapshot", "{}");
  AddEvents(job, 4);
  const JobWatch watch = Watch(job);
  Pass(0.5);
  eu.Do("POST", "/_sim/freeze", "{}");
  AddEvents(job, 2);
  // The replica says COMPLETED, which the stream knows to be the past.
  EXPECT_TRUE(StaysOpen(watch, 8));
  EXPECT_EQ(watch.size(), 1);
  Pass(5);
  EXPECT_TRUE(InOutage(watch));
  eu.Do("POST", "/_sim/unfreeze", "{}");
  Pass(2.5);
  EXPECT_EQ(EventIds(watch), LogOf(job));
  EXPECT_FALSE(InOutage(watch));
}

TEST_P(StreamFaultTest, AStreamDoesNotEndBeforeItsLogHasCaughtUp) {
  const int64_t job = RunningJob();
  eu.Transition(job, "COMPLETED");
  AddEvents(job, 2);
  eu.Transition(job, "COMPLETED");
  // The log ends with a COMPLETED too, but with the earlier one.
  eu.Set(R"({"hidden_events": 3})");
  const JobWatch watch = Watch(job);
  const JobWatch skipping = Watch(job, "skip_history: true");
  EXPECT_TRUE(StaysOpen(watch, 8));
  eu.Set(R"({"hidden_events": 0})");
  ASSERT_THAT(EndOf(watch), IsOk());
  EXPECT_EQ(EventIds(watch), LogOf(job));
  ASSERT_THAT(EndOf(skipping), IsOk());
  EXPECT_EQ(EventIds(skipping), Ids());
}

TEST_P(StreamFaultTest, A404FromALaggingReplicaIsNoDeletion) {
  AddJobs(eu, 3, "COMPLETED");
  eu.Do("POST", "/_sim/snapshot", "{}");
  const int64_t job = RunningJob();
  const JobWatch watch = Watch(job);
  const JobsWatch jobs = Start<v1::WatchJobsResponse>("");
  Pass(0.5);
  eu.Do("POST", "/_sim/freeze", "{}");
  const auto replica = NewReplica();
  const JobWatch resumed = replica->Start<v1::WatchJobResponse>(*RequestFor(
      *v1::WatchJobResponse::descriptor(), Ref(job, From(watch.last().resume_token()))));
  Pass(2.5);
  eu.Do("POST", "/_sim/unfreeze", "{}");
  EXPECT_TRUE(StaysOpen(watch, 10) && StaysOpen(resumed, 0));
  EXPECT_EQ(jobs.size(), 1);
}

TEST_P(StreamFaultTest, AJobWhoseRequestsFailIsReportedAndHoldsUpNoOther) {
  const int64_t first = AddJobs(eu, 6, "RUNNING");
  std::vector<JobWatch> watches;
  for (int64_t job = first; job < first + 6; ++job)
    watches.push_back(Watch(job, "omit_progress: true"));
  const JobsWatch jobs = Start<v1::WatchJobsResponse>("");
  Pass(0.5);
  Fail(absl::StrCat("/jobs/", first, "/events"));
  Fail(absl::StrCat("/jobs/", first + 1, "/events"), R"("hang": true)");
  for (int64_t job = first; job < first + 3; ++job) eu.Transition(job, "COMPLETED");
  EXPECT_THAT(EndOf(watches[2]), IsOk());
  Pass(5.5);
  EXPECT_TRUE(InOutage(watches[0]) && InOutage(watches[1]));
  EXPECT_FALSE(InOutage(watches[3]));
  EXPECT_TRUE(jobs.last().controllers(0).has_outage());
  eu.ClearFaults();
  EXPECT_THAT(EndOf(watches[0], 2), IsOk());
  EXPECT_THAT(EndOf(watches[1], 35), IsOk());
  EXPECT_EQ(EventIds(watches[1]), LogOf(first + 1));
  Pass(0.1);
  EXPECT_FALSE(jobs.last().controllers(0).has_outage());
}

TEST_P(StreamFaultTest, ProgressThatFailsIsReportedAndDoesNotKeepTheStreamOpen) {
  const int64_t job = RunningJob();
  Fail(ProgressRoute());
  const JobWatch watch = Watch(job);
  const JobWatch events_only = Watch(job, "omit_progress: true");
  Pass(2);
  EXPECT_TRUE(InOutage(watch));
  EXPECT_FALSE(InOutage(events_only));
  eu.Transition(job, "COMPLETED");
  ASSERT_THAT(EndOf(watch, 15), IsOk());
  EXPECT_EQ(EventIds(watch), LogOf(job));
}

TEST_P(StreamFaultTest, ProgressThatHangsForOneJobDelaysOthersOnlyBriefly) {
  const int64_t hung = RunningJob();
  const int64_t healthy = RunningJob("acme/other@1.0.0", "{}", 5);
  Fail(ProgressRoute(absl::StrCat(hung)), R"("hang": true)");
  const JobWatch stuck = Watch(hung);
  Pass(0.5);
  const JobWatch watch = Watch(healthy);
  eu.Transition(healthy, "COMPLETED");
  ASSERT_THAT(EndOf(watch, 10.5), IsOk());
  EXPECT_TRUE(watch.last().has_progress());
  EXPECT_TRUE(InOutage(stuck));
}

TEST_P(StreamFaultTest, ARevokedTokenEndsOnlyItsOwnStreams) {
  const int64_t job = RunningJob();
  options.controllers[0].forward_token = true;
  eu.Set(R"({"tokens": ["ann-token", "bob-token"]})");
  const CallOptions ann = {.amp_tokens = {{"eu", "ann-token"}}};
  const JobWatch anns = Watch(job, "", ann);
  const JobsWatch anns_jobs = Start<v1::WatchJobsResponse>("", ann);
  const JobWatch bobs = Watch(job, "", {.amp_tokens = {{"eu", "bob-token"}}});
  const JobWatch strangers = Watch(job);
  Pass(0.5);
  EXPECT_EQ(EndOf(strangers, 0).code(), kUnauthenticated);
  EXPECT_EQ(strangers.size(), 0);
  eu.Do("DELETE", "/_sim/tokens/ann-token");
  EXPECT_EQ(EndOf(anns).code(), kUnauthenticated);
  EXPECT_EQ(EndOf(anns_jobs).code(), kUnauthenticated);
  eu.Transition(job, "COMPLETED");
  ASSERT_THAT(EndOf(bobs), IsOk());
  EXPECT_EQ(EventIds(bobs).size(), 3);
}

TEST_P(StreamFaultTest, TheGatewaysOwnTokenBeingRefusedIsAnOutage) {
  const int64_t job = RunningJob();
  const JobWatch watch = Watch(job);
  Pass(0.5);
  eu.Set(R"({"tokens": ["rotated-token"]})");
  Pass(2);
  EXPECT_TRUE(InOutage(watch));
  options.controllers[0].token = "rotated-token";
  gateway().core().Reconfigure(options);
  eu.Transition(job, "COMPLETED");
  EXPECT_THAT(EndOf(watch, 3), IsOk());
}

}  // namespace
}  // namespace ampgw::test
