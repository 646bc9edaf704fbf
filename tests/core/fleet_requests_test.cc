// One controller's requests: the cap, retries, deadlines, and writes that are sent once.
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class Requests : public OneController {
 protected:
  absl::Status GetTheJob(const CallOptions& call = {}) {
    return Run<v1::GetJobResponse>(the_job, call).status();
  }
  absl::Status DeleteEth() { return Run<v1::DeleteDatasetResponse>(delete_eth).status(); }

  const std::string the_job = StrCat("job { id: ", eu.Deploy("acme/eth@1.0.0"), " }");
  const std::string delete_eth = R"(dataset: "acme/eth")";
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
  clock.Advance(Milliseconds(10));
  write->Cancel();
  clock.Advance(Milliseconds(10));
  EXPECT_EQ(eu.in_flight, 1);
  EXPECT_THAT(Finished(write).result(), IsOk());
}

TEST_F(Requests, ADeployWithNoReplyIsSentOnce) {
  eu.Register("acme/btc@1.0.0", RawManifest(1));
  eu.Fault(R"({"route": "/datasets/acme/btc/**/deploy", "drop": true, "apply": true})");
  int deploys = 0;
  eu.tamper = [&deploys](const auto&, ampsim::Reply& reply) {
    deploys += reply.kind == ampsim::Reply::Kind::kDrop;
  };
  EXPECT_THAT(Run<v1::DeployDatasetResponse>(R"(dataset: "acme/btc@1.0.0")"),
              Fails(kUnknown, "OUTCOME_UNKNOWN"));
  clock.Advance(Minutes(1));
  EXPECT_EQ(deploys, 1);
}

TEST_F(Requests, AFailedWriteSaysWhetherItMayHaveHappened) {
  eu.Fault(R"({"method": "DELETE", "status": 500, "count": 1})");
  EXPECT_EQ(DeleteEth().code(), kInternal);
  eu.Fault(R"({"method": "DELETE", "status": 504, "count": 1})");
  EXPECT_THAT(DeleteEth(), Fails(kUnknown, "OUTCOME_UNKNOWN"));
  eu.Fault(R"({"method": "DELETE", "hang": true, "count": 1})");
  EXPECT_THAT(DeleteEth(), Fails(kUnknown, "OUTCOME_UNKNOWN"));
  clock.Advance(Seconds(1));
  eu.Set(R"({"database_down": true})");
  EXPECT_THAT(DeleteEth(), Fails(kUnknown, "OUTCOME_UNKNOWN"));
  EXPECT_THAT(DeleteEth(), Fails(kUnavailable, "CONTROLLER_DOWN"));
  EXPECT_EQ(eu.Requests(delete_route), 4);
}

TEST_F(Requests, AWriteThatCouldNotConnectIsUnavailable) {
  eu.listening = false;
  EXPECT_THAT(DeleteEth(), Fails(kUnavailable, "CONTROLLER_DOWN"));
}

}  // namespace
}  // namespace ampgw::test
