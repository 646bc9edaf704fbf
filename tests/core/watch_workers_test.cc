// What streams say when nothing can move.
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

class DeadWorkerTest : public StreamTest {
 protected:
  void Kill() { eu.Do("POST", "/_sim/workers/" + worker_ + "/kill"); }
  void Revive() { eu.Do("POST", "/_sim/workers/" + worker_ + "/start"); }
  SyncWatch Sync(const std::string& rest = "", const std::string& dataset = "acme/eth") {
    return Start<v1::WatchSyncResponse>("dataset: '" + dataset + "' " + rest);
  }

  const std::string worker_ = "worker-1";
};
INSTANTIATE_TEST_SUITE_P(Amp, DeadWorkerTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(DeadWorkerTest, StreamsSayThatTheWorkerIsDeadAndThatItIsBack) {
  const int64_t job = RunningJob();
  const JobWatch by_job = Watch(job);
  const SyncWatch by_dataset = Sync();
  Pass(4);
  EXPECT_EQ(by_job.size() + by_dataset.size(), 2);
  Kill();
  Pass(6);
  EXPECT_EQ(by_job.last().dead_worker().node_id(), worker_);
  EXPECT_EQ(by_dataset.last().dead_worker().node_id(), worker_);
  Pass(16);
  ASSERT_EQ(by_job.size(), 3) << "once, and then with each heartbeat";
  EXPECT_TRUE(by_job.last().dead_worker().has_heartbeat_at());
  Revive();
  Pass(3.2);
  EXPECT_FALSE(by_job.last().has_dead_worker());
  EXPECT_FALSE(by_dataset.last().has_dead_worker());
}

TEST_P(DeadWorkerTest, WatchJobsListsTheDeadWorkersOfTheJobsThatItWatches) {
  const int64_t job = RunningJob();
  const auto watch = [this](const std::string& request) {
    return Start<v1::WatchJobsResponse>(request);
  };
  const auto dead = [](const JobsWatch& one) {
    return one.last().controllers(0).dead_workers_size();
  };
  const std::string request = "namespace: 'acme' kind: 'materialize-raw' ";
  const JobsWatch ours = watch(request);
  const JobsWatch others = watch("namespace: 'other'");
  Pass(1);
  const std::string token = ours.last().resume_token();
  Kill();
  Pass(6);
  ASSERT_EQ(dead(ours), 1);
  EXPECT_EQ(ours.last().controllers(0).dead_workers(0).node_id(), worker_);
  EXPECT_EQ(dead(others), 0);
  const JobsWatch resumed = watch(request + From(token));
  Pass(1);
  EXPECT_EQ(dead(resumed), 1);
  Revive();
  Pass(3.2);
  EXPECT_EQ(dead(ours), 0);
  Kill();
  Pass(7);
  EXPECT_EQ(dead(ours), 1);
  eu.Transition(job, "STOPPED");
  Pass(1.2);
  EXPECT_EQ(dead(ours), 0);
}

TEST_P(DeadWorkerTest, TheFirstResponseSaysSo) {
  const int64_t job = RunningJob();
  Kill();
  Fail("/workers", R"("delay_ms": 200)");
  const JobWatch by_job = Watch(job, "omit_progress: true");
  const SyncWatch by_dataset = Sync();
  Pass(0.4);
  EXPECT_TRUE(by_job.at(0).has_dead_worker());
  EXPECT_TRUE(by_dataset.at(0).has_dead_worker());
}

TEST_P(DeadWorkerTest, AllStreamsShareOneRequestAndSettledJobsNeedNone) {
  const int64_t job = RunningJob();
  std::vector<JobWatch> watches;
  watches.reserve(100);
  for (int index = 0; index < 100; ++index) watches.push_back(Watch(job, "follow: true"));
  const SyncWatch sync = Sync();
  Kill();
  const auto lists_in_30s = [this] {
    Pass(2);
    eu.ResetRequests();
    Pass(30);
    return eu.Requests("GET /workers");
  };
  const int running = lists_in_30s();
  eu.Transition(job, "STOPPED");
  const int settled = lists_in_30s();
  EXPECT_NEAR(running - settled, 10, 1);
  EXPECT_FALSE(watches[0].last().has_dead_worker());
  EXPECT_FALSE(sync.last().has_dead_worker());
}

TEST_P(DeadWorkerTest, AListThatFailsIsNoOutageAndChangesNothing) {
  const JobWatch watch = Watch(RunningJob());
  Kill();
  Pass(1);
  Fail("/workers", R"("status": 200, "body": "{}")");
  Pass(20);
  EXPECT_TRUE(watch.last().has_dead_worker());
  EXPECT_FALSE(InOutage(watch));
}

TEST_P(DeadWorkerTest, AStallCarriesTheDiagnosis) {
  const int64_t job = RunningJob();
  const std::string request = "until_block: 99 stall_timeout { seconds: 10 }";
  const auto verdict_of = [this](const SyncWatch& watch) {
    EXPECT_THAT(EndOf(watch, 11), Fails(kFailedPrecondition, "STALLED"));
    return call::InfoOf(EndOf(watch)).verdict;
  };
  Fill(job, "[0, 9]", "*", 3600);
  EXPECT_EQ(verdict_of(Sync(request)), "SYNC_VERDICT_UNKNOWN");

  eu.Register("acme/gas@1.0.0", DerivedManifest("acme/eth@1.0.0"));
  const int64_t derived = eu.Deploy("acme/gas@1.0.0");
  eu.Transition(derived, "RUNNING");
  Fill(derived, "[0, 9]", "*", 3600);
  EXPECT_EQ(verdict_of(Sync(request, "acme/gas")), "SYNC_VERDICT_BLOCKED_ON_DEPENDENCY");

  Kill();
  std::vector<SyncWatch> watches;
  watches.reserve(200);
  for (int index = 0; index < 200; ++index) watches.push_back(Sync(request));
  Pass(9);
  eu.ResetRequests();
  for (const SyncWatch& watch : watches) EXPECT_EQ(verdict_of(watch), "SYNC_VERDICT_WORKER_DEAD");
  EXPECT_THAT(EndOf(watches[0]), Says("Start that worker again"));
  EXPECT_LE(eu.Requests(), 15);
}

TEST_P(DeadWorkerTest, HeartbeatsGoOnDuringADiagnosis) {
  RunningJob();
  const SyncWatch watch = Sync("stall_timeout { seconds: 12 }");
  Pass(1);
  Fail("/revisions", R"("hang": true)");
  Pass(13);
  const size_t before = watch.size();
  Pass(2);
  EXPECT_FALSE(watch->done());
  EXPECT_EQ(watch.size(), before + 1);
  EXPECT_THAT(EndOf(watch, 3), Fails(kFailedPrecondition, "STALLED"));
}

TEST_P(DeadWorkerTest, ADiagnosisThatHangsDoesNotHideTheStall) {
  RunningJob();
  const SyncWatch watch = Sync("stall_timeout { seconds: 10 }");
  Pass(1);
  Fail("/revisions", R"("hang": true)");
  EXPECT_THAT(EndOf(watch, 15), Fails(kFailedPrecondition, "STALLED"));
  EXPECT_EQ(call::InfoOf(EndOf(watch)).verdict, "SYNC_VERDICT_UNKNOWN");
}

}  // namespace
}  // namespace ampgw::test
