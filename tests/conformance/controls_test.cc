#include "tests/conformance/sim_fixture.h"

namespace ampsim {
namespace {

class Controls : public SimFixture {
 protected:
  Controls() : SimFixture("2026-04") {}

  Json Blocks() { return Get("/jobs/1/progress")["tables"]["blocks"]; }
  int StatusWithToken(const std::string& method, const std::string& token) {
    return Send({method, "/jobs?status=completed", {{"authorization", "Bearer " + token}}, ""})
        .status;
  }
};

TEST_F(Controls, TablesFillAtTheSetSpeed) {
  Set(R"({"blocks_per_second": 5})");
  Deploy(R"({"end_block": "99"})");
  Wait(absl::Milliseconds(10'200));
  EXPECT_EQ(Blocks()["current_block"], 49);
  Wait(absl::Seconds(10));
  EXPECT_EQ(History(1), R"(["SCHEDULED", "RUNNING", "COMPLETED"])"_j);
}

TEST_F(Controls, AContinuousJobFollowsAGrowingChain) {
  Set(R"({"head": 100, "head_blocks_per_second": 2})");
  Deploy();
  Wait(absl::Seconds(60));
  EXPECT_EQ(Blocks()["current_block"], 220);
  EXPECT_EQ(Blocks()["latest_segment_delay_seconds"], 0);
}

TEST_F(Controls, PollingDoesNotChangeWhatHappens) {
  const auto events_when_polled = [this](int polls) {
    TestAmp amp("2026-04");
    amp.Post("/manifests", Get(absl::StrCat(kEth, "/manifest")).dump());
    amp.Post("/_sim/failures", R"({"at_block": 300, "count": 2})");
    amp.Post("/datasets/a/b/versions/" + Get(kEth).value("manifest_hash", "") + "/deploy",
             R"({"end_block": "900"})");
    for (int poll = 0; poll < polls; ++poll) {
      amp.Wait(absl::Seconds(210) / polls);
      amp.Get("/jobs/1");
    }
    return amp.Get("/jobs/1/events")["events"];
  };
  EXPECT_EQ(events_when_polled(1).size(), 9);
  EXPECT_EQ(events_when_polled(1), events_when_polled(700));
}

TEST_F(Controls, APlannedFailureStrikesAtItsBlockAndIsRetried) {
  Set(R"({"retry_sweep_seconds": 5})");
  Post("/_sim/failures", R"({"dataset": "acme/eth", "at_block": 50, "count": 1,
                             "error": {"code": "BOOM", "stack_trace": ["cause"]}})");
  Deploy(R"({"end_block": "99"})");
  Wait(absl::Seconds(1));
  const Json detail = Get("/jobs/1/progress")["detail"];
  EXPECT_EQ(detail["error_code"], "BOOM");
  EXPECT_EQ(detail["error_context"]["stack_trace"], R"(["cause"])"_j);
  EXPECT_EQ(Blocks()["current_block"], 50);
  Wait(absl::Seconds(5));
  EXPECT_EQ(StatusOf(1), "COMPLETED");
}

TEST_F(Controls, AManualJobMovesOnlyWhenTold) {
  Set(R"({"manual": true})");
  Deploy();
  Wait(absl::Hours(1));
  Post("/_sim/jobs/1/transition", R"({"status": "ERROR"})");
  const Json before = Get("/jobs/1");
  Post("/_sim/jobs/1/transition", R"({"status": "FATAL", "event": false})");
  EXPECT_EQ(History(1), R"(["SCHEDULED", "ERROR"])"_j);
  EXPECT_EQ(StatusOf(1), "FATAL");
  EXPECT_NE(Get("/jobs/1")["updated_at"], before["updated_at"]);
}

TEST_F(Controls, TablesCanHaveGapsRewindAndVanish) {
  Set(R"({"manual": true})");
  Deploy(R"({"end_block": "99"})");
  Ok("PUT", "/_sim/jobs/1/tables/*", R"({"ranges": [[0, 49], [80, 99]], "lag_seconds": 7})");
  EXPECT_EQ(Blocks()["current_block"], 49);
  EXPECT_EQ(Blocks()["latest_segment_delay_seconds"], 7);
  Ok("PUT", "/_sim/jobs/1/tables/blocks", R"({"ranges": [[0, 9], [20, 29]]})");
  EXPECT_EQ(Blocks()["current_block"], 9);
  Ok("PUT", "/_sim/jobs/1/tables/logs", R"({"missing": true})");
  EXPECT_FALSE(Get("/jobs/1/progress")["tables"].contains("logs"));
  Set(R"({"manual": false})");
  Wait(absl::Seconds(1));
  EXPECT_EQ(Blocks()["current_block"], 99);
}

TEST_F(Controls, JobsAndEventsComeInBulk) {
  EXPECT_EQ(Post("/_sim/jobs", R"({"count": 20000})"), R"({"first_id": 1, "last_id": 20000})"_j);
  Post("/_sim/jobs", R"({"count": 2, "status": "RUNNING"})");
  Post("/_sim/jobs/7/events", R"({"count": 10000})");
  Wait(absl::Hours(24));
  EXPECT_EQ(Each(Get("/jobs")["jobs"], "id"), "[20002, 20001, 7]"_j);
  EXPECT_EQ(Each(Get("/jobs?status=all&limit=3&last_job_id=9")["jobs"], "id"), "[8, 7, 6]"_j);
  EXPECT_EQ(History(7).size(), 10003);
  Ok("PUT", "/jobs/20001/stop");
  Wait(absl::Seconds(1));
  EXPECT_EQ(StatusOf(20001), "STOPPED");
}

TEST_F(Controls, AFaultAppliesToItsRouteForItsCount) {
  Post("/_sim/faults", R"({"method": "GET", "route": "/jobs/{id}/**", "skip": 1, "count": 1,
                           "status": 502, "body": "<html>", "delay_ms": 250})");
  EXPECT_EQ(Send("GET", "/jobs/1").status, 404);
  EXPECT_EQ(Send("GET", "/jobs").status, 200);
  EXPECT_EQ(Send("DELETE", "/jobs/1").status, 204);
  const Reply faulty = Send("GET", "/jobs/1/events");
  EXPECT_EQ(faulty.status, 502);
  EXPECT_EQ(faulty.body, "<html>");
  EXPECT_EQ(faulty.delay, absl::Milliseconds(250));
  EXPECT_EQ(Send("GET", "/jobs/1/events").status, 404);

  Post("/_sim/faults", R"({"hang": true})");
  EXPECT_EQ(Send("GET", "/workers").kind, Reply::Kind::kHang);
  Ok("DELETE", "/_sim/faults");
  EXPECT_EQ(Send("GET", "/workers").kind, Reply::Kind::kAnswer);
}

TEST_F(Controls, ADroppedWriteTakesEffectOnlyIfApplied) {
  Post("/_sim/faults", R"({"route": "/**/deploy", "drop": true, "count": 1})");
  Post("/_sim/faults", R"({"route": "/**/deploy", "drop": true, "apply": true})");
  for (const size_t jobs : {0, 1}) {
    EXPECT_EQ(Send("POST", absl::StrCat(kEth, "/deploy"), "{}").kind, Reply::Kind::kDrop);
    EXPECT_EQ(Get("/jobs")["jobs"].size(), jobs);
  }
}

TEST_F(Controls, AReplicaServesAnOlderLog) {
  Deploy(R"({"end_block": "9"})");
  Post("/_sim/snapshot");
  Wait(absl::Seconds(1));
  EXPECT_EQ(History(1).size(), 3);
  Post("/_sim/freeze");
  EXPECT_EQ(History(1).size(), 1);
  EXPECT_EQ(StatusOf(1), "SCHEDULED");
  Post("/_sim/unfreeze");
  Set(R"({"hidden_events": 1})");
  EXPECT_EQ(History(1).size(), 2);
  EXPECT_EQ(StatusOf(1), "COMPLETED");
}

TEST_F(Controls, ARebuiltControllerStartsItsIdsAgain) {
  Deploy();
  const Json before = Get("/jobs/1");
  Post("/_sim/reset");
  EXPECT_EQ(ErrorOf(Send("GET", kEth)), "404 DATASET_NOT_FOUND");
  Post("/_sim/jobs", R"({"count": 1})");
  EXPECT_NE(Get("/jobs/1")["created_at"], before["created_at"]);
}

TEST_F(Controls, TokensAreRequiredAndRevoked) {
  Set(R"({"tokens": ["a", "b"], "read_only_tokens": ["r"]})");
  EXPECT_EQ(Send("GET", "/jobs").status, 401);
  EXPECT_EQ(StatusWithToken("DELETE", "a"), 204);
  EXPECT_EQ(StatusWithToken("GET", "r"), 200);
  EXPECT_EQ(StatusWithToken("DELETE", "r"), 403);
  Ok("DELETE", "/_sim/tokens/a");
  EXPECT_EQ(StatusWithToken("GET", "a"), 401);
  EXPECT_EQ(StatusWithToken("GET", "b"), 200);
}

TEST_F(Controls, RequestsAreCountedByRoute) {
  Ok("DELETE", "/_sim/requests");
  Send("GET", "/jobs/1");
  Send("GET", "/nothing");
  Send({"GET", "/jobs/2", {{"traceparent", "00-ab"}}, ""});
  const Json requests = Get("/_sim/requests");
  EXPECT_EQ(requests["routes"], R"({"GET /jobs/{id}": 2, "unmatched": 1})"_j);
  EXPECT_EQ(requests["total"], 3);
  EXPECT_EQ(requests["recent"].back()["headers"]["traceparent"], "00-ab");
}

TEST_F(Controls, AnUpgradeKeepsTheDataAndFeaturesSwitchSingly) {
  const std::string lineage = absl::StrCat(kEth, "/lineage");
  EXPECT_EQ(Send("GET", lineage).status, 404);
  Set(R"({"api": "2026-11", "features": {"tags": false}})");
  EXPECT_EQ(Send("GET", lineage).status, 200);
  EXPECT_FALSE(Get(kEth).contains("tags"));
}

TEST_F(Controls, AMistakeIsRefusedAndChangesNothing) {
  const Json before = Get("/_sim/settings");
  for (const char* body : {R"({"manual": true, "hed": 5})", R"({"head": 5, "manual": 1})",
                           R"({"features": {"linage": true}})", R"({"api": "2025"})", "[", "[]"}) {
    EXPECT_EQ(ErrorOf(Send("PUT", "/_sim/settings", body)), "400 SIM_BAD_CONTROL") << body;
  }
  EXPECT_EQ(Get("/_sim/settings"), before);
  EXPECT_EQ(ErrorOf(Send("POST", "/_sim/faults", R"({"route": "/jobs"})")), "400 SIM_BAD_CONTROL");
  EXPECT_EQ(ErrorOf(Send("POST", "/_sim/jobs/9/events", R"({"count": 1})")), "400 SIM_BAD_CONTROL");
}

}  // namespace
}  // namespace ampsim
