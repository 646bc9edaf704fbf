// WatchSync's resume token. Each resume is on a replica that has seen nothing.
#include "server/call/token.h"
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

class SyncResumeTest : public StreamTest {
 protected:
  SyncWatch Sync(const std::string& request) { return Start<v1::WatchSyncResponse>(request); }
  // Ends `watch`, and gives its last token.
  static std::string Leave(const SyncWatch& watch) {
    watch->Cancel();
    return watch.last().resume_token();
  }
  SyncWatch Resume(const std::string& request, const std::string& token) {
    return replicas_.emplace_back(NewReplica())
        ->Start<v1::WatchSyncResponse>(
            *RequestFor(*v1::WatchSyncResponse::descriptor(), From(token) + request), {});
  }
  Ids LogAfter(int64_t job, size_t events) {
    const Ids log = LogOf(job);
    return {log.begin() + static_cast<ptrdiff_t>(events), log.end()};
  }

 private:
  std::vector<std::unique_ptr<CoreGateway>> replicas_;
};
INSTANTIATE_TEST_SUITE_P(Amp, SyncResumeTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(SyncResumeTest, ItKeepsItsHashAndGetsEachEventOnce) {
  const int64_t job = RunningJob();
  const std::string request = "dataset: 'acme/eth' until_block: 9";
  const SyncWatch first = Sync(request);
  Pass(0.5);
  eu.Transition(job, "ERROR");
  Pass(1.5);
  const std::string token = Leave(first);
  AddEvents(job, 4);
  Fill(RunningJob("acme/eth@2.0.0", "{}", 5), "[5, 99]");

  const SyncWatch second = Resume(request, token);
  EXPECT_TRUE(StaysOpen(second, 5));
  Fill(job, "[0, 9]");
  ASSERT_THAT(EndOf(second, 3), IsOk());
  EXPECT_EQ(second.last().dataset(), first.last().dataset());
  Ids seen = EventIds(first);
  for (const int64_t id : EventIds(second)) seen.push_back(id);
  EXPECT_EQ(seen, LogAfter(job, 2));
  for (const auto& response : second.responses()) EXPECT_NE(response.resume_token(), "");
}

TEST_P(SyncResumeTest, ItGoesOnWithItsJobWhenAmpDeniesTheSearchForIt) {
  const int64_t job = RunningJob("other/name@1.0.0");
  eu.Register("acme/eth@1.0.0", RawManifest());
  const std::string request = "dataset: 'acme/eth' until_block: 9";
  const SyncWatch first = Sync(request);
  Pass(0.5);
  Fail("/revisions", R"("status": 403)");
  const SyncWatch second = Resume(request, Leave(first));
  EXPECT_TRUE(StaysOpen(second, 5));
  Fill(job, "[0, 9]");
  EXPECT_THAT(EndOf(second, 3), IsOk());
}

TEST_P(SyncResumeTest, ItGetsTheLastEventsOfAJobThatLostTheTablesMeanwhile) {
  const int64_t job = RunningJob();
  const SyncWatch first = Sync("dataset: 'acme/eth'");
  Pass(0.5);
  const std::string token = Leave(first);
  eu.Transition(job, "STOPPED");
  const int64_t taker = RunningJob("other/name@1.0.0");
  const SyncWatch second = Resume("dataset: 'acme/eth'", token);
  Pass(1);
  Ids expected = LogAfter(job, 2);
  for (const int64_t id : LogOf(taker)) expected.push_back(id);
  EXPECT_EQ(EventIds(second), expected);

  // When the first job takes them back, its earlier events do not come again.
  const std::string later = Leave(second);
  eu.Transition(taker, "STOPPED");
  eu.Deploy("acme/eth@1.0.0");
  eu.Transition(job, "RUNNING");
  const SyncWatch third = Resume("dataset: 'acme/eth'", later);
  Pass(1);
  expected = LogAfter(taker, 2);
  for (const int64_t id : LogAfter(job, 3)) expected.push_back(id);
  EXPECT_EQ(EventIds(third), expected);
}

TEST_P(SyncResumeTest, ReconnectingHidesNoStall) {
  const int64_t job = RunningJob();
  const std::string request = "dataset: 'acme/eth' until_block: 99 stall_timeout { seconds: 10 }";
  SyncWatch watch = Sync(request);
  Pass(4);
  const std::string token = Leave(watch);
  // An advance while the reader is away counts from when it is seen.
  Fill(job, "[0, 9]");
  Pass(20);
  watch = Resume(request, token);
  for (int hop = 0; hop < 3; ++hop) {
    ASSERT_TRUE(StaysOpen(watch, 3));
    watch = Resume(request, Leave(watch));
  }
  EXPECT_TRUE(StaysOpen(watch, 0.9));
  EXPECT_THAT(EndOf(watch, 0.5), Fails(kFailedPrecondition, "STALLED"));
}

TEST_P(SyncResumeTest, FailuresWhileTheReaderWasAwayCount) {
  const int64_t job = RunningJob();
  const std::string request = "dataset: 'acme/eth' until_block: 99 max_failures: 1";
  const SyncWatch first = Sync(request);
  Pass(0.5);
  const std::string token = Leave(first);
  for (const char* status : {"ERROR", "SCHEDULED", "RUNNING"}) eu.Transition(job, status);
  const SyncWatch second = Resume(request, token);
  EXPECT_THAT(EndOf(second), Fails(kFailedPrecondition, "TOO_MANY_FAILURES"));
  EXPECT_EQ(EventIds(second), LogAfter(job, 2));
  EXPECT_TRUE(StaysOpen(Sync(request), 5)) << "a new watch takes the job for mended";
}

TEST_P(SyncResumeTest, ATokenFromBeforeTheTargetWasFoundKeepsItsStart) {
  const int64_t job = RunningJob();
  Pass(1);
  eu.listening = false;
  const SyncWatch first = Sync("dataset: 'acme/eth'");
  Pass(3);
  ASSERT_TRUE(InOutage(first));
  const std::string token = Leave(first);
  eu.Transition(job, "ERROR");
  Pass(1);
  eu.listening = true;
  const SyncWatch second = Resume("dataset: 'acme/eth'", token);
  Pass(1);
  EXPECT_EQ(EventIds(second), LogAfter(job, 2));
}

TEST_P(SyncResumeTest, ItOutlastsItsDatasetsNameAndReportsADeletedJob) {
  const int64_t job = RunningJob();
  eu.Register("keeps/manifest", RawManifest());
  const std::vector<std::string> requests = {"dataset: 'acme/eth'",
                                             absl::StrCat("sync_job { id: ", job, " }")};
  const SyncWatch by_dataset = Sync(requests[0]);
  const SyncWatch by_job = Sync(requests[1]);
  Pass(0.5);
  const std::vector<std::string> tokens = {Leave(by_dataset), Leave(by_job)};
  eu.Do("DELETE", "/datasets/acme/eth");
  for (const size_t index : {0, 1})
    EXPECT_TRUE(StaysOpen(Resume(requests[index], tokens[index]), 2));
  eu.Transition(job, "STOPPED");
  Delete(job);
  for (const size_t index : {0, 1}) {
    EXPECT_THAT(EndOf(Resume(requests[index], tokens[index]), 6),
                Fails(kFailedPrecondition, "JOB_DELETED"));
  }
}

TEST_P(SyncResumeTest, AJobThatCannotBeLookedUpIsNotCalledMissing) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  eu.Register("keeps/manifest", RawManifest());
  const SyncWatch before = Sync("dataset: 'acme/eth' wait_for_job: true");
  Pass(16);
  const std::string token = Leave(before);
  RunningJob();
  eu.Do("DELETE", "/datasets/acme/eth");
  Fail("/revisions", R"("status": 403)");
  const SyncWatch after = Resume("dataset: 'acme/eth'", token);
  EXPECT_TRUE(StaysOpen(after, 3));
  // Older releases list a deleted dataset's jobs.
  EXPECT_EQ(after.last().has_outage(), GetParam() == "2026-11");
  eu.ClearFaults();
  Pass(3);
  EXPECT_FALSE(after.last().has_outage());
  const auto responses = after.responses();
  EXPECT_TRUE(std::ranges::any_of(responses, &v1::WatchSyncResponse::has_job));
}

TEST_P(SyncResumeTest, ALogThatLagsBehindTheTokenIsWaitedFor) {
  const int64_t job = RunningJob();
  eu.End(job, "FATAL");
  eu.Do("POST", "/_sim/snapshot");
  eu.Deploy("acme/eth@1.0.0");
  const std::string request = "dataset: 'acme/eth' until_block: 9";
  const SyncWatch first = Sync(request);
  Pass(0.5);
  const std::string token = Leave(first);
  eu.Do("POST", "/_sim/freeze");
  const SyncWatch second = Resume(request, token);
  EXPECT_TRUE(StaysOpen(second, 9)) << "the earlier run's FATAL ends nothing";
  EXPECT_THAT(EndOf(second, 2), Fails(kOutOfRange, "RESUME_TOKEN_AHEAD"));
}

TEST_P(SyncResumeTest, AReplicaThatLagsAfterTheCatchingUpDoesNotTakeTheJobBack) {
  const int64_t job = RunningJob();
  const std::string request = "dataset: 'acme/eth' until_block: 9";
  const SyncWatch first = Sync(request);
  Pass(0.5);
  const std::string token = Leave(first);
  eu.End(job, "FATAL");
  eu.Do("POST", "/_sim/snapshot");
  eu.Deploy("acme/eth@1.0.0");
  eu.tamper = [](const ampsim::Request& asked, ampsim::Reply& reply) {
    if (absl::StartsWith(asked.target, "/revisions")) reply.delay = absl::Seconds(1);
  };
  const SyncWatch second = Resume(request, token);
  Pass(0.9);
  ASSERT_EQ(EventIds(second), LogAfter(job, 2));
  eu.Do("POST", "/_sim/freeze");
  EXPECT_TRUE(StaysOpen(second, 2));
  for (const auto& response : second.responses()) {
    EXPECT_NE(response.job().status(), v1::JOB_STATUS_FATAL);
  }
  eu.tamper = nullptr;
}

TEST_P(SyncResumeTest, ADatasetsNameNeedNotBeAscii) {
  const std::string request = "dataset: 'acme/eth²'";
  eu.listening = false;
  const SyncWatch first = Sync(request);
  Pass(3);
  ASSERT_TRUE(InOutage(first));
  const SyncWatch second = Resume(request, Leave(first));
  ASSERT_TRUE(StaysOpen(second, 3));
  EXPECT_EQ(second.last().resume_token(), first.last().resume_token());
}

TEST_P(SyncResumeTest, ATokenOfSomethingElseIsRefused) {
  AddController("us");
  const int64_t job = RunningJob();
  const std::string request = "dataset: 'acme/eth@1.0.0' controller: 'eu'";
  const SyncWatch first = Sync(request);
  const JobWatch of_job = Watch(job);
  Pass(0.5);
  const std::string token = Leave(first);
  for (const std::string& other :
       std::vector<std::string>{"dataset: 'acme/eth@2.0.0'", "dataset: 'acme/btc@1.0.0'",
                                "dataset: 'acme/eth@1.0.0' controller: 'us'",
                                absl::StrCat("sync_job { controller: 'eu' id: ", job, " }")}) {
    EXPECT_THAT(EndOf(Resume(other, token)), Fails(kOutOfRange, "RESUME_TOKEN_MISMATCH")) << other;
  }
  for (const std::string& damaged :
       {token.substr(1), token + "A", of_job.last().resume_token(), call::SealToken("s1", {"x"}),
        call::SealToken("s1", {"acme/eth@1.0.0", "1", "eu", "acme/eth@../..", "0", "", ""}),
        call::SealToken("s1", {"acme/eth\xB2@1.0.0", "1", "", "", "0", "", ""}),
        call::SealToken("s1", {"acme/eth\n@1.0.0", "1", "", "", "0", "", ""}),
        call::SealToken("s1", {"acme/eth@1.0.0", "1e3", "", "", "0", "", ""})}) {
    EXPECT_THAT(EndOf(Resume(request, damaged)), Fails(kInvalidArgument, "INVALID_RESUME_TOKEN"));
  }
  EXPECT_TRUE(StaysOpen(Resume("dataset: '" + first.last().dataset() + "'", token), 2));
}

TEST_P(SyncResumeTest, ReadersThatResumeTogetherShareTheirRequests) {
  const int64_t job = RunningJob();
  const SyncWatch first = Sync("dataset: 'acme/eth'");
  Pass(0.5);
  const std::string request = "dataset: 'acme/eth' " + From(Leave(first));
  AddEvents(job, 2);
  Pass(10);
  eu.ResetRequests();
  std::vector<SyncWatch> watches(1000, first);
  for (SyncWatch& watch : watches) watch = Sync(request);
  Pass(0.9);
  EXPECT_LE(eu.Requests(), 12);
  RecordProperty("requests", eu.Requests());
  for (const SyncWatch& watch : watches) ASSERT_EQ(EventIds(watch).size(), 2);
}

}  // namespace
}  // namespace ampgw::test
