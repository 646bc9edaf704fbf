// Deployments in 2026-11, as its users have reported them and as sim/README.md infers the rest.

#include <algorithm>

#include "sim/text.h"
#include "tests/conformance/sim_fixture.h"

namespace ampsim {
namespace {

class Deployments : public SimFixture {
 protected:
  static constexpr const char* kReader = "/materialized-datasets/acme/reader/versions/1.0.0";

  Deployments() : SimFixture("2026-11") {}

  // Such as "RUNNING ERROR": the composite's, then the materialize job's.
  std::string Statuses() {
    const Json basic = Get(absl::StrCat(kEthDeployment, "?view=basic"));
    return basic.value("status", "") + " " + basic["materialization"].value("status", "");
  }
  Json Events() { return Get(absl::StrCat(kEthDeployment, "/events")); }
  Json Blocks(const char* deployment = kEthDeployment) {
    return Get(deployment)["materialization"]["progress"]["tables"]["blocks"];
  }
  int64_t Watermark(const char* deployment = kEthDeployment) {
    return Blocks(deployment)["watermark_timestamp"];
  }
  std::string Probe(const char* body) {
    return ErrorOf(
        Send("POST", "/materialized-datasets/_/x/versions/" + std::string(64, '0'), body));
  }
  Reply SendWithToken(const char* method, const std::string& target, const std::string& token) {
    return Send({method,
                 target,
                 {{"authorization", "Bearer " + token}, {"content-type", "application/json"}},
                 "{}"});
  }
};

TEST_F(Deployments, ADeployMakesThreeJobsAtOneTime) {
  const Reply reply = Send("POST", kEthDeployment, R"({"concurrency": 4, "verify": "ethereum"})");
  EXPECT_EQ(reply.status, 202);
  EXPECT_EQ(reply.body, R"({"id":1})");
  const Json composite = Get("/jobs/1");
  EXPECT_EQ(composite["descriptor"], R"({"kind": "composite"})"_j);
  EXPECT_EQ(composite["node_id"], "controller");
  const Json parts = Get(absl::StrCat(kEth, "/jobs"))["jobs"];
  EXPECT_EQ(Each(parts, "id"), "[2, 3]"_j);
  EXPECT_EQ(parts[0]["descriptor"]["max_writers"], 4);
  EXPECT_THAT(Each(parts, "created_at"), testing::Each(composite["created_at"]));

  const Json jobs = Events()["jobs"];
  EXPECT_EQ(Each(jobs, "job_id"), "[1, 2, 3]"_j);
  EXPECT_EQ(Each(jobs, "kind"), R"(["composite", "materialize-raw", "gc"])"_j);
  const std::string dataset = ":acme/eth@" + Get(kEth).value("manifest_hash", "");
  EXPECT_EQ(jobs[0]["idempotency_key"], composite["idempotency_key"]);
  EXPECT_NE(jobs[0]["idempotency_key"], Sha256("composite" + dataset));
  EXPECT_EQ(jobs[1]["idempotency_key"], Sha256("materialize-raw" + dataset));
  EXPECT_EQ(jobs[2]["idempotency_key"], Sha256("gc" + dataset));
}

TEST_F(Deployments, TheCompositeStartsFirstAndEndsASecondLate) {
  Materialize(R"({"end_block": "50"})");
  Wait(absl::Seconds(1));
  EXPECT_EQ(Statuses(), "RUNNING COMPLETED");
  EXPECT_EQ(StatusOf(3), "COMPLETED");
  Wait(absl::Milliseconds(200));
  EXPECT_EQ(Get(absl::StrCat(kEthDeployment, "?view=basic")),
            R"({"id": 1, "status": "COMPLETED",
                "materialization": {"job_id": 2, "status": "COMPLETED"}})"_j);
  const Json events = Events()["events"];
  EXPECT_EQ(Each(events, "id"), "[1, 2, 3, 4, 5, 6, 7, 8, 9]"_j);
  EXPECT_EQ(Each(events, "job_id"), "[1, 2, 3, 1, 2, 3, 2, 3, 1]"_j);
  EXPECT_EQ(events[8], R"({"id": 9, "job_id": 1, "created_at": "2027-01-15T08:00:01.200+00:00",
                           "node_id": "controller", "event_type": "COMPLETED"})"_j);
  Wait(absl::Minutes(62));
  EXPECT_EQ(History(2).size(), 3);
  EXPECT_EQ(History(3).size(), 6);
}

TEST_F(Deployments, TheCompositeFollowsAJobThatATestSteers) {
  Set(R"({"manual": true})");
  Materialize();
  Wait(absl::Seconds(5));
  EXPECT_EQ(Statuses(), "SCHEDULED SCHEDULED");
  Post("/_sim/jobs/2/transition", R"({"status": "RUNNING"})");
  Post("/_sim/jobs/2/transition", R"({"status": "FATAL"})");
  EXPECT_EQ(Statuses(), "RUNNING FATAL");
  Wait(absl::Seconds(1));
  EXPECT_EQ(Statuses(), "FATAL FATAL");
  EXPECT_EQ(Get("/jobs/1/status")["detail"]["error_code"], "CHILD_JOB_FAILED");
}

TEST_F(Deployments, ARepeatChangesNothingUntilTheCompositeHasEnded) {
  const auto expect_no_change = [this](const char* statuses) {
    EXPECT_EQ(Statuses(), statuses);
    const Json before = Events();
    EXPECT_EQ(Materialize(R"({"end_block": "70", "worker_id": "nobody"})"), 1);
    EXPECT_EQ(Events(), before);
    EXPECT_EQ(Get("/jobs/2")["descriptor"]["end_block"], "60");
  };
  Post("/_sim/failures", R"({"at_block": 50, "count": 1})");
  Materialize(R"({"end_block": "60"})");
  expect_no_change("SCHEDULED SCHEDULED");
  Wait(absl::Seconds(5));
  expect_no_change("RUNNING ERROR");
  Post("/_sim/jobs/2/transition", R"({"status": "FATAL"})");
  expect_no_change("RUNNING FATAL");

  Wait(absl::Seconds(1));
  EXPECT_EQ(Materialize(R"({"end_block": "70"})"), 1);
  EXPECT_EQ(Statuses(), "SCHEDULED SCHEDULED");
  EXPECT_EQ(Blocks()["networks"][0]["current_block"], 50);
  Wait(absl::Seconds(2));
  EXPECT_EQ(Blocks()["networks"][0]["current_block"], 70);
  EXPECT_EQ(Each(Events()["jobs"], "job_id"), "[1, 2, 3]"_j);
}

TEST_F(Deployments, DeletingOneStopsItsJobsAndKeepsTheData) {
  Materialize();
  Wait(absl::Seconds(2));
  EXPECT_EQ(Send("DELETE", kEthDeployment).status, 204);
  EXPECT_EQ(Statuses(), "STOP_REQUESTED STOP_REQUESTED");
  Wait(absl::Seconds(1));
  EXPECT_EQ(Statuses(), "STOPPING STOPPED");
  Wait(absl::Seconds(1));
  EXPECT_EQ(Statuses(), "STOPPED STOPPED");
  EXPECT_EQ(Blocks()["networks"][0]["current_block"], 1000);
  EXPECT_EQ(Send("DELETE", kEthDeployment).status, 204);
}

TEST_F(Deployments, StoppingTheCompositeCancelsAJobInError) {
  Post("/_sim/failures", "{}");
  Materialize();
  Wait(absl::Seconds(1));
  Ok("PUT", "/jobs/1/stop");
  EXPECT_EQ(Statuses(), "STOP_REQUESTED CANCELLED");
  Wait(absl::Minutes(5));
  EXPECT_EQ(Statuses(), "CANCELLED CANCELLED");
}

TEST_F(Deployments, StoppingOnlyThePartLeavesTheCompositeRunningUntilItFollows) {
  Materialize();
  Wait(absl::Seconds(1));
  Ok("PUT", "/jobs/2/stop");
  Wait(absl::Seconds(1));
  EXPECT_EQ(Statuses(), "RUNNING STOPPED");
  Wait(absl::Seconds(1));
  EXPECT_EQ(History(1), R"(["SCHEDULED", "RUNNING", "STOPPED"])"_j);
}

TEST_F(Deployments, AJobFromBeforeAnUpgradeIsAdoptedByTheNextDeploy) {
  Set(R"({"api": "2026-04"})");
  Deploy();
  Wait(absl::Seconds(1));
  Set(R"({"api": "2026-11"})");
  EXPECT_EQ(ErrorOf(Send("GET", kEthDeployment)), "404 MATERIALIZED_DATASET_NOT_FOUND");
  EXPECT_EQ(Materialize(), 2);
  EXPECT_EQ(Each(Events()["jobs"], "job_id"), "[2, 1, 3]"_j);
  EXPECT_EQ(History(1), R"(["SCHEDULED", "RUNNING"])"_j);
}

TEST_F(Deployments, ProgressShowsTheUnbrokenRange) {
  Set(R"({"manual": true})");
  Materialize();
  EXPECT_EQ(Get(kEthDeployment)["materialization"]["progress"],
            R"({"tables": {}, "delay_seconds": null})"_j);
  Post("/_sim/jobs/2/transition", R"({"status": "RUNNING"})");
  EXPECT_EQ(Blocks(), R"({"files_count": 0, "total_size_bytes": 0, "watermark_timestamp": null,
                          "networks": []})"_j);
  Ok("PUT", "/_sim/jobs/2/tables/*", R"({"ranges": [[0, 49], [80, 99]]})");
  EXPECT_EQ(Blocks(),
            R"({"files_count": 1, "total_size_bytes": 9300, "watermark_timestamp": 1799999049,
      "networks": [{"network": "devnet", "start_block": 0, "current_block": 49}]})"_j);
  EXPECT_EQ(Get(kEthDeployment)["materialization"]["progress"]["delay_seconds"], 951);
  Set(R"({"features": {"hosted": true}})");
  EXPECT_EQ(Blocks()["networks"], R"(["devnet"])"_j);
  EXPECT_EQ(Watermark(), 1'799'999'049);
}

TEST_F(Deployments, ABlockHasOneTimeInEveryDataset) {
  RegisterReader("reader", "eth");
  Materialize(R"({"end_block": "450"})");
  Wait(absl::Seconds(30));
  EXPECT_EQ(Watermark(), 1'799'999'450);
  Set(R"({"head": 5000, "head_blocks_per_second": 7})");
  Post(kReader, R"({"end_block": "449"})");
  Wait(absl::Seconds(3));
  EXPECT_EQ(Watermark(kReader), 1'799'999'449);
  Post(kReader, "{}");
  Wait(absl::Seconds(3));
  EXPECT_EQ(Watermark(kReader), 1'799'999'450);
}

TEST_F(Deployments, BlocksShareSecondsWhenTheHeadJumps) {
  Materialize();
  Wait(absl::Seconds(4));
  Set(R"({"head": 2000})");
  std::vector<int64_t> seconds;
  for (int step = 0; step < 10; ++step) {
    Wait(absl::Milliseconds(100));
    seconds.push_back(Watermark() - 1'800'000'000);
  }
  EXPECT_TRUE(std::is_sorted(seconds.begin(), seconds.end()));
  EXPECT_EQ(seconds[0], 0);
  EXPECT_EQ(seconds[5], 2);
  EXPECT_EQ(seconds[9], 4);
}

TEST_F(Deployments, AReorgTakesTheWatermarkBack) {
  Materialize();
  Wait(absl::Seconds(2));
  Post("/_sim/reorg", R"({"depth": 5})");
  EXPECT_EQ(Watermark(), 1'799'999'995);
}

TEST_F(Deployments, AnyRevisionNamesOneAndMistakesHaveCodes) {
  const std::string versions = "/materialized-datasets/acme/eth/versions/";
  for (const char* method : {"GET", "DELETE"}) {
    EXPECT_EQ(ErrorOf(Send(method, kEthDeployment)), "404 MATERIALIZED_DATASET_NOT_FOUND");
    EXPECT_EQ(ErrorOf(Send(method, versions + "2.0.0")), "404 DATASET_NOT_FOUND");
    EXPECT_EQ(ErrorOf(Send(method, versions + "x")), "400 INVALID_PATH");
  }
  EXPECT_EQ(ErrorOf(Send("GET", versions + "1.0.0/events")), "404 MATERIALIZED_DATASET_NOT_FOUND");
  EXPECT_EQ(Post(versions + "latest", "{}")["id"], 1);
  EXPECT_EQ(Get(versions + "dev")["id"], 1);
  EXPECT_EQ(Get(versions + Get(kEth).value("manifest_hash", ""))["id"], 1);
  EXPECT_EQ(ErrorOf(Send("GET", versions + "dev?view=all")), "400 INVALID_QUERY_PARAMETERS");
}

TEST_F(Deployments, TheBodyIsParsedBeforeTheRevisionIsResolved) {
  EXPECT_EQ(Probe(R"({"concurrency": [[]]})"), "400 INVALID_BODY");
  EXPECT_EQ(Probe(R"({"verify": true})"), "400 INVALID_BODY");
  EXPECT_EQ(Probe(R"({"provider": 5})"), "400 INVALID_BODY");
  EXPECT_EQ(Probe(R"({"verify": "ethereum", "provider": "a", "nonsense": 1})"),
            "404 DATASET_NOT_FOUND");
}

TEST_F(Deployments, TheHostedBuildRefusesUnknownKeys) {
  Set(R"({"features": {"hosted": true}})");
  for (const char* body :
       {R"({"concurrency": 1})", R"({"parallelism": 1})", R"({"nonsense": 1})"}) {
    EXPECT_EQ(Probe(body), "400 INVALID_BODY") << body;
  }
  EXPECT_EQ(Probe(R"({"end_block": "1", "provider": "a", "retry_strategy": {"strategy": "none"}})"),
            "404 DATASET_NOT_FOUND");
}

TEST_F(Deployments, AJobUsesTheProviderThatItNames) {
  Set(R"({"require_provider": true, "chain_url": "ws://good"})");
  Post("/providers", R"({"name": "a", "kind": "evm-rpc", "network": "devnet", "url": "ws://bad"})");
  Post("/providers",
       R"({"name": "b", "kind": "evm-rpc", "network": "devnet", "url": "ws://good"})");
  const auto outcome = [this](const char* provider) {
    Materialize(Json{{"end_block", "9"}, {"provider", provider}}.dump());
    Wait(absl::Seconds(2));
    EXPECT_EQ(Get("/jobs/2")["descriptor"]["provider"], provider);
    const Json status = Get("/jobs/2/status");
    Ok("DELETE", kEthDeployment);
    return status.contains("detail") ? status["detail"]["error_code"] : status["job_status"];
  };
  EXPECT_EQ(outcome("a"), "CREATE_BLOCK_STREAM_CLIENT");
  EXPECT_EQ(outcome("no \"such\""), "PROVIDER_NOT_FOUND");
  EXPECT_EQ(outcome("b"), "COMPLETED");
}

TEST_F(Deployments, AprilLacksTheRoutesAndIgnoresAProvider) {
  Set(R"({"api": "2026-04"})");
  const Reply reply = Send("POST", kEthDeployment, "{}");
  EXPECT_EQ(reply.status, 404);
  EXPECT_EQ(reply.body, "");
  Deploy(R"({"provider": 5})");
  EXPECT_FALSE(Get("/jobs/1")["descriptor"].contains("provider"));
}

TEST_F(Deployments, TheOldRouteWorksOnlyWhenSwitchedOn) {
  const Reply reply = Send("POST", absl::StrCat(kEth, "/deploy"), "{}");
  EXPECT_EQ(reply.status, 404);
  EXPECT_EQ(reply.body, "");
  Set(R"({"features": {"deploy_route": true}})");
  EXPECT_EQ(Deploy(), 1);
  EXPECT_EQ(Materialize(), 1);
  EXPECT_EQ(Events()["events"].size(), 3);
}

TEST_F(Deployments, JobEventsAndStopsCanBeSwitchedOff) {
  Materialize();
  Set(R"({"features": {"job_events": false, "job_stop": false}})");
  for (const Reply& reply : {Send("GET", "/jobs/1/events"), Send("GET", "/jobs/1/events/1"),
                             Send("PUT", "/jobs/1/stop")}) {
    EXPECT_EQ(reply.status, 404);
    EXPECT_EQ(reply.body, "");
  }
  EXPECT_EQ(Events()["events"].size(), 3);
}

TEST_F(Deployments, TokensReachThemByNamespace) {
  Set(R"({"tokens": [], "read_only_tokens": ["read"], "scoped_tokens": {"ours": ["acme"], "theirs": ["other"]}})");
  EXPECT_EQ(SendWithToken("POST", kEthDeployment, "ours").status, 202);
  EXPECT_EQ(SendWithToken("GET", "/jobs/1", "ours").status, 200);
  EXPECT_EQ(SendWithToken("GET", "/jobs/1", "theirs").status, 403);
  EXPECT_EQ(SendWithToken("GET", kEthDeployment, "theirs").status, 403);
  EXPECT_EQ(SendWithToken("GET", kEthDeployment, "read").status, 200);
  EXPECT_EQ(SendWithToken("DELETE", kEthDeployment, "read").status, 403);
  EXPECT_EQ(ErrorOf(SendWithToken("GET", kEthDeployment, "wrong")), "401 UNAUTHORIZED");
  Set(R"({"features": {"hosted": true}})");
  const Reply refusal = SendWithToken("GET", kEthDeployment, "wrong");
  EXPECT_EQ(refusal.status, 401);
  EXPECT_EQ(refusal.content_type, "text/plain; charset=utf-8");
}

}  // namespace
}  // namespace ampsim
