// Deploys that race, that have many dependencies, or whose options could harm Amp.
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class Deploying : public ReleaseTest {
 protected:
  Pending<v1::DeployDatasetResponse> StartDeploy(const std::string& dataset,
                                                 const CallOptions& call = {}) {
    return Start<v1::DeployDatasetResponse>(StrCat("dataset: ", Literal(dataset)), call);
  }

  const std::string hash = eu.Register("acme/eth@1.0.0", RawManifest());
  const std::string deploy_route = "POST /datasets/{namespace}/{name}/versions/{revision}/deploy";
};
INSTANTIATE_TEST_SUITE_P(Amp, Deploying, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(Deploying, OfManyNamesForOneManifestAtOnceOnlyOneIsDeployed) {
  std::vector<Pending<v1::DeployDatasetResponse>> calls;
  calls.reserve(5);
  for (int index = 0; index < 5; ++index) {
    eu.Register(StrCat("team", index, "/eth@1.0.0"), RawManifest());
    calls.push_back(StartDeploy(StrCat("team", index, "/eth@1.0.0")));
  }
  clock.Advance(Seconds(1));
  EXPECT_EQ(calls[0].result().value().outcome(), v1::DEPLOY_OUTCOME_CREATED);
  for (int index = 1; index < 5; ++index) {
    EXPECT_THAT(calls[index].result(), Fails(kFailedPrecondition, "MANIFEST_IN_USE"));
  }
  EXPECT_EQ(eu.Requests(deploy_route), 1);
}

TEST_P(Deploying, AFailedDeployLetsTheOtherNameThrough) {
  eu.Register("beta/eth@1.0.0", RawManifest());
  auto failing = Start<v1::DeployDatasetResponse>(kEth + R"(worker_id: "nobody")");
  auto other = StartDeploy("beta/eth@1.0.0");
  clock.Advance(Seconds(1));
  EXPECT_THAT(failing.result(), Fails(kFailedPrecondition, "NO_LIVE_WORKER"));
  EXPECT_THAT(other.result(), IsOk());
}

TEST_P(Deploying, OtherManifestsDoNotWaitForEachOther) {
  eu.Register("acme/base@1.0.0", RawManifest(1));
  auto first = StartDeploy("acme/eth@1.0.0");
  auto second = StartDeploy("acme/base@1.0.0");
  while (eu.Requests(deploy_route) == 0) clock.Advance(Milliseconds(1));
  EXPECT_EQ(eu.Requests(deploy_route), 2);
  clock.Advance(Seconds(1));
  EXPECT_THAT(first.result(), IsOk());
  EXPECT_THAT(second.result(), IsOk());
}

}  // namespace
}  // namespace ampgw::test
