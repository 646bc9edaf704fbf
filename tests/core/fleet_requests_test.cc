// One controller's requests: the cap, retries, deadlines, and writes that are sent once.
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class Requests : public OneController {
 protected:
  absl::Status GetTheJob(const CallOptions& call = {}) {
    return Run<v1::GetJobResponse>(the_job, call).status();
  }
  // A write that reads nothing first.
  absl::Status DeleteJob() { return Run<v1::DeleteJobResponse>("job { id: 999 }").status(); }

  const std::string the_job = StrCat("job { id: ", eu.Deploy("acme/eth@1.0.0"), " }");
  const std::string delete_eth = R"(dataset: "acme/eth" force: true)";
  const std::string delete_route = "DELETE /datasets/{namespace}/{name}";
};

TEST_F(Requests, StopJobGetsThroughWhileReadsAndPollsFillTheCap) {
  Start<v1::WatchJobResponse>(the_job);
  Start<v1::WatchJobsResponse>("include_progress: true");
  clock.Advance(Seconds(3));
  eu.Fault(R"({"route": "/jobs", "delay_ms": 20000})");
  eu.Fault(R"({"route": "/jobs/*/status", "delay_ms": 20000})");
  for (int count = 0; count < 100; ++count) Start<v1::ListJobsResponse>("");
  clock.Advance(Seconds(2));
  const controller::ControllerOptions& limits = OptionsOf("eu");
  ASSERT_EQ(eu.in_flight, limits.max_in_flight - limits.reserved_for_writes);
  ASSERT_EQ(GetTheJob({.timeout = Milliseconds(100)}).code(), kDeadlineExceeded);

  EXPECT_THAT(Run<v1::StopJobResponse>(the_job, {.timeout = Milliseconds(100)}), IsOk());
  EXPECT_EQ(eu.Requests("PUT /jobs/{id}/stop"), 1);
}

TEST_F(Requests, TheQueueIsBoundedAndFirstComeFirstServed) {
  OptionsOf("eu").max_in_flight = 5;
  OptionsOf("eu").max_queued = 2;
  std::vector<Pending<v1::GetJobResponse>> calls;
  while (calls.size() < 4) calls.push_back(Start<v1::GetJobResponse>(the_job));
  EXPECT_THAT(calls[3].result(), Fails(kResourceExhausted, "CONTROLLER_BUSY"));
  EXPECT_THAT(Finished(calls[1]).result(), IsOk());
  EXPECT_FALSE(calls[2]->done());
  EXPECT_THAT(Finished(calls[2]).result(), IsOk());
}

TEST_F(Requests, ACallerThatLeavesTheQueueSendsNothingAndKeepsNoPlace) {
  OptionsOf("eu").max_in_flight = 1;
  OptionsOf("eu").reserved_for_writes = 0;
  eu.Fault(R"({"delay_ms": 100, "count": 1})");
  Start<v1::GetJobResponse>(the_job);
  const auto write = Start<v1::DeleteDatasetResponse>(delete_eth, {.timeout = Milliseconds(50)});
  EXPECT_EQ(GetTheJob({.timeout = Milliseconds(50)}).code(), kDeadlineExceeded);
  EXPECT_THAT(GetTheJob(), IsOk());
  EXPECT_EQ(write->status().code(), kDeadlineExceeded);
  EXPECT_EQ(eu.Requests(delete_route), 0);
  EXPECT_EQ(eu.Requests("GET /jobs/{id}"), 2);
}

TEST_F(Requests, AReadIsRetriedAfterABackoff) {
  eu.Fault(R"({"route": "/jobs/*", "status": 503, "count": 1})");
  eu.Fault(R"({"route": "/jobs/*", "drop": true, "count": 1})");
  std::vector<absl::Time> attempts;
  eu.tamper = [&](const ampsim::Request& request, auto&) {
    if (request.target != "/workers") attempts.push_back(clock.Now());
  };
  EXPECT_THAT(GetTheJob(), IsOk());
  ASSERT_EQ(attempts.size(), 3);
  EXPECT_GT(attempts[1] - attempts[0], Milliseconds(12));
  EXPECT_GT(attempts[2] - attempts[1], Milliseconds(25));
}

TEST_F(Requests, RetriesAreLimitedForEachReadAndForAll) {
  eu.Fault(R"({"route": "/jobs/*", "status": 500})");
  EXPECT_EQ(GetTheJob().code(), kInternal);
  EXPECT_EQ(eu.Requests("GET /jobs/{id}"), 3);
  for (int count = 1; count < 200; ++count) ASSERT_EQ(GetTheJob().code(), kInternal);
  // A burst of ten, and then one for each ten reads.
  EXPECT_NEAR(eu.Requests("GET /jobs/{id}"), 200 + 10 + 20, 1);
}

TEST_F(Requests, ARefusalOrATimeoutIsNotRetried) {
  eu.Fault(R"({"route": "/jobs/*", "status": 429, "count": 1})");
  EXPECT_EQ(GetTheJob().code(), kResourceExhausted);
  eu.Fault(R"({"route": "/jobs/*", "hang": true})");
  const absl::Time start = clock.Now();
  EXPECT_THAT(GetTheJob(), Fails(kInternal, "NO_REPLY"));
  EXPECT_LT(clock.Now() - start, OptionsOf("eu").read_timeout + Seconds(1));
  EXPECT_EQ(eu.Requests("GET /jobs/{id}"), 2);
}

TEST_F(Requests, DeadlinesAndCancellationReachTheTransfer) {
  eu.Fault(R"({"hang": true})");
  const auto timed = Start<v1::GetJobResponse>(the_job, {.timeout = Milliseconds(100)});
  const auto listed = Start<v1::ListDatasetsResponse>("");
  clock.Advance(Milliseconds(99));
  EXPECT_EQ(eu.in_flight, 2);
  clock.Advance(Milliseconds(1));
  EXPECT_EQ(timed->status().code(), kDeadlineExceeded);
  EXPECT_EQ(eu.in_flight, 1);
  listed->Cancel();
  clock.Advance(absl::ZeroDuration());
  EXPECT_EQ(listed->status().code(), kCancelled);
  EXPECT_EQ(eu.in_flight, 0);
}

TEST_F(Requests, ASentWriteRunsToItsEndWithoutItsCaller) {
  eu.Fault(R"({"method": "DELETE", "delay_ms": 1000})");
  const auto write = Start<v1::DeleteDatasetResponse>(delete_eth);
  // It first reads what it would break.
  while (eu.Requests("DELETE /datasets/{namespace}/{name}") == 0 && !write->done()) {
    clock.Advance(Milliseconds(1));
  }
  write->Cancel();
  clock.Advance(Milliseconds(10));
  EXPECT_EQ(eu.in_flight, 1);
  EXPECT_THAT(Finished(write).result(), IsOk());
}

TEST_F(Requests, ADeployWithNoReplyIsSentOnce) {
  eu.Register("acme/btc@1.0.0", RawManifest(1));
  int deploys = 0;
  eu.tamper = [&deploys](const ampsim::Request& request, ampsim::Reply& reply) {
    if (!IsDeploy(request)) return;
    ++deploys;
    reply.kind = ampsim::Reply::Kind::kDrop;
  };
  EXPECT_THAT(Run<v1::DeployDatasetResponse>(R"(dataset: "acme/btc@1.0.0")"),
              Fails(kUnknown, "OUTCOME_UNKNOWN"));
  clock.Advance(Minutes(1));
  EXPECT_EQ(deploys, 1);
}

TEST_F(Requests, AFailedWriteSaysWhetherItMayHaveHappened) {
  eu.Fault(R"({"method": "DELETE", "status": 500, "count": 1,
               "body": {"error_code": "UNLINK_ERROR", "error_message": "no"}})");
  EXPECT_THAT(DeleteJob(), Fails(kInternal, "UNLINK_ERROR"));
  eu.Fault(R"({"method": "DELETE", "status": 504, "count": 1})");
  EXPECT_THAT(DeleteJob(), Fails(kUnknown, "OUTCOME_UNKNOWN"));
  eu.Fault(R"({"method": "DELETE", "hang": true, "count": 1})");
  EXPECT_THAT(DeleteJob(), Fails(kUnknown, "OUTCOME_UNKNOWN"));
  clock.Advance(Seconds(1));
  eu.Set(R"({"database_down": true})");
  EXPECT_THAT(DeleteJob(), Fails(kUnknown, "OUTCOME_UNKNOWN"));
  EXPECT_THAT(DeleteJob(), Fails(kUnavailable, "CONTROLLER_DOWN"));
  EXPECT_EQ(eu.Requests("DELETE /jobs/{id}"), 4);
}

TEST_F(Requests, AProxys5xxLeavesAWriteUnknown) {
  int writes = 0;
  for (const int status : {500, 501, 502, 503, 504, 520, 524, 599}) {
    for (const char* body : {R"("<html>Oops</html>")", R"("")", R"({"message": "timed out"})"}) {
      eu.Fault(StrCat(R"({"method": "DELETE", "count": 1, "status": )", status, R"(, "body": )",
                      body, "}"));
      EXPECT_THAT(DeleteJob(), Fails(kUnknown, "OUTCOME_UNKNOWN")) << status << body;
      EXPECT_EQ(eu.Requests("DELETE /jobs/{id}"), ++writes);
    }
  }
}

TEST_F(Requests, AWriteThatCouldNotConnectIsUnavailable) {
  eu.listening = false;
  EXPECT_THAT(DeleteJob(), Fails(kUnavailable, "CONTROLLER_DOWN"));
}

class Pausing : public Requests {
 protected:
  // Gives the retry delay of a read that meets this answer.
  absl::Duration Meet(const std::string& retry_after, int status = 429,
                      const CallOptions& call = {}) {
    eu.Fault(
        StrCat(R"({"count": 1, "status": )", status, R"(, "retry_after": ")", retry_after, "\"}"));
    return call::InfoOf(GetTheJob(call)).retry_delay;
  }
};

TEST_F(Pausing, NothingIsReadUntilThePauseEnds) {
  for (const int status : {429, 503}) {
    GetEth();
    clock.Advance(Seconds(6));
    const auto stream = Start<v1::WatchJobResponse>(the_job);
    clock.Advance(Milliseconds(300));
    ASSERT_EQ(Meet("8", status), Seconds(8));
    eu.ResetRequests();
    clock.Advance(Seconds(5));
    const absl::Status held = GetTheJob();
    EXPECT_THAT(held, Fails(status == 429 ? kResourceExhausted : kUnavailable, "CONTROLLER_BUSY"));
    EXPECT_EQ(call::InfoOf(held).retry_delay, Seconds(3));
    EXPECT_EQ(GetEth()->report().cache, call::CacheResult::kStale);
    EXPECT_TRUE(stream.at(stream.size() - 1).has_outage());
    clock.Advance(Milliseconds(2999));
    EXPECT_EQ(eu.Requests(), 0);

    clock.Advance(Seconds(5));
    EXPECT_THAT(GetTheJob(), IsOk());
    EXPECT_FALSE(stream.at(stream.size() - 1).has_outage());
    EXPECT_FALSE(BreakerIsOpen("eu"));
    stream->Cancel();
  }
}

TEST_F(Pausing, ItIsSecondsOrADateOnTheSendersClockUpToAMinute) {
  clock.wall_offset = absl::Hours(1);
  EXPECT_EQ(Meet("Tue, 01 Dec 2026 00:00:20 GMT"), Seconds(20));
  for (const char* text : {"61", "99999999999999999999", "Fri, 31 Dec 2100 00:00:00 GMT"}) {
    clock.Advance(Minutes(1));
    EXPECT_EQ(Meet(text), Minutes(1)) << text;
  }
  clock.Advance(Minutes(1));
  for (const char* text : {"0", "-5", "soon", "", "Sun, 06 Nov 1994 08:49:37 GMT"}) {
    EXPECT_EQ(Meet(text), absl::ZeroDuration()) << text;
    EXPECT_THAT(GetTheJob(), IsOk());
  }
}

TEST_F(Pausing, ItHoldsQueuedReadsButNoOtherCredential) {
  OptionsOf("eu").forward_token = true;
  OptionsOf("eu").max_in_flight = 5;
  const CallOptions ann{.amp_tokens = {{"eu", "ann"}}};
  eu.Fault(R"({"count": 1, "status": 429, "retry_after": "8"})");
  Start<v1::GetJobResponse>(the_job, ann);
  EXPECT_THAT(GetTheJob(ann), Fails(kResourceExhausted, "CONTROLLER_BUSY"));
  EXPECT_THAT(GetTheJob({.amp_tokens = {{"eu", "bob"}}}), IsOk());
}

TEST_F(Requests, WorkersAreJudgedOnAmpsClock) {
  for (const int ahead : {30, -30, 0}) {
    clock.wall_offset = Seconds(ahead);
    eu.Do("POST", "/_sim/workers/other/start");
    eu.Do("POST", "/_sim/workers/other/kill", R"({"heartbeat_age_seconds": 8})");
    const v1::Controller row = Must<v1::ListControllersResponse>("").controllers(0);
    EXPECT_EQ(row.live_workers(), 1);
    EXPECT_EQ(row.clock_offset().seconds(), -ahead);
    EXPECT_TRUE(Must<v1::GetWorkerResponse>(R"(node_id: "worker-1")").worker().live());
  }
}

}  // namespace
}  // namespace ampgw::test
