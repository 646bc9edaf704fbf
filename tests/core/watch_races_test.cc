// Orders of events that are rare in a real run.
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

class RaceTest : public StreamTest {
 protected:
  // Runs `action` once, just after Amp has served a request whose target ends in `suffix`.
  void After(const std::string& suffix, std::function<void()> action) {
    eu.tamper = [suffix, action](const ampsim::Request& request, ampsim::Reply&) mutable {
      if (action && absl::EndsWith(request.target, suffix)) std::exchange(action, nullptr)();
    };
  }
  void AfterDeploy(std::function<void()> action) {
    eu.tamper = [action](const ampsim::Request& request, ampsim::Reply&) mutable {
      if (action && IsDeploy(request)) std::exchange(action, nullptr)();
    };
  }
  v1::DeployDatasetResponse Deploy() {
    return Must<v1::DeployDatasetResponse>("dataset: 'acme/eth@1.0.0'");
  }
};

TEST_P(RaceTest, ADeploysTokenKeepsItsRunWhenARetryFollowsAtOnce) {
  const int64_t job = RunningJob();
  eu.Transition(job, "COMPLETED");
  AfterDeploy([&] {
    eu.Transition(job, "ERROR");
    eu.Transition(job, "SCHEDULED");
  });
  const JobWatch watch = Watch(job, From(Deploy().resume_token()));
  Pass(1);
  const Ids log = LogOf(job);
  ASSERT_EQ(log.size(), 6);
  EXPECT_EQ(EventIds(watch), Ids(log.begin() + 3, log.end()));
}

TEST_P(RaceTest, ADeployThatADeletionOvertakesIsCreated) {
  const int64_t job = RunningJob();
  eu.Transition(job, "COMPLETED");
  After("/jobs", [&] { Delete(job); });
  const v1::DeployDatasetResponse deployed = Deploy();
  EXPECT_NE(deployed.sync_job().id(), job);
  EXPECT_EQ(deployed.outcome(), v1::DEPLOY_OUTCOME_CREATED);
}

TEST_P(RaceTest, DeleteJobsThatAnOutageStopsHalfwayDoesNotClaimToBeUnsent) {
  AddJobs(eu, 1, "COMPLETED");
  AddJobs(eu, 1, "STOPPED");
  const std::string request = "statuses: [JOB_STATUS_COMPLETED, JOB_STATUS_STOPPED]";
  After("status=completed", [this] { eu.listening = false; });
  EXPECT_THAT(Run<v1::DeleteJobsResponse>(request), Fails(kUnknown, "OUTCOME_UNKNOWN"));
  EXPECT_THAT(Run<v1::DeleteJobsResponse>(request), Fails(kUnavailable, "CONTROLLER_DOWN"));
}

TEST_P(RaceTest, DeleteJobsTellsOfALostReplyBeforeAnyOtherFailure) {
  const int64_t lost = AddJobs(eu, 1, "FATAL");
  Fail(absl::StrCat("/jobs/", lost), R"("method": "DELETE", "drop": true)");
  Fail(absl::StrCat("/jobs/", AddJobs(eu, 1, "FATAL")));
  EXPECT_THAT(EndOf(Start<v1::DeleteJobsResponse>("statuses: JOB_STATUS_FATAL"), 30),
              Fails(kUnknown, "OUTCOME_UNKNOWN"));
}

TEST_P(RaceTest, AWaitFindsAJobWhoseDatasetWasDeletedMeanwhile) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  const SyncWatch watch =
      Start<v1::WatchSyncResponse>("dataset: 'acme/eth@1.0.0' until_block: 50 wait_for_job: true");
  Pass(0.5);
  const int64_t job = RunningJob();
  Fill(job, "[0, 50]");
  eu.Do("DELETE", "/datasets/acme/eth");
  EXPECT_THAT(EndOf(watch, 3), IsOk());
}

TEST_P(RaceTest, WaitingForTheFirstProgressDelaysNoHeartbeat) {
  options.watch.heartbeat_interval = absl::Milliseconds(200);
  const int64_t job = RunningJob();
  Fail(ProgressRoute(), R"("delay_ms": 900)");
  const JobWatch watch = Watch(job);
  Pass(0.25);
  EXPECT_EQ(watch.size(), 1);
}

TEST_P(RaceTest, WaitingForASyncsFirstProgressDelaysNoHeartbeat) {
  options.watch.heartbeat_interval = absl::Milliseconds(200);
  RunningJob();
  Fail(ProgressRoute(), R"("delay_ms": 900)");
  const SyncWatch watch = Start<v1::WatchSyncResponse>("dataset: 'acme/eth@1.0.0'");
  Pass(0.25);
  EXPECT_EQ(watch.size(), 1);
}

TEST_P(RaceTest, AnOutageLastsUntilTheProgressThatItHidIsRead) {
  const int64_t job = RunningJob();
  Fill(job, "[0, 50]");
  for (const std::string& route :
       {absl::StrCat("/jobs/", job, "/events"), std::string("/datasets/acme/eth/versions/1.0.0")}) {
    Fail(route);
    const SyncWatch watch = Start<v1::WatchSyncResponse>("dataset: 'acme/eth@1.0.0'");
    Pass(3);
    ASSERT_TRUE(watch.last().has_outage());
    eu.ClearFaults();
    Fail(ProgressRoute(), R"("delay_ms": 1900)");
    clock.RunUntil([&] { return !watch.last().has_outage(); }, absl::Seconds(30));
    EXPECT_TRUE(watch.last().has_progress()) << route;
    watch->Cancel();
    Pass(30);
  }
}

TEST_P(RaceTest, AJobFromBeforeARebuildDoesNotGetItsSuccessorsLog) {
  const int64_t job = AddJobs(eu, 1, "RUNNING");
  Pass(5);
  After(absl::StrCat("/jobs/", job), [&] {
    eu.Do("POST", "/_sim/reset", "{}");
    AddJobs(eu, 1, "COMPLETED");
  });
  const JobWatch watch = Watch(job, "omit_progress: true");
  EXPECT_THAT(EndOf(watch), IsOk());
  EXPECT_EQ(watch.at(0).job().status(), v1::JOB_STATUS_COMPLETED);
  EXPECT_EQ(EventIds(watch), LogOf(job));
}

TEST_P(RaceTest, ADeployThatFoundNoWorkerSaysSoAlthoughOneHasJustStarted) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  for (const std::string selector : {"", "worker_id: 'work*'"}) {
    eu.Do("POST", "/_sim/workers/worker-1/kill", R"({"heartbeat_age_seconds": 600})");
    AfterDeploy([this] { eu.Do("POST", "/_sim/workers/worker-1/start"); });
    EXPECT_THAT(Run<v1::DeployDatasetResponse>("dataset: 'acme/eth@1.0.0' " + selector),
                Fails(kFailedPrecondition, "NO_LIVE_WORKER"));
  }
}

TEST_P(RaceTest, ALatestThatTimesOutIsNotTakenForNone) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  const std::string request = "dataset: 'acme/eth' controller: 'eu'";
  Fail("/datasets/acme/eth/versions/latest", R"("hang": true)");
  EXPECT_THAT(EndOf(Start<v1::ListDatasetVersionsResponse>(request), 120),
              Fails(kInternal, "NO_REPLY"));
}

TEST_P(RaceTest, ANotFoundFromBeforeAWatchDoesNotEndIt) {
  const int64_t job = AddJobs(eu, 1, "RUNNING") + 1;
  std::optional<JobWatch> late;
  After(absl::StrCat("/jobs/", job), [&] {
    AddJobs(eu, 1, "COMPLETED");
    late = Watch(job, "omit_progress: true");
  });
  EXPECT_THAT(EndOf(Watch(job)), Fails(kNotFound, "JOB_NOT_FOUND"));
  ASSERT_TRUE(late.has_value());
  EXPECT_THAT(EndOf(*late), IsOk());
}

TEST_P(RaceTest, AWatchThatJoinsAFirstReadingWaitsOutOneGraceOnly) {
  const int64_t job = AddJobs(eu, 1, "COMPLETED");
  const JobWatch earlier = Watch(job, "omit_progress: true");
  ASSERT_THAT(EndOf(earlier), IsOk());
  const std::string resume = From(earlier.last().resume_token()) + "omit_progress: true";
  Delete(job);
  std::optional<JobWatch> late;
  After(absl::StrCat("/jobs/", job), [&] { late = Watch(job, resume); });
  const double grace = absl::ToDoubleSeconds(options.watch.deletion_grace);
  EXPECT_THAT(EndOf(Watch(job, resume), grace + 2), Fails(kNotFound, "JOB_NOT_FOUND"));
  ASSERT_TRUE(late.has_value());
  EXPECT_THAT(EndOf(*late), Fails(kNotFound, "JOB_NOT_FOUND"));
}

TEST_P(RaceTest, AnOutageLastsUntilWhatWasMissedHasCome) {
  const int64_t first = AddJobs(eu, 5, "RUNNING");
  std::vector<JobWatch> watches;
  for (int64_t job = first; job < first + 5; ++job) {
    watches.push_back(Watch(job, "omit_progress: true"));
  }
  Pass(2);
  eu.listening = false;
  Pass(3);
  eu.Transition(first, "ERROR");
  Fail("/jobs/*/events", R"("delay_ms": 500)");
  eu.listening = true;
  ASSERT_TRUE(InOutage(watches.front()));
  clock.RunUntil([&] { return !InOutage(watches.front()); }, absl::Seconds(5));
  EXPECT_FALSE(InOutage(watches.front()));
  EXPECT_EQ(EventIds(watches.front()), LogOf(first));
}

TEST_P(RaceTest, OneHoldersOlderNotFoundIsNotTheFleets) {
  AddController("us", GetParam()).Register("acme/eth@1.0.0", RawManifest());
  const std::string request = "dataset: 'acme/eth@1.0.0'";
  EXPECT_THAT(Run<v1::GetDatasetResponse>(request + " controller: 'eu'"),
              Fails(kNotFound, "DATASET_NOT_FOUND"));
  eu.Register("acme/eth@1.0.0", RawManifest());
  EXPECT_THAT(Run<v1::GetDatasetResponse>(request), IsOk());
}

TEST_P(RaceTest, AHolderThatLosesTheDatasetAfterTheSearchDoesNotSpeakForASilentOne) {
  AddController("us", GetParam()).listening = false;
  eu.Register("acme/eth@1.0.0", RawManifest());
  After("/latest", [this] { eu.Do("DELETE", "/datasets/acme/eth"); });
  EXPECT_THAT(Run<v1::ListDatasetVersionsResponse>("dataset: 'acme/eth'", {.no_cache = true}),
              Fails(kUnavailable, "CONTROLLER_DOWN"));
}

INSTANTIATE_TEST_SUITE_P(Amp, RaceTest, testing::ValuesIn(kAllReleases), ReleaseName);

}  // namespace
}  // namespace ampgw::test
