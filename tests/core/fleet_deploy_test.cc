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

TEST_P(Deploying, FiftyDependenciesCostOneListingOfRevisions) {
  std::string dependencies;
  for (int index = 1; index <= 50; ++index) {
    const std::string source = StrCat("acme/chain", index, "@1.0.0");
    eu.Register(source, RawManifest(index));
    eu.Deploy(source);
    absl::StrAppend(&dependencies, "\"chain", index, "\":\"", source, "\",");
  }
  eu.Register("acme/all@1.0.0", absl::StrReplaceAll(DerivedManifest("acme/chain1@1.0.0"),
                                                    {{"\"src\":", dependencies + "\"src\":"}}));
  clock.Advance(Seconds(2));
  const std::string all = R"(dataset: "acme/all@1.0.0")";
  eu.ResetRequests();
  ASSERT_THAT(Run<v1::DeployDatasetResponse>(all), IsOk());
  EXPECT_EQ(eu.Requests("GET /revisions"), 1);

  clock.Advance(Seconds(2));
  eu.ResetRequests();
  const auto diagnosis = Must<v1::DiagnoseSyncResponse>(all);
  EXPECT_EQ(diagnosis.job().status(), v1::JOB_STATUS_RUNNING);
  // One for each look.
  EXPECT_LE(eu.Requests("GET /revisions"), 2);
}

TEST_P(Deploying, WaitsForTheDependenciesThatAreStartingAndNamesOneThatIsNot) {
  eu.Register("acme/base@1.0.0", RawManifest(1));
  eu.Register("acme/all@1.0.0",
              absl::StrReplaceAll(DerivedManifest("acme/eth@1.0.0"),
                                  {{R"("src":)", R"("base":"acme/base@1.0.0","src":)"}}));
  const std::string all = R"(dataset: "acme/all@1.0.0")";
  eu.Deploy("acme/base@1.0.0");
  EXPECT_THAT(Run<v1::DeployDatasetResponse>(all),
              AllOf(Fails(kFailedPrecondition, "DEPENDENCY_NOT_DEPLOYED"),
                    Says("acme/eth@1.0.0 (alias src) has no tables")));
  eu.Deploy("acme/eth@1.0.0");
  EXPECT_THAT(Run<v1::DeployDatasetResponse>(all), IsOk());
}

}  // namespace
}  // namespace ampgw::test
