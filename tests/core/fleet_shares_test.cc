// A caller's own limits, and its turn in a controller's queue.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tests/core/fleet_callers_fixture.h"

namespace ampgw::test {
namespace {

class CallerLimits : public CallersTest {
 protected:
  CallerLimits() {
    policy.callers = {{.caller = Reader("small"), .tokens = {"small"}},
                      {.caller = Reader("other"), .tokens = {"other"}}};
  }
  call::CallerLimits& limits() { return policy.callers[0].caller.limits; }
  ClientCall& BeginCall(const std::string& token) {
    const v1::ListJobsRequest request;
    return Begin(services::MethodOf(request), request, token);
  }
  static void ExpectRefused(const absl::Status& status, const std::string& limit) {
    EXPECT_THAT(status, testing::AllOf(Fails(kResourceExhausted, "CALLER_LIMIT"), Says(limit)));
    EXPECT_GT(call::InfoOf(status).retry_delay, absl::ZeroDuration());
  }
};

TEST_F(CallerLimits, OnCallsAndStreamsHoldForOneCallerAndAcrossAReload) {
  limits() = {.max_calls = 1, .max_streams = 2};
  ClientCall& stream = BeginStream("small");
  BeginStream("small");
  const ClientCall& call = BeginCall("small");
  pipeline().Reconfigure(policy);
  ExpectRefused(StatusAtEnd(BeginStream("small")), "(max_streams)");
  ExpectRefused(StatusAtEnd(BeginCall("small")), "(max_calls)");
  EXPECT_THAT(StatusAtEnd(BeginCall("other")), IsOk());

  EXPECT_THAT(StatusAtEnd(call), IsOk());
  EXPECT_THAT(StatusAtEnd(BeginCall("small")), IsOk());
  stream.End(absl::CancelledError("left"));
  clock.Advance(absl::Seconds(1));
  EXPECT_FALSE(BeginStream("small").status.has_value());

  for (const char* line : {R"(ampgw_caller_refusals_total{caller="small",limit="max_calls"} 1)",
                           R"(ampgw_caller_refusals_total{caller="small",limit="max_streams"} 1)",
                           R"(ampgw_caller_calls_total{caller="small",code="OK"} 2)",
                           R"(ampgw_caller_calls_total{caller="other",code="OK"} 1)"}) {
    EXPECT_THAT(metrics.Exposition(), testing::HasSubstr(line));
  }
}

TEST_F(CallerLimits, OnTheRateAllowASecondsWorthAndSayHowLongToWait) {
  limits().calls_per_second = 3;
  for (int count = 0; count < 3; ++count) ASSERT_THAT(WhoIs("small"), IsOk());
  const absl::Status refused = WhoIs("small").status();
  ExpectRefused(refused, "(calls_per_second)");
  EXPECT_THAT(WhoIs("other"), IsOk());
  clock.Advance(call::InfoOf(refused).retry_delay - absl::Milliseconds(1));
  EXPECT_FALSE(WhoIs("small").ok());
  clock.Advance(absl::Milliseconds(1));
  EXPECT_THAT(WhoIs("small"), IsOk());

  // Refused calls cost nothing.
  int served = 0;
  for (int step = 0; step < 1000; ++step) {
    clock.Advance(absl::Milliseconds(10));
    served += WhoIs("small").ok() ? 1 : 0;
  }
  EXPECT_EQ(served, 30);
}

Task<void> ListJobsFiveTimes(const services::Context& context, const v1::ListControllersRequest&) {
  const v1::ListJobsRequest request;
  for (int count = 0; count < 5; ++count) co_await Try(context.invoke(context.call, request));
  co_return absl::OkStatus();
}

// The calls that a handler makes.
class InnerCalls : public CallerLimits {
 protected:
  ClientCall& BeginFiveLists() {
    static const services::Method method =
        services::Rpc(services::kRead, call::Role::kReader, services::OnFleet, ListJobsFiveTimes);
    return Begin(method, v1::ListControllersRequest(), "small");
  }
};

TEST_F(InnerCalls, AreNotRefusedAtTheirCallersLimits) {
  limits() = {.max_calls = 1, .calls_per_second = 1};
  EXPECT_THAT(StatusAtEnd(BeginFiveLists()), IsOk());
  EXPECT_EQ(eu.Requests("GET /jobs"), 5);
}

TEST_F(InnerCalls, AreNotRefusedAtTheGatewaysLimit) {
  policy.max_calls = 1;
  const ClientCall& admitted = BeginFiveLists();
  EXPECT_THAT(StatusAtEnd(BeginCall("other")), Fails(kResourceExhausted, "TOO_MANY_CALLS"));
  EXPECT_THAT(StatusAtEnd(admitted), IsOk());
  EXPECT_EQ(eu.Requests("GET /jobs"), 5);
  EXPECT_THAT(StatusAtEnd(BeginCall("other")), IsOk());
}

TEST_F(InnerCalls, GoOnDuringADrain) {
  const ClientCall& admitted = BeginFiveLists();
  pipeline().EndStreams();
  EXPECT_THAT(StatusAtEnd(BeginCall("other")), Fails(kUnavailable, "DRAINING"));
  EXPECT_THAT(StatusAtEnd(admitted), IsOk());
  EXPECT_EQ(eu.Requests("GET /jobs"), 5);
}

TEST_F(InnerCalls, EndWithTheirCallAtTheEndOfADrain) {
  const ClientCall& admitted = BeginFiveLists();
  pipeline().EndCalls();
  EXPECT_THAT(StatusAtEnd(admitted), Fails(kUnavailable, "DRAINING"));
  EXPECT_LE(eu.Requests("GET /jobs"), 1);
}

// Amp takes 20 ms for a reply. The parameter is how many reads it is sent at once.
class Turns : public CoreTest, public testing::WithParamInterface<int> {
 protected:
  static constexpr absl::Duration kReply = absl::Milliseconds(20);

  Turns() {
    eu.Set(R"({"manual": true})");
    eu.Register("acme/eth@1.0.0", RawManifest(0));
    job = eu.Deploy("acme/eth@1.0.0");
    eu.latency = kReply / 2;
    options.controllers[0].max_in_flight = GetParam();
    options.controllers[0].reserved_for_writes = 0;
    options.controllers[0].max_queued = 50 * GetParam();
  }
  static CallOptions As(const std::string& name) {
    return {.caller = {name, call::Role::kAdmin, std::nullopt}};
  }
  std::string TheJob() const { return absl::StrCat("job { id: ", job, " }"); }
  std::vector<Pending<v1::GetJobResponse>> Flood(const std::string& name, int replies_deep) {
    std::vector<Pending<v1::GetJobResponse>> calls;
    while (std::ssize(calls) < std::ptrdiff_t{replies_deep} * GetParam())
      calls.push_back(Start<v1::GetJobResponse>(TheJob(), As(name)));
    return calls;
  }
  template <typename Response>
  absl::Duration TimeOf(const std::string& request) {
    const absl::Time began = clock.Now();
    EXPECT_THAT(Run<Response>(request, As("quiet")), IsOk());
    return clock.Now() - began;
  }

  FakeAmp& eu = AddController("eu");
  int64_t job = 0;
};

TEST_P(Turns, AFloodThatFillsTheQueueCostsAnotherCallerOneReplyAtMost) {
  const absl::Duration alone = TimeOf<v1::GetJobResponse>(TheJob());
  for (int round = 0; round < 20; ++round) {
    EXPECT_THAT(Flood("loud", round == 0 ? 60 : 4).back().result(),
                Fails(kResourceExhausted, "CONTROLLER_BUSY"));
    clock.Advance(absl::Milliseconds(round));
    EXPECT_LE(TimeOf<v1::GetJobResponse>(TheJob()), alone + kReply) << round;
  }
}

TEST_P(Turns, TwoFloodsGetEqualSharesOfTheRepliesAndOfAFullQueue) {
  const auto first = Flood("first", 51);
  const auto second = Flood("second", 51);
  const auto count = [](const auto& calls, absl::StatusCode code) {
    return std::count_if(calls.begin(), calls.end(), [code](const auto& call) {
      return call->done() && call->status().code() == code;
    });
  };
  EXPECT_EQ(count(first, kResourceExhausted), 0);
  EXPECT_EQ(count(second, kResourceExhausted), 26 * GetParam());
  clock.Advance(20 * kReply);
  EXPECT_NEAR(count(first, kOk), count(second, kOk), GetParam());
  EXPECT_GE(count(second, kOk), 9 * GetParam());
}

TEST_P(Turns, ACacheMissDoesNotJoinAFetchThatWaitsBehindAnotherCallersFlood) {
  const auto flood = Flood("loud", 40);
  const auto behind = Start<v1::ListDatasetsResponse>("", As("loud"));
  // Each caller's misses still share one fetch.
  for (int count = 0; count < 20; ++count)
    Start<v1::ListDatasetsResponse>("", As(count % 2 == 0 ? "quiet" : "loud"));
  EXPECT_LE(TimeOf<v1::ListDatasetsResponse>(""), 2 * kReply);
  clock.Advance(50 * kReply);
  EXPECT_THAT(behind.result(), IsOk());
  EXPECT_EQ(eu.Requests("GET /datasets"), 2);
}

TEST_P(Turns, APollerDoesNotWaitBehindTheCallerThatStartedIt) {
  options.watch.poll_interval = kReply;
  const auto starter = Start<v1::WatchJobResponse>(TheJob() + " omit_progress: true", As("loud"));
  const auto watch = Start<v1::WatchJobResponse>(TheJob() + " omit_progress: true", As("quiet"));
  clock.Advance(absl::Seconds(1));
  const auto flood = Flood("loud", 50);
  const size_t before = watch.size();
  eu.Transition(job, "RUNNING");
  EXPECT_TRUE(clock.RunUntil([&] { return watch.size() > before; }, 15 * kReply));
  EXPECT_FALSE(flood.back()->done());
}

INSTANTIATE_TEST_SUITE_P(Places, Turns, testing::Values(1, 4));

}  // namespace
}  // namespace ampgw::test
