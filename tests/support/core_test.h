// The fixture of tests that run the core on the fake clock.
//
//   TEST_P(JobsTest, UnknownJobIsNotFound) {
//     EXPECT_THAT(Run<v1::GetJobResponse>("job { id: 7 }"), Fails(kNotFound, "JOB_NOT_FOUND"));
//   }
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "amp/gateway/v1/config_map_service.pb.h"
#include "amp/gateway/v1/dataset_service.pb.h"
#include "amp/gateway/v1/fleet_service.pb.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "amp/gateway/v1/manifest_service.pb.h"
#include "amp/gateway/v1/provider_service.pb.h"
#include "amp/gateway/v1/table_service.pb.h"
#include "server/call/error.h"
#include "tests/support/amp_builds.h"
#include "tests/support/core_gateway.h"
#include "tests/support/manifests.h"

namespace ampgw::test {

using enum absl::StatusCode;

inline const std::vector<std::string> kAllReleases = {"2026-03", "2026-04", "2026-11"};
// Names a test after its release.
std::string ReleaseName(const testing::TestParamInfo<std::string>& info);

// The request of the RPC that gives `response`, from protobuf's text format. Throws on bad text.
std::unique_ptr<google::protobuf::Message> RequestFor(const google::protobuf::Descriptor& response,
                                                      const std::string& text);

// Both match a Status or a StatusOr.
MATCHER(IsOk, "") {
  *result_listener << async::StatusOf(arg);
  return arg.ok();
}
MATCHER_P2(Fails, code, reason, "") {
  const absl::Status& status = async::StatusOf(arg);
  *result_listener << status;
  return status.code() == code && call::HasReason(status, reason);
}
MATCHER_P(Says, text, "") {
  *result_listener << async::StatusOf(arg);
  return absl::StrContains(async::StatusOf(arg).message(), text);
}

class CoreTest : public testing::Test {
 protected:
  // Adds a controller. The gateway starts at its first use, with `options` as they are then.
  FakeAmp& AddController(const std::string& name, const std::string& api = "2026-04");
  CoreGateway& gateway();
  // Another process with the same options.
  std::unique_ptr<CoreGateway> NewReplica();

  // Each takes the request in protobuf's text format.
  template <typename Response>
  Pending<Response> Start(const std::string& request, const CallOptions& call = {}) {
    return gateway().Start<Response>(*RequestFor(*Response::descriptor(), request), call);
  }
  template <typename Response>
  absl::StatusOr<Response> Run(const std::string& request, const CallOptions& call = {}) {
    return gateway().Run<Response>(*RequestFor(*Response::descriptor(), request), call);
  }
  // Throws, which fails the test, unless the call is OK.
  template <typename Response>
  Response Must(const std::string& request, const CallOptions& call = {}) {
    return Run<Response>(request, call).value();
  }

  FakeScheduler clock;
  FakeNetwork network{clock};
  services::Options options;

 private:
  std::unique_ptr<CoreGateway> gateway_;
};

// With one controller, `eu`, of the release that the parameter names:
//   INSTANTIATE_TEST_SUITE_P(Amp, JobsTest, testing::ValuesIn(kAllReleases), ReleaseName);
class ReleaseTest : public CoreTest, public testing::WithParamInterface<std::string> {
 protected:
  FakeAmp& eu = AddController("eu", GetParam());
};

// `text` as a string literal of protobuf's text format.
std::string Literal(const std::string& text);

}  // namespace ampgw::test
