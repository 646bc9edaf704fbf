#include "server/telemetry/metrics.h"

#include <gmock/gmock.h>

namespace ampgw::telemetry {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(MetricsTest, CountsCallsAndTimesOnlyThoseThatAreNotStreams) {
  Metrics metrics;
  metrics.CallEnded("GetJob", absl::StatusCode::kNotFound, absl::Milliseconds(3));
  metrics.CallEnded("GetJob", absl::StatusCode::kNotFound, absl::Seconds(3));
  metrics.StreamEnded("WatchJob", absl::StatusCode::kOk);
  EXPECT_THAT(metrics.Exposition(),
              AllOf(HasSubstr(R"(ampgw_calls_total{code="NOT_FOUND",method="GetJob"} 2)"),
                    HasSubstr(R"(_bucket{code="NOT_FOUND",method="GetJob",le="0.005"} 1)"),
                    HasSubstr(R"(ampgw_calls_total{code="OK",method="WatchJob"} 1)"),
                    Not(HasSubstr(R"(method="WatchJob",le=)"))));
}

TEST(MetricsTest, AmpCannotAddSeriesWithItsStatuses) {
  Metrics metrics;
  for (int status = 0; status < 1000; ++status) metrics.AmpRequest("eu", "GET /jobs", status, {});
  EXPECT_THAT(metrics.Exposition(),
              AllOf(HasSubstr(R"(status="5xx"} 100)"), HasSubstr(R"(status="other"} 400)")));
}

TEST(MetricsTest, ForgetsOneControllerOnly) {
  Metrics metrics;
  for (const char* controller : {"eu", "eu2"}) {
    metrics.AmpRequest(controller, "GET /jobs", 200, {});
    metrics.BreakerState(controller, true);
    metrics.PollLag(controller, "jobs", {});
  }
  metrics.ForgetController("eu");
  EXPECT_THAT(metrics.Exposition(), AllOf(Not(HasSubstr(R"(controller="eu")")),
                                          HasSubstr(R"(ampgw_breaker_open{controller="eu2"} 1)")));
  metrics.BreakerState("eu", false);
  EXPECT_THAT(metrics.Exposition(), HasSubstr(R"(ampgw_breaker_open{controller="eu"} 0)"));
}

}  // namespace
}  // namespace ampgw::telemetry
