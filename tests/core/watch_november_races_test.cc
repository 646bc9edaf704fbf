// Orders of events that are rare in a real run, on November's builds.
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

constexpr char kEthDeployment[] = "/materialized-datasets/acme/eth/versions/1.0.0";

class NovemberRaceTest : public StreamTest {
 protected:
  // Runs `action` once, just after Amp has served a request whose method and target hold `part`.
  void After(const std::string& part, std::function<void()> action) {
    eu.tamper = [part, action](const ampsim::Request& request, ampsim::Reply&) mutable {
      if (action && absl::StrContains(request.method + " " + request.target, part))
        std::exchange(action, nullptr)();
    };
  }
  Pending<v1::DeployDatasetResponse> Deploy(const CallOptions& call = {}) {
    return Start<v1::DeployDatasetResponse>("dataset: 'acme/eth@1.0.0'", call);
  }
  v1::Job JobOf(int64_t id) { return Must<v1::GetJobResponse>(Ref(id)).job(); }

  // Gives `job` a composite that was not made together with it.
  int64_t ReplaceComposite(int64_t job) {
    eu.End(job, "COMPLETED");
    Delete(job - 1);
    return json::Document::Parse(eu.Do("POST", kEthDeployment, "{}"))->root()["id"].Int64();
  }
  static std::vector<v1::JobChange> ChangesOf(const JobsWatch& watch, int64_t job) {
    std::vector<v1::JobChange> changes;
    for (const v1::WatchJobsResponse& response : watch.responses()) {
      for (const v1::JobChange& change : response.changes()) {
        if (change.job().id() == job) changes.push_back(change);
      }
    }
    return changes;
  }
  static Ids EventsOf(const JobsWatch& watch, int64_t job) {
    Ids ids;
    for (const v1::JobChange& change : ChangesOf(watch, job)) {
      for (const v1::JobEvent& event : change.events()) ids.push_back(event.id());
    }
    return ids;
  }
};

TEST_P(NovemberRaceTest, ADeployThatHasStoppedACompositeDoesNotClaimToBeUnsent) {
  eu.Transition(RunningJob(), "ERROR");
  After("DELETE /materialized-datasets", [this] { eu.listening = false; });
  EXPECT_THAT(EndOf(Deploy(), 30), Fails(kUnknown, "OUTCOME_UNKNOWN"));
}

TEST_P(NovemberRaceTest, ADeployEndsSoonWhenARivalsRunFailsAfterItsStop) {
  const int64_t job = RunningJob();
  eu.Transition(job, "ERROR");
  After("DELETE /materialized-datasets", [&] {
    eu.Do("POST", kEthDeployment, "{}");
    eu.Transition(job, "ERROR");
  });
  EXPECT_THAT(EndOf(Deploy()), Fails(kFailedPrecondition, "JOB_STOPPING"));
}

TEST_P(NovemberRaceTest, ALaggingReplicaDoesNotMakeADeployDoNothing) {
  const int64_t job = RunningJob();
  eu.Do("POST", "/_sim/snapshot");
  eu.Transition(job, "ERROR");
  After("/events", [this] { eu.Do("POST", "/_sim/freeze"); });
  const auto deploy = Deploy();
  Pass(1);
  eu.Do("POST", "/_sim/unfreeze");
  EXPECT_THAT(EndOf(deploy, 10), IsOk());
  EXPECT_EQ(JobOf(job).status_text(), "SCHEDULED");
}

TEST_P(NovemberRaceTest, ADeployInAHurryDoesNotWaitForTheComposite) {
  const int64_t job = RunningJob();
  eu.Transition(job, "FATAL");
  EXPECT_THAT(EndOf(Deploy({.timeout = absl::Milliseconds(800)})), IsOk());
  EXPECT_EQ(JobOf(job).status_text(), "SCHEDULED");
}

TEST_P(NovemberRaceTest, ACompositeIsNamedSoonAfterALookupFailed) {
  const int64_t composite = RunningJob() - 1;
  Fail(absl::StrCat("/jobs/", composite + 1));
  Fail("/materialized-datasets/**");
  const JobWatch watch = Watch(composite, "follow: true");
  Pass(1);
  EXPECT_EQ(JobOf(composite).dataset(), "");
  eu.ClearFaults();
  Pass(3);
  EXPECT_EQ(JobOf(composite).dataset(), "acme/eth");
  std::string streamed;
  for (const v1::WatchJobResponse& response : watch.responses()) {
    if (response.has_job()) streamed = response.job().dataset();
  }
  EXPECT_EQ(streamed, "acme/eth");
}

TEST_P(NovemberRaceTest, ACompositeWhoseSyncJobIsDeletedIsNamedByItsGcJob) {
  const int64_t job = RunningJob();
  eu.End(job, "COMPLETED");
  Delete(job);
  EXPECT_EQ(JobOf(job - 1).dataset(), "acme/eth");
}

TEST_P(NovemberRaceTest, ADatasetsStreamGetsACompositeWhoseLookupFailedAtFirst) {
  const int64_t job = RunningJob();
  const JobsWatch watch = Start<v1::WatchJobsResponse>("dataset: 'acme/eth'");
  Pass(2);
  const int64_t composite = ReplaceComposite(job);
  Fail("/materialized-datasets/**");
  Pass(10);
  EXPECT_TRUE(watch.last().controllers(0).has_outage());
  eu.ClearFaults();
  Pass(5);
  ASSERT_FALSE(ChangesOf(watch, composite).empty());
  EXPECT_EQ(EventsOf(watch, composite).size(), 1);
}

TEST_P(NovemberRaceTest, AWaitKeepsItsWriterWhenOneLookupIsRefused) {
  const int64_t writer = RunningJob();
  Fill(writer, "[0, 10]");
  eu.End(writer, "COMPLETED");
  eu.Register("acme/other@1.0.0", RawManifest());
  eu.Deploy("acme/other@1.0.0");
  const SyncWatch watch = Start<v1::WatchSyncResponse>("dataset: 'acme/other@1.0.0'");
  Pass(2);
  Fail("/revisions", R"("status": 403)");
  Pass(30);
  for (const v1::WatchSyncResponse& response : watch.responses()) {
    EXPECT_TRUE(!response.has_job() || response.job().id() == writer);
  }
}

TEST_P(NovemberRaceTest, AWatchOutlastsAReplicaThatLacksTheManifest) {
  RunningJob();
  eu.Do("POST", "/_sim/snapshot");
  eu.Register("acme/view@1.0.0", DerivedManifest("acme/eth@1.0.0"));
  After("GET /datasets/acme/view/versions/1.0.0", [this] { eu.Do("POST", "/_sim/freeze"); });
  const SyncWatch watch =
      Start<v1::WatchSyncResponse>("dataset: 'acme/view@1.0.0' wait_for_job: true");
  Pass(0.5);
  eu.Do("POST", "/_sim/unfreeze");
  EXPECT_TRUE(StaysOpen(watch, 5));
  EXPECT_FALSE(InOutage(watch));
}

TEST_P(NovemberRaceTest, AMissingJobDoesNotGetTheProgressOfAnotherWithItsId) {
  const int64_t job = RunningJob();
  const JobWatch events = Watch(job, "omit_progress: true");
  Pass(1);
  eu.Do("POST", "/_sim/reset");
  clock.RunUntil([this] { return eu.Requests("GET /jobs") > 0; }, absl::Seconds(2));
  Pass(0.01);
  ASSERT_EQ(RunningJob(), job);
  const JobWatch watch = Watch(job);
  Pass(5);
  for (const v1::WatchJobResponse& response : watch.responses()) {
    if (!response.has_progress()) continue;
    ASSERT_TRUE(watch.at(0).has_job());
    EXPECT_NE(watch.at(0).job().created_at().seconds(), events.at(0).job().created_at().seconds());
  }
}

TEST_P(NovemberRaceTest, ARefusedTokenIsNoChangeOfSchema) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  const auto watch = Start<v1::WatchDatasetsResponse>("");
  Pass(2);
  Fail("/manifests/*", R"("status": 401, "count": 1)");
  eu.Register("acme/eth@2.0.0", RawManifest(1));
  Pass(10);
  int events = 0;
  for (const v1::WatchDatasetsResponse& response : watch.responses()) {
    for (const v1::DatasetChange& change : response.changes()) {
      events += change.events_size();
      for (const v1::DatasetEvent& event : change.events())
        EXPECT_EQ(event.schema_diff().error(), "");
    }
  }
  EXPECT_GT(events, 0);
}

INSTANTIATE_TEST_SUITE_P(Amp, NovemberRaceTest,
                         testing::Values("2026-11", kNovemberWithDeployRoute, kHosted,
                                         kNovemberWithoutJobRoutes),
                         ReleaseName);

using LateNameTest = NovemberRaceTest;

TEST_P(LateNameTest, ADatasetsStreamGetsTheEarlierEventsOfAComposite) {
  const int64_t job = RunningJob();
  eu.End(job, "COMPLETED");
  eu.Transition(job + 1, "COMPLETED");
  Delete(job);
  Delete(job + 1);
  Pass(10);
  const JobsWatch own = Start<v1::WatchJobsResponse>("dataset: 'acme/eth'");
  const JobsWatch all = Start<v1::WatchJobsResponse>("");
  Pass(2);
  eu.Transition(job - 1, "STOPPED");
  Pass(2);
  eu.Do("POST", kEthDeployment, "{}");
  Pass(3);
  const Ids log = LogOf(job - 1);
  EXPECT_EQ(EventsOf(own, job - 1), log);
  EXPECT_EQ(EventsOf(all, job - 1), Ids(log.end() - 2, log.end()));
}

INSTANTIATE_TEST_SUITE_P(Amp, LateNameTest, testing::Values("2026-11", kHosted), ReleaseName);

using HostedRaceTest = NovemberRaceTest;

TEST_P(HostedRaceTest, AJobThatCompletedAtTheHeadIsNotCalledShortOfABlock) {
  const int64_t job = RunningJob("acme/eth@1.0.0", R"({"end_block": "latest"})");
  Fill(job, "[0, 100]");
  eu.End(job, "COMPLETED");
  EXPECT_THAT(EndOf(Start<v1::WatchSyncResponse>("dataset: 'acme/eth@1.0.0' until_block: 5")),
              Fails(kUnimplemented, "UNSUPPORTED_FEATURE"));
}

INSTANTIATE_TEST_SUITE_P(Amp, HostedRaceTest, testing::Values(kHosted), ReleaseName);

// This build has a job's events and progress only while the job is in a deployment.
class HiddenJobTest : public NovemberRaceTest {
 protected:
  int64_t HiddenJob() {
    const int64_t job = RunningJob();
    eu.Do("DELETE", "/datasets/acme/eth");
    return job;
  }
};

TEST_P(HiddenJobTest, AWatchGivesTheStateAndThenSaysWhyItHasNoEvents) {
  const JobWatch watch = Watch(HiddenJob(), "omit_progress: true");
  EXPECT_THAT(EndOf(watch, 30), Fails(kFailedPrecondition, "NOT_MATERIALIZED"));
  EXPECT_EQ(watch.at(0).job().status_text(), "RUNNING");
}

TEST_P(HiddenJobTest, ATokenIsNotCalledAheadOfALogThatIsHidden) {
  const int64_t job = RunningJob();
  const JobWatch first = Watch(job);
  Pass(1);
  first->Cancel(absl::CancelledError("the caller left"));
  eu.Do("DELETE", "/datasets/acme/eth");
  Pass(1);
  EXPECT_THAT(EndOf(Watch(job, From(first.last().resume_token())), 30),
              Fails(kFailedPrecondition, "NOT_MATERIALIZED"));
}

TEST_P(HiddenJobTest, AWaitForItsTablesEnds) {
  eu.Register("acme/other@1.0.0", RawManifest());
  HiddenJob();
  EXPECT_THAT(EndOf(Start<v1::WatchSyncResponse>("dataset: 'acme/other@1.0.0' until_block: 5"), 30),
              Fails(kFailedPrecondition, "NOT_MATERIALIZED"));
}

TEST_P(HiddenJobTest, TheFleetsStreamGoesOnWithItsStates) {
  const int64_t job = HiddenJob();
  const JobsWatch watch = Start<v1::WatchJobsResponse>("");
  Pass(2);
  eu.Transition(job, "COMPLETED");
  Pass(30);
  EXPECT_EQ(ChangesOf(watch, job).back().job().status_text(), "COMPLETED");
  EXPECT_FALSE(watch.last().controllers(0).has_outage());
}

TEST_P(HiddenJobTest, AReplayThatItHoldsUpLeavesNoGapInAnotherJobsEvents) {
  for (const int start : {1, 2, 3}) {
    const std::string name = absl::StrCat("acme/gone", start);
    eu.Register(name + "@1.0.0", RawManifest(start));
    eu.Deploy(name + "@1.0.0");
    eu.Do("DELETE", "/datasets/" + name);
  }
  const int64_t job = RunningJob();
  const JobsWatch watch = Start<v1::WatchJobsResponse>("since { seconds: 1 }");
  Pass(1);
  eu.Transition(job, "ERROR");
  Pass(2);
  eu.Do("DELETE", "/datasets/acme/eth");
  Pass(60);
  EXPECT_THAT(EventsOf(watch, job), testing::SizeIs(3));
}

TEST_P(HiddenJobTest, AnOutageThatIsOverGivesWayToTheTrueCause) {
  const JobWatch watch = Watch(RunningJob());
  Pass(2);
  eu.listening = false;
  Pass(5);
  eu.Do("DELETE", "/datasets/acme/eth");
  eu.listening = true;
  Pass(30);
  EXPECT_THAT(watch.last().outage().message(), testing::HasSubstr("is in none"));
}

INSTANTIATE_TEST_SUITE_P(Amp, HiddenJobTest, testing::Values(kNovemberWithoutJobRoutes),
                         ReleaseName);

using UpgradeRaceTest = NovemberRaceTest;

TEST_P(UpgradeRaceTest, ADeployEndsAnIdleCompositeThoughTheOlderRouteStillAnswers) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  const std::string hash = eu.Register("acme/new", RawManifest(1));
  eu.Register("acme/new", RawManifest(2));
  ASSERT_THAT(EndOf(Deploy()), IsOk());
  eu.Set(R"({"api": "2026-11"})");
  eu.Set(SettingsOf(kNovemberWithDeployRoute));
  const int64_t job = eu.Deploy("acme/new@" + hash);
  eu.Transition(job, "RUNNING");
  eu.Transition(job, "FATAL");
  EXPECT_THAT(EndOf(Start<v1::DeployDatasetResponse>("dataset: 'acme/new@" + hash + "'"), 10),
              IsOk());
  EXPECT_EQ(JobOf(job).status_text(), "SCHEDULED");
}

TEST_P(UpgradeRaceTest, ACompositeIsNamedThoughItsRouteWasMissingBefore) {
  const int64_t job = RunningJob();
  Must<v1::ListControllersResponse>("");
  eu.Transition(job, "COMPLETED");
  eu.Set(R"({"api": "2026-11"})");
  const int64_t composite =
      json::Document::Parse(eu.Do("POST", kEthDeployment, "{}"))->root()["id"].Int64();
  EXPECT_EQ(JobOf(composite).dataset(), "acme/eth");
}

TEST_P(UpgradeRaceTest, AWatchLeavesAJobInNoDeploymentForTheOneThatTakesItsTables) {
  eu.Transition(RunningJob(), "COMPLETED");
  const std::string hash = eu.Register("acme/new@1.0.0", RawManifest());
  eu.Set(R"({"api": "2026-11"})");
  eu.Set(SettingsOf(kHosted));
  const SyncWatch watch = Start<v1::WatchSyncResponse>("dataset: 'acme/eth@1.0.0'");
  Pass(1);
  const int64_t next = eu.Deploy("acme/new@" + hash);
  eu.Transition(next, "RUNNING");
  EXPECT_TRUE(StaysOpen(watch, 3));
  const auto responses = watch.responses();
  EXPECT_TRUE(std::ranges::any_of(responses, [next](const v1::WatchSyncResponse& response) {
    return response.job().id() == next;
  }));
}

TEST_P(UpgradeRaceTest, WithoutAnUpgradeTheMissingRouteIsNotProbedAgain) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  const std::string hash = eu.Register("acme/new@1.0.0", RawManifest(1));
  ASSERT_THAT(EndOf(Deploy()), IsOk());
  eu.ResetRequests();
  ASSERT_THAT(EndOf(Start<v1::DeployDatasetResponse>("dataset: 'acme/new@" + hash + "'")), IsOk());
  EXPECT_EQ(eu.Requests("unmatched"), 0);
}

// Such readings take turns with those of healthy jobs.
TEST_P(UpgradeRaceTest, FindingThatAJobIsInNoDeploymentTakesFewRequests) {
  const int64_t job = RunningJob();
  eu.Set(R"({"api": "2026-11"})");
  eu.Set(SettingsOf(kHosted));
  Run<v1::GetJobProgressResponse>(Ref(job)).IgnoreError();
  eu.ResetRequests();
  EXPECT_THAT(Run<v1::GetJobProgressResponse>(Ref(job)),
              Fails(kFailedPrecondition, "NOT_MATERIALIZED"));
  EXPECT_EQ(eu.Requests("GET /materialized-datasets/{namespace}/{name}/versions/{revision}"), 1);
}

INSTANTIATE_TEST_SUITE_P(Amp, UpgradeRaceTest, testing::Values("2026-04"), ReleaseName);

}  // namespace
}  // namespace ampgw::test
