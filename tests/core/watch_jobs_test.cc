// WatchJobs.
#include <map>

#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

using testing::ElementsAre;

// What a reader knows of one job.
struct SeenJob {
  v1::Job job;
  std::vector<std::string> events;
  std::optional<v1::JobProgress> progress;
  bool deleted = false;
};

std::map<int64_t, SeenJob> SeenBy(const JobsWatch& watch, const std::string& controller = "eu") {
  std::map<int64_t, SeenJob> seen;
  for (const auto& response : watch.responses()) {
    for (const v1::JobChange& change : response.changes()) {
      if (change.job().controller() != controller) continue;
      SeenJob& job = seen[change.job().id()];
      job.job = change.job();
      job.deleted = change.deleted();
      for (const v1::JobEvent& event : change.events()) job.events.push_back(event.status_text());
      if (change.has_progress()) job.progress = change.progress();
    }
  }
  return seen;
}

class WatchJobsTest : public StreamTest {
 protected:
  JobsWatch WatchAll(const std::string& request = "") {
    JobsWatch watch = Start<v1::WatchJobsResponse>(request);
    Pass(0.5);
    return watch;
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, WatchJobsTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(WatchJobsTest, TheSnapshotHasTheUnsettledJobsWithTheirErrorsAndNoEvents) {
  const int64_t running = AddJobs(eu, 1, "RUNNING");
  const int64_t retrying = AddJobs(eu, 1, "ERROR");
  const int64_t fatal = AddJobs(eu, 20, "FATAL");
  const JobsWatch watch = WatchAll();
  ASSERT_EQ(watch.size(), 1);
  EXPECT_TRUE(watch.last().controllers(0).caught_up());
  EXPECT_EQ(watch.last().changes_size(), 2);
  EXPECT_THAT(SeenBy(watch).at(running).events, ElementsAre());
  EXPECT_TRUE(SeenBy(watch).at(retrying).job.has_error());

  const JobsWatch everything = WatchAll("include_settled: true");
  EXPECT_EQ(everything.at(0).changes_size(), 22);
  EXPECT_TRUE(SeenBy(everything).at(fatal).job.has_error());
  Pass(15);
  ASSERT_EQ(watch.size(), 2);
  EXPECT_EQ(watch.last().changes_size(), 0);
  EXPECT_EQ(watch.last().controllers_size(), 1);
}

TEST_P(WatchJobsTest, SeesShortRevivedAndDeletedJobsWhileAnotherControllerIsDown) {
  AddController("us").listening = false;
  const int64_t old = AddJobs(eu, 1200, "COMPLETED");
  const JobsWatch watch = WatchAll();
  EXPECT_TRUE(watch.last().controllers(0).caught_up());
  EXPECT_FALSE(watch.last().controllers(1).caught_up());
  EXPECT_TRUE(watch.last().controllers(1).has_outage());

  // More than a short page of them, all over before the next poll.
  const int64_t brief = AddJobs(eu, 60, "COMPLETED");
  eu.Transition(old, "SCHEDULED");
  for (const char* status : {"SCHEDULED", "RUNNING", "STOPPED"}) eu.Transition(old + 1, status);
  Delete(old + 2);
  Pass(1);
  auto seen = SeenBy(watch);
  EXPECT_THAT(seen.at(brief).events, ElementsAre("SCHEDULED", "RUNNING", "COMPLETED"));
  EXPECT_THAT(seen.at(old).events, ElementsAre("SCHEDULED"));
  Pass(2);
  seen = SeenBy(watch);
  EXPECT_THAT(seen.at(old + 1).events, ElementsAre("SCHEDULED", "RUNNING", "STOPPED"));
  EXPECT_TRUE(seen.at(old + 2).deleted);
  EXPECT_EQ(seen.size(), 63);

  eu.Transition(old, "FATAL");
  Pass(1.2);
  EXPECT_THAT(SeenBy(watch).at(old).events, ElementsAre("SCHEDULED", "FATAL"));
  EXPECT_TRUE(SeenBy(watch).at(old).job.has_error());

  const int64_t far = AddJobs(network.at("us"), 1, "RUNNING");
  network.at("us").listening = true;
  Pass(2);
  EXPECT_TRUE(watch.last().controllers(1).caught_up());
  EXPECT_TRUE(SeenBy(watch, "us").contains(far));
}

TEST_P(WatchJobsTest, ALaggingReplicaNeitherUndoesAChangeNorBringsBackADeletedJob) {
  const int64_t job = AddJobs(eu, 3, "ERROR");
  const JobsWatch watch = WatchAll();
  eu.Do("POST", "/_sim/snapshot", "{}");
  Delete(job);
  eu.Transition(job + 1, "SCHEDULED");
  Pass(1);
  const size_t responses = watch.size();
  eu.Do("POST", "/_sim/freeze", "{}");
  Pass(5);
  EXPECT_EQ(watch.size(), responses);
  eu.Transition(job + 1, "RUNNING");
  eu.Do("POST", "/_sim/unfreeze", "{}");
  Pass(2.2);
  EXPECT_TRUE(SeenBy(watch).at(job).deleted);
  EXPECT_THAT(SeenBy(watch).at(job + 1).events, ElementsAre("SCHEDULED", "RUNNING"));
}

TEST_P(WatchJobsTest, EventsThatTheLogShowsLateAreNotLost) {
  const int64_t job = AddJobs(eu, 1, "RUNNING");
  const JobsWatch watch = WatchAll();
  eu.Set(R"({"hidden_events": 3})");
  eu.Transition(job, "STOPPING");
  eu.Transition(job, "STOPPED");
  Pass(4);
  eu.Set(R"({"hidden_events": 0})");
  Pass(1.2);
  EXPECT_THAT(SeenBy(watch).at(job).events, ElementsAre("STOPPING", "STOPPED"));
}

TEST_P(WatchJobsTest, ARebuiltControllersJobsAreDeletedAndItsNewOnesAreNew) {
  const int64_t job = AddJobs(eu, 2, "RUNNING");
  const JobsWatch watch = WatchAll();
  eu.Do("POST", "/_sim/reset", "{}");
  ASSERT_EQ(AddJobs(eu, 1, "SCHEDULED"), job);
  Pass(5);
  EXPECT_TRUE(watch.at(1).changes(0).deleted());
  EXPECT_THAT(SeenBy(watch).at(job).events, ElementsAre("SCHEDULED"));
  EXPECT_FALSE(SeenBy(watch).at(job).deleted);
  EXPECT_TRUE(SeenBy(watch).at(job + 1).deleted);
}

TEST_P(WatchJobsTest, AStreamOfAnOldJobHidesNoNewJobOfTheSameId) {
  const int64_t job = AddJobs(eu, 1, "RUNNING");
  const JobWatch old = Watch(job, "omit_progress: true");
  const JobsWatch watch = WatchAll();
  eu.listening = false;
  Pass(2);
  eu.Do("POST", "/_sim/reset", "{}");
  AddJobs(eu, 1, "SCHEDULED");
  const JobWatch fresh = Watch(job, "omit_progress: true");
  eu.listening = true;
  Pass(4);
  EXPECT_EQ(EndOf(old, 0).code(), kOutOfRange);
  EXPECT_EQ(EventIds(fresh), LogOf(job));
  EXPECT_THAT(SeenBy(watch).at(job).events, ElementsAre("SCHEDULED"));
}

TEST_P(WatchJobsTest, ADeletionDuringTheLastReadingWaitsOutOneGraceOnly) {
  const int64_t job = RunningJob();
  const JobsWatch watch = WatchAll("include_progress: true");
  Fail(ProgressRoute(), R"("delay_ms": 4000)");
  eu.Transition(job, "COMPLETED");
  Pass(1);
  Delete(job);
  clock.Advance(options.watch.deletion_grace + absl::Seconds(1.5));
  EXPECT_TRUE(SeenBy(watch).at(job).deleted);
}

TEST_P(WatchJobsTest, ADeniedRequestIsAnOutageAndNoDeletion) {
  options.controllers[0].forward_token = true;
  const int64_t job = RunningJob();
  const JobsWatch watch =
      Start<v1::WatchJobsResponse>("include_progress: true", {.amp_tokens = {{"eu", "ann"}}});
  Pass(0.5);
  std::vector<std::string> events;
  for (const std::string& route : {std::string("/jobs/{id}/events"), ProgressRoute(),
                                   std::string("/jobs/{id}/events/{event}")}) {
    Fail(route, R"("status": 403)");
    // A deployment's routes would stand in for the job's.
    if (route.ends_with("/events")) Fail("/materialized-datasets/**/events", R"("status": 403)");
    if (route == ProgressRoute()) Fail("/materialized-datasets/*/*/versions/*", R"("status": 403)");
    for (const char* status : {"ERROR", "SCHEDULED", "RUNNING"}) {
      eu.Transition(job, status);
      events.emplace_back(status);
    }
    Pass(3);
    EXPECT_TRUE(watch.last().controllers(0).has_outage()) << route;
    EXPECT_FALSE(SeenBy(watch).at(job).deleted) << route;
    eu.ClearFaults();
    Pass(2.2);
    EXPECT_FALSE(watch.last().controllers(0).has_outage()) << route;
    EXPECT_EQ(SeenBy(watch).at(job).events, events) << route;
  }
}

TEST_P(WatchJobsTest, ADeniedListStopsOnlyTheStreamOfEveryJob) {
  for (const bool forward_token : {false, true}) {
    options.controllers[0].forward_token = forward_token;
    gateway().core().Reconfigure(options);
    const CallOptions ann = {.amp_tokens = {{"eu", "ann"}}};
    const int64_t first = AddJobs(eu, 5, "RUNNING");
    eu.Fault(R"({"method": "GET", "route": "/jobs", "status": 403})");
    const JobsWatch all = Start<v1::WatchJobsResponse>("", ann);
    std::vector<JobWatch> watches;
    watches.reserve(5);
    for (int64_t job = first; job < first + 5; ++job) {
      watches.push_back(Watch(job, "omit_progress: true", ann));
    }
    Pass(3);
    if (forward_token) {
      EXPECT_EQ(EndOf(all, 0).code(), kPermissionDenied);
    } else {
      EXPECT_TRUE(all.last().controllers(0).has_outage());
      EXPECT_FALSE(all.last().controllers(0).caught_up());
    }
    EXPECT_FALSE(InOutage(watches[0]));
    eu.Transition(first, "COMPLETED");
    EXPECT_THAT(EndOf(watches[0]), IsOk());
    eu.Transition(first + 1, "COMPLETED");
    Delete(first + 1);
    EXPECT_THAT(EndOf(watches[1], 6), Fails(kNotFound, "JOB_NOT_FOUND"));
    eu.ClearFaults();
    Pass(1.2);
    EXPECT_TRUE(forward_token || all.last().controllers(0).caught_up());
  }
}

TEST_P(WatchJobsTest, AJobWithAnUnknownStatusIsPolledLikeAnyUnsettledOne) {
  const int64_t paused = AddJobs(eu, 4, "PAUSED");
  const int64_t last = AddJobs(eu, 5000, "COMPLETED") + 4999;
  std::vector<JobWatch> watches;
  for (const int64_t job : {paused, paused + 1, paused + 2, last - 2000, last}) {
    watches.push_back(Watch(job, "omit_progress: true follow: true"));
  }
  Pass(0.5);
  for (const char* status : {"FROZEN", "PAUSED", "FROZEN"}) {
    eu.Transition(paused, status);
    Pass(1.1);
    EXPECT_EQ(EventIds(watches[0]), LogOf(paused));
  }
  const JobsWatch watch = WatchAll();
  EXPECT_EQ(SeenBy(watch).size(), 4);
  for (const char* status : {"FROZEN", "PAUSED", "COMPLETED"}) {
    eu.Transition(paused + 3, status);
    Pass(1.1);
    EXPECT_EQ(SeenBy(watch).at(paused + 3).job.status_text(), status);
  }
}

TEST_P(WatchJobsTest, MadeUpEventsDelayNoWaitAndAreNoNews) {
  for (const char* status : {"COMPLETED", "FATAL"}) {
    for (const char* kept : {"{}", R"({"kept_events": 1})"}) {
      const int64_t job = AddJobs(eu, 1, status);
      eu.Do("POST", absl::StrCat("/_sim/jobs/", job, "/predate-log"), kept);
      EXPECT_THAT(EndOf(Wait(job), 0.1), IsOk()) << status << kept;
      const JobWatch one = Watch(job, "omit_progress: true");
      EXPECT_THAT(EndOf(one, 0.3), IsOk());
      EXPECT_EQ(one.last().events().rbegin()->status_text(), "SCHEDULED");

      const JobsWatch all = WatchAll("include_settled: true");
      eu.Transition(job, "RUNNING");
      Pass(1.2);
      EXPECT_THAT(SeenBy(all).at(job).events, ElementsAre("RUNNING")) << status << kept;
    }
  }
}

TEST_P(WatchJobsTest, ABulkDeleteThroughTheGatewayShowsAtOnce) {
  AddJobs(eu, 30, "COMPLETED");
  const JobsWatch watch = WatchAll();
  Must<v1::DeleteJobsResponse>("statuses: JOB_STATUS_COMPLETED");
  Pass(0.05);
  EXPECT_EQ(watch.last().changes_size(), 30);
}

TEST_P(WatchJobsTest, FiltersNarrowTheJobsAndTheProgressThatIsRead) {
  const int64_t job = RunningJob("acme/eth@1.0.0", R"({"end_block": "99"})");
  RunningJob("acme_two/eth@1.0.0", "{}", 5);
  const JobsWatch plain = WatchAll("dataset: 'acme/eth' kind: 'materialize-raw'");
  EXPECT_EQ(eu.Requests("GET " + ProgressRoute()), 0);
  const JobsWatch watch =
      WatchAll("namespace: 'acme' kind: 'materialize-raw' include_progress: true");
  EXPECT_EQ(eu.Requests("GET " + ProgressRoute()), 1);
  Fill(job, "[0, 49]");
  Pass(2.2);
  EXPECT_EQ(SeenBy(watch).size(), 1);
  EXPECT_EQ(SeenBy(watch).at(job).progress->fraction(), 0.5);
  EXPECT_EQ(
      SeenBy(WatchAll("dataset: 'acme/eth' include_progress: true")).at(job).progress->fraction(),
      0.5);
  Fill(job, "[0, 99]");
  eu.Transition(job, "COMPLETED");
  Pass(1.2);
  EXPECT_EQ(SeenBy(watch).at(job).progress->job_status(), v1::JOB_STATUS_COMPLETED);
  EXPECT_EQ(SeenBy(plain).size(), 1);
  EXPECT_FALSE(SeenBy(plain).at(job).progress.has_value());
  eu.ResetRequests();
  Pass(10);
  EXPECT_EQ(eu.Requests("GET " + ProgressRoute()), 0);
}

TEST_P(WatchJobsTest, BadFiltersAreRefused) {
  for (const char* request : {"namespace: 'A'", "dataset: 'a/b@1.0.0'", "controllers: 'mars'",
                              "controllers: ''", "namespace: 'a' dataset: 'b/c'"}) {
    EXPECT_EQ(EndOf(WatchAll(request), 0).code(), kInvalidArgument) << request;
  }
}

TEST_P(WatchJobsTest, AStalledReaderGetsEverythingOrAnExplicitError) {
  options.watch.max_backlog_bytes = 100'000;
  const int64_t job = AddJobs(eu, 1, "RUNNING");
  const JobsWatch prompt = WatchAll();
  const JobsWatch brief = WatchAll();
  const JobsWatch stalled = WatchAll();
  brief->Pause();
  stalled->Pause();
  for (const int count : {2, 10'000}) {
    AddEvents(job, count);
    Pass(1.2);
  }
  EXPECT_EQ(SeenBy(prompt).at(job).events.size(), 10'002);
  brief->Resume();
  Pass(17);
  EXPECT_EQ(SeenBy(brief).at(job).events.size(), 10'002);
  stalled->Resume();
  EXPECT_THAT(EndOf(stalled, 0.01), Fails(kResourceExhausted, "READER_TOO_SLOW"));
}

TEST_P(WatchJobsTest, AJobThatChangesDuringALongSnapshotComesOnceWithItsEvents) {
  const int64_t last = AddJobs(eu, 3500, "COMPLETED") + 3499;
  const JobsWatch watch = Start<v1::WatchJobsResponse>("include_settled: true");
  watch->Pause();
  Pass(0.5);
  EXPECT_FALSE(watch.last().controllers(0).caught_up());
  EXPECT_LT(watch->bytes()[0].size(), call::kMaxBatchBytes + 4096);
  eu.Transition(last, "SCHEDULED");
  Pass(1);
  watch->Resume();
  Pass(0.01);
  EXPECT_TRUE(watch.last().controllers(0).caught_up());
  EXPECT_EQ(watch.at(0).changes_size() + watch.at(1).changes_size(), 3500);
  EXPECT_THAT(SeenBy(watch).at(last).events, ElementsAre("SCHEDULED"));
}

TEST_P(WatchJobsTest, FollowsTheConfiguration) {
  const JobsWatch fleet = WatchAll();
  const JobsWatch named = WatchAll("controllers: 'eu'");
  const int64_t job = AddJobs(AddController("us"), 1, "RUNNING");
  gateway().core().Reconfigure(options);
  Pass(0.1);
  EXPECT_TRUE(SeenBy(fleet, "us").contains(job));
  EXPECT_EQ(named.size(), 1);

  options.controllers.erase(options.controllers.begin());
  gateway().core().Reconfigure(options);
  EXPECT_THAT(EndOf(named, 0.01), Fails(kUnavailable, "CONTROLLER_REMOVED"));
  EXPECT_TRUE(StaysOpen(fleet, 1));
  EXPECT_EQ(fleet.last().controllers_size(), 1);

  // The same name for another installation: the reader's jobs mean nothing there.
  options.controllers[0].urls = {"http://eu"};
  gateway().core().Reconfigure(options);
  EXPECT_THAT(EndOf(fleet, 0.01), Fails(kUnavailable, "CONTROLLER_REMOVED"));
}

}  // namespace
}  // namespace ampgw::test
