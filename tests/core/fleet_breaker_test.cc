// When a controller counts as down, and its several URLs.
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class Breaking : public FleetCalls {
 protected:
  Breaking() { eu.Register("acme/eth@1.0.0", RawManifest()); }

  // Makes a hundred calls one after another, and a hundred at once. The breaker must not stir.
  template <typename Response>
  void ExpectHarmless(const std::string& request, absl::StatusCode code, CallOptions call = {}) {
    call.no_cache = true;
    int changes = 0;
    const async::Subscription watching =
        gateway()
            .core()
            .fleet.One(gateway().NewCall(), "eu")
            ->controller->OnOutageChange([&changes] { ++changes; });
    std::vector<Pending<Response>> calls;
    for (int count = 0; count < 200; ++count) {
      calls.push_back(Start<Response>(request, call));
      if (count < 100) Finished(calls.back());
    }
    for (const auto& one : calls) ASSERT_EQ(Finished(one)->status().code(), code) << one->status();
    clock.Advance(Seconds(10));
    EXPECT_EQ(changes, 0);
    EXPECT_THAT(GetEth().result(), IsOk());
  }
  absl::Status AskForJobs(const CallOptions& call = {}) {
    return Run<v1::ListJobsResponse>("", call).status();
  }

  FakeAmp& eu = AddController("eu", "2026-04");
};

TEST_F(Breaking, NotFoundIsHarmless) {
  ExpectHarmless<v1::GetJobResponse>("job { id: 99 }", kNotFound);
  EXPECT_EQ(eu.Requests(kHealthRoute), 0);
}

TEST_F(Breaking, ShortDeadlinesAreHarmless) {
  ExpectHarmless<v1::GetDatasetResponse>(kEth, kDeadlineExceeded, {.timeout = Milliseconds(1)});
}

TEST_F(Breaking, TyposInSqlAreHarmless) {
  ExpectHarmless<v1::AnalyzeSchemaResponse>(
      R"(tables { key: "t" value: "SELECT blokc_num FROM eth.blocks" }
         dependencies { key: "eth" value: "acme/eth@1.0.0" })",
      kInvalidArgument);
  EXPECT_EQ(eu.Requests("POST /schema"), 200);
}

TEST_F(Breaking, ADatasetThatCrashesAmpsHandlerIsHarmless) {
  ASSERT_EQ(eu.Ask("POST", "/datasets", R"({"namespace": "acme", "name": "bad", "version": "1.0.0",
      "manifest": {"kind": "evm-rpc", "network": "devnet", "tables": {}}})")
                .kind,
            ampsim::Reply::Kind::kDrop);
  ExpectHarmless<v1::GetDatasetResponse>(R"(dataset: "acme/bad@1.0.0")", kInternal);
}

TEST_F(Breaking, OverflowingOurOwnQueueIsHarmless) {
  OptionsOf("eu").max_in_flight = 5;
  OptionsOf("eu").max_queued = 0;
  eu.Fault(R"({"route": "/jobs", "delay_ms": 5000})");
  const auto occupant = Start<v1::ListJobsResponse>("");
  ExpectHarmless<v1::GetDatasetResponse>(kEth, kResourceExhausted);
  EXPECT_THAT(occupant.result(), IsOk());
}

TEST_F(Breaking, ManyFailuresShareFewChecks) {
  OptionsOf("eu").read_retries = 0;
  eu.Fault(R"({"route": "/jobs/*", "status": 500})");
  for (int count = 0; count < 100; ++count) Start<v1::GetJobResponse>("job { id: 1 }");
  clock.Advance(Seconds(5));
  EXPECT_THAT(eu.Requests(kHealthRoute), AllOf(testing::Ge(1), testing::Le(3)));
}

class Outages : public Breaking, public testing::WithParamInterface<std::string> {
 protected:
  void SetDown(bool down) {
    if (GetParam() == "refused") {
      eu.listening = !down;
    } else if (GetParam() == "database") {
      eu.Set(StrCat(R"({"database_down": )", down ? "true" : "false", "}"));
    } else if (!down) {
      eu.ClearFaults();
    } else {
      const std::map<std::string, std::string> faults = {{"hung", R"({"hang": true})"},
                                                         {"dropped", R"({"drop": true})"},
                                                         {"proxy", R"({"status": 502})"},
                                                         {"wrong_url", R"({"status": 404})"}};
      eu.Fault(faults.at(GetParam()));
    }
  }
};
INSTANTIATE_TEST_SUITE_P(Kinds, Outages,
                         testing::Values("refused", "database", "hung", "dropped", "proxy",
                                         "wrong_url"),
                         ReleaseName);

TEST_P(Outages, OpenTheBreakerAndTheReturnClosesIt) {
  SetDown(true);
  absl::Time start = clock.Now();
  EXPECT_THAT(AskForJobs(), Fails(kUnavailable, "CONTROLLER_DOWN"));
  EXPECT_LT(clock.Now() - start, Seconds(6));
  EXPECT_TRUE(BreakerIsOpen("eu"));

  // Calls now fail quickly, and only checks reach Amp.
  eu.ResetRequests();
  start = clock.Now();
  EXPECT_THAT(AskForJobs(), Fails(kUnavailable, "CONTROLLER_DOWN"));
  EXPECT_THAT(Run<v1::DeleteDatasetResponse>(R"(dataset: "acme/eth")"),
              Fails(kUnavailable, "CONTROLLER_DOWN"));
  EXPECT_LE(clock.Now() - start, Milliseconds(250));
  EXPECT_EQ(eu.Requests(), eu.Requests(kHealthRoute));

  SetDown(false);
  clock.Advance(OptionsOf("eu").health_timeout);
  EXPECT_THAT(AskForJobs(), IsOk());
  EXPECT_FALSE(BreakerIsOpen("eu"));
}

TEST_F(Breaking, AHangIsFoundEvenIfEveryCallerIsImpatient) {
  GetEth();
  clock.Advance(Seconds(10));
  eu.Fault(R"({"hang": true})");
  for (int count = 0; count < 20; ++count) GetEth({.timeout = Milliseconds(300)});
  EXPECT_TRUE(BreakerIsOpen("eu"));
  EXPECT_EQ(GetEth({.timeout = Milliseconds(300)})->report().cache, call::CacheResult::kStale);
}

TEST_F(Breaking, StaleAnswersComeWithinAShortDeadlineDuringAHang) {
  GetEth();
  clock.Advance(Seconds(10));
  eu.Fault(R"({"hang": true})");
  ASSERT_EQ(GetEth()->report().cache, call::CacheResult::kStale);
  for (int count = 0; count < 10; ++count) {
    EXPECT_THAT(GetEth({.timeout = Milliseconds(100)}).result(), IsOk());
    clock.Advance(Seconds(1));
  }
}

TEST_F(Breaking, ARefusalDoesNotCloseIt) {
  OptionsOf("eu").forward_token = true;
  const CallOptions good{.amp_tokens = {{"eu", "good"}}};
  for (const int status : {401, 403, 407, 429}) {
    eu.Fault(StrCat(R"({"token": "bad", "status": )", status, "}"));
    eu.Fault(R"({"status": 502})");
    ASSERT_THAT(AskForJobs(good), Fails(kUnavailable, "CONTROLLER_DOWN"));
    EXPECT_FALSE(AskForJobs({.amp_tokens = {{"eu", "bad"}}}).ok());
    EXPECT_TRUE(BreakerIsOpen("eu")) << status;
    EXPECT_THAT(AskForJobs(good), Fails(kUnavailable, "CONTROLLER_DOWN"));
    eu.ClearFaults();
    clock.Advance(Seconds(1));
    EXPECT_THAT(AskForJobs(good), IsOk());
  }
}

TEST_F(Breaking, ATokenThatMayNotListWorkersStillSeesTheControllerUp) {
  OptionsOf("eu").token = "scoped";
  eu.Set(R"({"scoped_tokens": {"scoped": ["acme"]}})");
  EXPECT_EQ(AskForJobs().code(), kPermissionDenied);
  const v1::Controller row = Must<v1::ListControllersResponse>("").controllers(0);
  EXPECT_TRUE(row.reachable());
  EXPECT_FALSE(row.has_live_workers());

  eu.listening = false;
  ASSERT_THAT(GetEth().result(), Fails(kUnavailable, "CONTROLLER_DOWN"));
  eu.listening = true;
  EXPECT_THAT(GetEth().result(), IsOk());
  EXPECT_FALSE(BreakerIsOpen("eu"));
}

TEST_F(Breaking, DeadPooledConnectionsCostOneHealthTimeoutAtMost) {
  eu.pool_is_dead = true;
  std::vector<Pending<v1::ListJobsResponse>> calls;
  while (calls.size() < 50) calls.push_back(Start<v1::ListJobsResponse>(""));
  clock.Advance(OptionsOf("eu").health_timeout);
  for (const auto& call : calls) EXPECT_THAT(call.result(), IsOk());
  EXPECT_FALSE(eu.pool_is_dead);
  EXPECT_FALSE(BreakerIsOpen("eu"));
}

class SeveralUrls : public Breaking {
 protected:
  SeveralUrls() { OptionsOf("eu").urls.push_back("http://spare"); }

  // Requests that have reached the spare.
  int spare_requests = 0;
  FakeAmp& spare = [this]() -> FakeAmp& {
    FakeAmp& replica = network.AddReplica("spare", eu);
    replica.tamper = [this](const auto&, auto&) { ++spare_requests; };
    return replica;
  }();
};

TEST_F(SeveralUrls, OneIsUsedUntilItIsDown) {
  EXPECT_THAT(AskForJobs(), IsOk());
  EXPECT_EQ(spare_requests, 0);
  eu.listening = false;
  EXPECT_THAT(AskForJobs(), IsOk());
  eu.listening = true;
  spare_requests = 0;
  EXPECT_THAT(AskForJobs(), IsOk());
  EXPECT_EQ(spare_requests, 1);
  spare.listening = false;
  EXPECT_THAT(AskForJobs(), IsOk());
}

TEST_F(SeveralUrls, ReadsInFlightLeaveAHungOne) {
  OptionsOf("eu").read_retries = 0;
  eu.tamper = [](const auto&, ampsim::Reply& reply) { reply.kind = ampsim::Reply::Kind::kHang; };
  std::vector<Pending<v1::ListJobsResponse>> calls;
  while (calls.size() < 50) calls.push_back(Start<v1::ListJobsResponse>(""));
  clock.Advance(Seconds(6));
  for (const auto& call : calls) EXPECT_THAT(call.result(), IsOk());
  EXPECT_EQ(eu.in_flight, 0);
}

TEST_F(SeveralUrls, TheControllerIsDownOnlyWhenAllAre) {
  eu.listening = spare.listening = false;
  EXPECT_THAT(AskForJobs(), Fails(kUnavailable, "CONTROLLER_DOWN"));
  spare.listening = true;
  EXPECT_THAT(AskForJobs(), IsOk());
}

TEST_F(SeveralUrls, AWriteThatWasNotSentGoesToTheNext) {
  eu.listening = false;
  EXPECT_THAT(Run<v1::DeleteDatasetResponse>(R"(dataset: "acme/eth")"), IsOk());
  EXPECT_EQ(eu.Requests("DELETE /datasets/{namespace}/{name}"), 1);
}

TEST_F(SeveralUrls, AWriteThatWasSentDoesNot) {
  eu.tamper = [](const auto&, ampsim::Reply& reply) { reply.kind = ampsim::Reply::Kind::kDrop; };
  EXPECT_THAT(Run<v1::DeleteProviderResponse>(R"(name: "rpc")"),
              Fails(kUnknown, "OUTCOME_UNKNOWN"));
  clock.Advance(Seconds(10));
  EXPECT_EQ(eu.Requests("DELETE /providers/{name}"), 1);
}

}  // namespace
}  // namespace ampgw::test
