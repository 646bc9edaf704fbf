#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

TEST_F(Ampgw, AlignsEveryPageInOneTableAndWarnsOnStandardError) {
  Reply<v1::ListWorkersResponse>(
      "workers { node_id: '東京-1' controller: 'eu' live: true } next_page_token: 'a'");
  fake_->Reply(Parse<v1::ListWorkersResponse>(R"(
      workers { node_id: 'worker-two' controller: 'eu' heartbeat_at { seconds: 60 } }
      unreachable { controller: 'us' message: 'refused' })"),
               {amp::gateway::CacheState::kStale, absl::Seconds(75)});
  EXPECT_EQ(Run("workers list --allow-partial"), ExitCode::kSuccess);
  EXPECT_EQ(out_,
            "WORKER      CONTROLLER  LIVE  HEARTBEAT\n"
            "東京-1      eu          yes   -\n"
            "worker-two  eu          no    1970-01-01T00:01:00Z\n");
  EXPECT_EQ(err_,
            "warning: the rows of controller \"us\" are missing: refused\n"
            "warning: this answer is stale: a controller is down, and it is from 1m15s ago\n");
}

TEST_F(Ampgw, PrintsAnIncompleteListAndFails) {
  for (const char* line : {"jobs list", "jobs list --json", "jobs list --limit 1"}) {
    Reply<v1::ListJobsResponse>("jobs { id: 4242 } unreachable { controller: 'us' }");
    EXPECT_EQ(Run(line), ExitCode::kControllerUnreachable) << line;
    EXPECT_THAT(out_, HasSubstr("4242"));
    EXPECT_THAT(err_, HasSubstr("--allow-partial"));
  }
}

TEST_F(Ampgw, SaysWhenALimitLeftRowsOut) {
  Reply<v1::ListJobsResponse>("next_page_token: 'abc'");
  Run("jobs list --limit 1");
  EXPECT_EQ(err_, "There is more: add --page-token=abc\n");
}

TEST_F(Ampgw, ShowsDetailsWithAmpsOwnStatusAndNoUnsetValue) {
  Reply<v1::GetJobResponse>("job { id: 4 status_text: 'PAUSED' error { causes: ['a', 'b'] } }");
  Run("jobs get 4");
  EXPECT_EQ(out_, "id:      4\nstatus:  PAUSED\nerror:\n  causes:  a, b\n");
}

TEST_F(Ampgw, LetsNoTextSteerTheTerminal) {
  const std::string text = R"(a\033[2J\302\233\r\n\342\200\256)";
  const std::string shown = R"(a\u001b[2J\u009b\u000d\u000a\u202e)";
  Reply<v1::ListWorkersResponse>("workers { node_id: '" + text + "' } unreachable { message: '" +
                                 text + "' }");
  Run("workers list");
  EXPECT_THAT(out_, HasSubstr(shown));
  EXPECT_THAT(err_, HasSubstr(shown));
  Reply<v1::GetWorkerResponse>("worker { node_id: '" + text + "' }");
  Run("workers get w --json");
  EXPECT_THAT(out_, HasSubstr(R"("node_id":"a\u001b[2J\u009b\r\n\u202e")"));
  fake_->Fail<v1::GetWorkerRequest>(absl::InternalError("\x1b]0;x\a\x9b"));
  Run("workers get w");
  EXPECT_EQ(err_, "error: \\u001b]0;x\\u0007\uFFFD\n");
}

constexpr char kDiamond[] = R"(
    anchor: 'a/top@1'
    nodes { dataset: 'a/top@1' kind: 'manifest' resolved_hash: 'h' }
    nodes { dataset: 'a/mid@1' kind: 'manifest' }
    nodes { dataset: 'a/raw@1' status: LINEAGE_NODE_STATUS_MISSING }
    nodes { dataset: 'a/user@1' kind: 'manifest' }
    edges { source: 'a/mid@1' target: 'a/top@1' alias: 'm' }
    edges { source: 'a/raw@1' target: 'a/mid@1' alias: 'r' }
    edges { source: 'a/raw@1' target: 'a/top@1' alias: 'r"' }
    edges { source: 'a/top@h' target: 'a/user@1' alias: 't' resolved_source: 'a/top@h' })";

TEST_F(Ampgw, DrawsLineageAsATree) {
  Reply<v1::GetDatasetLineageResponse>(kDiamond);
  Run("datasets lineage a/top@1 --direction both");
  EXPECT_EQ(out_, R"(a/top@1  derived
reads
├── a/mid@1  derived  (as m)
│   └── a/raw@1  missing  (as r)
└── a/raw@1  missing  (as r"; see above)
is read by
└── a/user@1  derived  (as t)
)");
}

TEST_F(Ampgw, LineageAsJsonKeepsAmpsNameForDerived) {
  Reply<v1::GetDatasetLineageResponse>(kDiamond);
  Run("datasets lineage a/top@1 --json");
  EXPECT_THAT(out_, HasSubstr(R"("kind":"manifest")"));
  EXPECT_THAT(out_, Not(HasSubstr("derived")));
}

TEST_F(Ampgw, DrawsLineageForGraphviz) {
  Reply<v1::GetDatasetLineageResponse>(kDiamond);
  Run("datasets lineage a/top@1 --dot");
  EXPECT_THAT(out_, HasSubstr(R"("a/raw@1" [style=dashed];)"));
  EXPECT_THAT(out_, HasSubstr(R"("a/raw@1" -> "a/top@1" [label="r\""];)"));
  EXPECT_THAT(out_, HasSubstr(R"("a/top@1" -> "a/user@1")"));
}

TEST_F(Ampgw, DrawsACycleOnceAndWarns) {
  Reply<v1::GetDatasetLineageResponse>(R"(anchor: 'x' cycles: ['x', 'y']
      edges { source: 'y' target: 'x' alias: 'y' } edges { source: 'x' target: 'y' alias: 'x' })");
  Run("datasets lineage x");
  EXPECT_THAT(out_, HasSubstr("└── y  (as y)\n    └── x  (as x; see above)\n"));
  EXPECT_EQ(err_, "warning: in a cycle: x, y\n");
}

TEST_F(Ampgw, GivesTheAdviceBeforeTheFacts) {
  Reply<v1::DiagnoseSyncResponse>(R"(
      verdict: SYNC_VERDICT_BLOCKED_ON_DEPENDENCY advice: 'Deploy a/raw further.'
      dependency { dataset: 'a/raw@1' synced_block: 1200 })");
  Run("sync diagnose a/top");
  EXPECT_EQ(out_,
            "Verdict: blocked on dependency\nDeploy a/raw further.\n\n"
            "dependency  a/raw@1 at block 1,200\n");
}

TEST_F(Ampgw, StatusShowsTheControllersWhenAllAreDown) {
  Reply<v1::ListControllersResponse>(
      "controllers { name: 'eu' error: 'refused' breaker: BREAKER_STATE_OPEN }"
      "controllers { name: 'us' error: 'HTTP 401' breaker: BREAKER_STATE_CLOSED }");
  for (int attempt = 0; attempt < 4; ++attempt) {
    fake_->Fail<v1::ListDatasetHealthRequest>(
        Error(absl::StatusCode::kUnavailable, "CONTROLLER_DOWN"));
  }
  EXPECT_EQ(Run("status"), ExitCode::kControllerUnreachable);
  EXPECT_THAT(out_, HasSubstr("eu          down   -      -             refused"));
  EXPECT_THAT(out_, HasSubstr("us          error  -      -             HTTP 401"));
}

constexpr char kRunning[] = R"(
    job { controller: 'eu' id: 4 status_text: 'RUNNING' node_id: 'w' }
    progress { tables { name: 'logs' synced_ranges { end: 620 } current_block: 620 fraction: 0.62
                        blocks_per_second: 1000 time_left { seconds: 3 nanos: 1 } } })";
constexpr char kCompleted[] =
    "job { controller: 'eu' id: 4 status: JOB_STATUS_COMPLETED status_text: 'COMPLETED' }";

TEST_F(Ampgw, FollowsADeployFromItsTokenInPlainLines) {
  Reply<v1::DeployDatasetResponse>(R"(outcome: DEPLOY_OUTCOME_RESTARTED resume_token: 't'
      job { controller: 'eu' id: 3 } sync_job { controller: 'eu' id: 4 })");
  Stream<v1::WatchJobResponse>({kRunning, "", kRunning, kCompleted});
  EXPECT_EQ(Run("datasets deploy a/b@1 --end-block 1000 --wait"), ExitCode::kSuccess);
  EXPECT_EQ(out_,
            "Deployed a/b@1: job eu/4 restarted.\n"
            "1970-01-01T00:00:00Z  job eu/4  RUNNING on w\n"
            "logs: block 620, 62%, 1,000 blocks/s, 4s left\n"
            "1970-01-01T00:00:00Z  job eu/4  COMPLETED\n"
            "Job eu/4 completed.\n");
  EXPECT_THAT(Sent<v1::WatchJobRequest>().at(0), HasSubstr(R"(id: 4 } resume_token: "t")"));
}

TEST_F(Ampgw, FollowsADeployByHashWhenItsJobWasNotFound) {
  Reply<v1::DeployDatasetResponse>("job { controller: 'eu' id: 3 } manifest_hash: 'c0de'");
  Run("datasets deploy a/b@latest --latest --wait");
  EXPECT_THAT(Sent<v1::WatchSyncRequest>(),
              ElementsAre(R"(dataset: "a/b@c0de" controller: "eu" until_completed: true )"
                          "wait_for_job: true"));
}

TEST_F(Ampgw, ReportsAnOutageOnceAndItsEnd) {
  const char* outage = "outage { controller: 'eu' message: 'refused' }";
  Stream<v1::WatchJobResponse>({outage, outage, kCompleted});
  Run("jobs watch eu/4 --json");
  EXPECT_EQ(std::count(out_.begin(), out_.end(), '\n'), 3);
  EXPECT_EQ(err_,
            "warning: controller \"eu\" has not answered since 1970-01-01T00:00:00Z: refused\n"
            "Controller \"eu\" answers again.\n");
}

TEST_F(Ampgw, ReportsADeadWorkerOnceAndItsReturn) {
  const char* dead = "dead_worker { node_id: 'w' }";
  const std::string silent =
      " has sent no heartbeat since 1970-01-01T00:00:00Z, so its jobs cannot move\n";
  const std::string returned = "Worker \"w\" is back, or no watched job needs it.\n";
  const std::string told = absl::StrCat("warning: worker \"w\"", silent, returned);
  for (const char* line : {"jobs watch eu/4", "jobs wait eu/4"}) {
    Stream<v1::WatchJobResponse>({dead, dead, "", kCompleted});
    Run(line);
    EXPECT_EQ(err_, told) << line;
  }
  Stream<v1::WatchSyncResponse>({dead, ""});
  Run("sync watch a/b");
  EXPECT_EQ(err_, told);
  const char* stuck =
      "controllers { controller: 'eu' caught_up: true dead_workers { node_id: 'w' } }";
  Stream<v1::WatchJobsResponse>({stuck, "controllers { controller: 'eu' }", stuck,
                                 "controllers { controller: 'eu' caught_up: true }"});
  Run("jobs watch-all");
  EXPECT_EQ(err_, absl::StrCat("warning: worker \"w\" of eu", silent, returned));
}

TEST_F(Ampgw, ReconnectsOnlyToAGatewayThatHasAnswered) {
  const absl::Status lost = Error(absl::StatusCode::kUnavailable, "GATEWAY_UNREACHABLE");
  for (const char* line : {"jobs watch 4", "jobs wait 4"}) {
    Stream<v1::WatchJobResponse>({}, lost);
    EXPECT_EQ(Run(line), ExitCode::kGatewayUnreachable);
    Stream<v1::WatchJobResponse>({kRunning}, lost);
    Stream<v1::WatchJobResponse>({kCompleted});
    EXPECT_EQ(Run(line), ExitCode::kSuccess);
    EXPECT_EQ(err_, "warning: it broke; reconnecting\nReconnected.\n");
  }
}

TEST_F(Ampgw, FailsWithTheCauseOfAJobThatDidNotComplete) {
  Stream<v1::WatchJobResponse>({R"(job { controller: 'eu' id: 4 status: JOB_STATUS_FATAL
      status_text: 'FATAL' error { error_code: 'NO_PROVIDER' summary: 'none for mainnet' } })"});
  EXPECT_EQ(Run("jobs wait eu/4"), ExitCode::kJobFailed);
  EXPECT_THAT(err_, HasSubstr("job eu/4 ended as FATAL: NO_PROVIDER: none for mainnet"));
}

}  // namespace
}  // namespace ampgw::cli
