// Deploys that race, that have many dependencies, or whose options could harm Amp.
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class Deploying : public ReleaseTest {
 protected:
  Deploying() {
    eu.tamper = [this](const ampsim::Request& request, ampsim::Reply& reply) {
      if (!IsDeploy(request)) return;
      ++deploys;
      // Long enough for another deploy to reach the lock.
      reply.delay = Milliseconds(50);
    };
  }
  ~Deploying() override { eu.tamper = nullptr; }

  Pending<v1::DeployDatasetResponse> StartDeploy(const std::string& dataset,
                                                 const CallOptions& call = {}) {
    return Start<v1::DeployDatasetResponse>(StrCat("dataset: ", Literal(dataset)), call);
  }

  const std::string hash = eu.Register("acme/eth@1.0.0", RawManifest());
  int deploys = 0;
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
  EXPECT_EQ(deploys, 1);
}

TEST_P(Deploying, AFailedDeployLetsTheOtherNameThrough) {
  eu.Register("beta/eth@1.0.0", RawManifest());
  auto failing = Start<v1::DeployDatasetResponse>(kEth + R"(worker_id: "nobody")");
  while (deploys == 0) clock.Advance(Milliseconds(1));
  auto other = StartDeploy("beta/eth@1.0.0");
  clock.Advance(Seconds(1));
  EXPECT_THAT(failing.result(), Fails(kFailedPrecondition, "NO_LIVE_WORKER"));
  EXPECT_THAT(other.result(), IsOk());
}

TEST_P(Deploying, OtherManifestsDoNotWaitForEachOther) {
  eu.Register("acme/base@1.0.0", RawManifest(1));
  // The first deploy also finds the route.
  eu.Register("acme/earlier@1.0.0", RawManifest(2));
  Must<v1::DeployDatasetResponse>("dataset: 'acme/earlier@1.0.0'");
  deploys = 0;
  auto first = StartDeploy("acme/eth@1.0.0");
  auto second = StartDeploy("acme/base@1.0.0");
  while (deploys == 0) clock.Advance(Milliseconds(1));
  EXPECT_EQ(deploys, 2);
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

TEST_P(Deploying, ThatWaitHoldsUpNoDelete) {
  eu.Register("acme/gas@1.0.0", DerivedManifest("acme/eth@1.0.0"));
  eu.Register("acme/other@1.0.0", RawManifest(1));
  eu.Do("POST", "/_sim/workers/worker-1/kill", R"({"heartbeat_age_seconds": 0})");
  eu.Deploy("acme/eth@1.0.0");
  const auto deploy = StartDeploy("acme/gas@1.0.0");
  clock.Advance(Seconds(1));
  const auto removal = Start<v1::DeleteDatasetResponse>("dataset: 'acme/other'");
  clock.Advance(Seconds(1));
  EXPECT_FALSE(deploy->done());
  ASSERT_TRUE(removal->done());
  EXPECT_THAT(removal.result(), IsOk());
  clock.Advance(Seconds(10));
}

TEST_P(Deploying, VerifyEthereumNeedsTheTablesOfEvmRpc) {
  const auto verify = [&](const std::string& from, const std::string& to) {
    eu.Register("acme/other@1.0.0", absl::StrReplaceAll(RawManifest(7), {{from, to}}));
    return Run<v1::DeployDatasetResponse>(R"(dataset: "acme/other@1.0.0" verify: "ethereum")");
  };
  const auto refused = Fails(kInvalidArgument, "INVALID_REQUEST");
  // In March the kind alone decides the tables.
  if (GetParam() != "2026-03") {
    EXPECT_THAT(verify("logs", "receipts"), AllOf(refused, Says("no table logs")));
  }
  EXPECT_THAT(verify("evm-rpc", GetParam() == "2026-11" ? "tempo" : "firehose"),
              AllOf(refused, Says("columns of evm-rpc")));
  EXPECT_THAT(verify("evm-rpc", "evm-rpc"), IsOk());
}

class Backoffs : public CoreTest {
 protected:
  absl::Status Deploy(const std::string& backoff, const std::string& mode = "UNLESS_STOPPED") {
    return Run<v1::DeployDatasetResponse>(StrCat(kEth, "retry_strategy { strategy: RETRY_MODE_",
                                                 mode, " backoff { ", backoff, " } }"))
        .status();
  }
  absl::Status Create(const std::string& members) {
    return Run<v1::CreateJobResponse>(
               "descriptor_json: " +
               Literal(StrCat(
                   R"({"kind": "materialize-raw", "dataset_namespace": "acme", "dataset_name": "eth", "max_writers": 1, "manifest_hash": ")",
                   hash, "\", ", members, "}")))
        .status();
  }
  static auto Refused(const char* field) {
    return AllOf(Fails(kInvalidArgument, "INVALID_REQUEST"), Says(field));
  }

  FakeAmp& eu = AddController("eu", "2026-04");
  std::string hash = eu.Register("acme/eth@1.0.0", RawManifest());
};

TEST_F(Backoffs, OneThatCanOverflowIsRefusedByField) {
  EXPECT_THAT(Deploy("kind: BACKOFF_KIND_FIXED base_delay_secs: 10000000000000"),
              Refused("backoff.base_delay_secs"));
  EXPECT_THAT(Deploy("base_delay_secs: 18446744073709551615 multiplier: 0.5"),
              Refused("backoff.base_delay_secs"));
  EXPECT_THAT(Deploy("multiplier: 1e9 max_delay_secs: 10000000000000"),
              Refused("backoff.max_delay_secs"));
  for (const char* growth : {"multiplier: 10", "multiplier: 1e308", "base_delay_secs: 999999999999",
                             "kind: BACKOFF_KIND_EXPONENTIAL_WITH_JITTER multiplier: 3000000"}) {
    EXPECT_THAT(Deploy(growth), Refused("backoff.multiplier")) << growth;
  }
  EXPECT_THAT(Deploy("multiplier: 1e13", "BOUNDED max_attempts: 2"), Refused("backoff.multiplier"));
  EXPECT_EQ(eu.Requests("POST /datasets/{namespace}/{name}/versions/{revision}/deploy"), 0);
}

TEST_F(Backoffs, OneThatIsCappedBoundedOrGentleIsAccepted) {
  for (const auto& [backoff, mode] : std::vector<std::pair<std::string, std::string>>{
           {"multiplier: 1e308 max_delay_secs: 3600", "UNLESS_STOPPED"},
           {"base_delay_secs: 3600 multiplier: 3", "UNLESS_STOPPED"},
           {"multiplier: 100", "BOUNDED max_attempts: 5"},
           {"", "BOUNDED max_attempts: 4000000000"}}) {
    EXPECT_THAT(Deploy(backoff, mode), IsOk()) << backoff;
    eu.Transition(Must<v1::DiagnoseSyncResponse>(kEth).job().id(), "FATAL");
  }
}

TEST_F(Backoffs, EarlierAttemptsCountEvenForTheDefault) {
  eu.Set(R"({"manual": true})");
  for (int run = 0; run < 42; ++run) eu.Transition(eu.Deploy("acme/eth@1.0.0"), "FATAL");
  EXPECT_THAT(Run<v1::DeployDatasetResponse>(kEth + "force: true"), Refused("42 earlier attempts"));
  EXPECT_THAT(Deploy("max_delay_secs: 600"), IsOk());
}

TEST_F(Backoffs, ADescriptorIsCheckedToo) {
  const auto with = [&](const std::string& backoff) {
    return Create(
        StrCat(R"("retry_strategy": {"strategy": "unless_stopped", "backoff": )", backoff, "}"));
  };
  EXPECT_THAT(with(R"({"kind": "fixed", "base_delay_secs": 10000000000000, "max_delay_secs": 1})"),
              Refused("backoff.base_delay_secs"));
  EXPECT_THAT(with(R"({"kind": "exponential", "multiplier": 1e7, "max_delay_secs": null})"),
              Refused("backoff.multiplier"));
  EXPECT_THAT(with(R"(["fixed", 10000000000000])"), Refused("retry_strategy.backoff"));
  EXPECT_EQ(eu.Requests("POST /jobs"), 0);
  EXPECT_THAT(with(R"({"kind": "fixed", "base_delay_secs": 5})"), IsOk());

  hash = eu.Register("acme/eth@2.0.0", absl::StrReplaceAll(RawManifest(), {{"logs", "receipts"}}));
  EXPECT_THAT(Create(R"("verify": true)"), Refused("no table logs"));
}

TEST_P(Deploying, ATokenThatIsLimitedToANamespaceRegistersWithEveryGuard) {
  const std::string dev = eu.Register("acme/eth@2.0.0", RawManifest(2));
  eu.Set(R"({"scoped_tokens": {"acme-token": ["acme"]}})");
  options.controllers[0].token = "acme-token";
  const auto put = [&](const std::string& version, const std::string& manifest) {
    return Run<v1::RegisterDatasetResponse>(
        StrCat("dataset: 'acme/eth@", version, "' manifest_json: ", Literal(manifest)));
  };
  const auto hash_of = [&](const std::string& revision) {
    return Must<v1::GetDatasetResponse>(StrCat("dataset: 'acme/eth@", revision, "'"))
        .dataset()
        .manifest_hash();
  };

  EXPECT_THAT(put("1.0.0", RawManifest(7)), Fails(kFailedPrecondition, "VERSION_EXISTS"));
  EXPECT_EQ(hash_of("1.0.0"), hash);
  EXPECT_EQ(hash_of("dev"), dev);
  const auto sorted =
      put("3.0.0", absl::StrReplaceAll(RawManifest(2),
                                       {{R"("logs":{)", R"("logs":{"sorted_by":["block_num"],)"}}));
  if (GetParam() == "2026-11") {
    EXPECT_THAT(sorted, IsOk());
  } else {
    EXPECT_THAT(sorted, Says("would drop them"));
    EXPECT_EQ(hash_of("dev"), dev);
  }
  const auto again = put("1.0.0", RawManifest());
  ASSERT_THAT(again, IsOk());
  EXPECT_EQ(again->dataset().manifest_hash(), hash);
}

TEST_F(OneController, ATokenThatIsLimitedToANamespaceDeploysAndDiagnosesInIt) {
  eu.Register("other/base@1.0.0", RawManifest(1));
  eu.Deploy("other/base@1.0.0");
  eu.Register("acme/gas@1.0.0",
              absl::StrReplaceAll(DerivedManifest("acme/eth@1.0.0"),
                                  {{R"("src":)", R"("base":"other/base@1.0.0","src":)"}}));
  eu.Set(R"({"scoped_tokens": {"acme-token": ["acme"]}})");
  OptionsOf("eu").forward_token = true;
  const CallOptions acme{.amp_tokens = {{"eu", "acme-token"}}};
  const std::string gas = R"(dataset: "acme/gas@1.0.0")";
  const auto deploy = [&](const std::string& request) {
    return Run<v1::DeployDatasetResponse>(request, acme);
  };

  EXPECT_THAT(deploy(gas), Fails(kFailedPrecondition, "DEPENDENCY_NOT_DEPLOYED"));
  EXPECT_EQ(deploy(kEth).value().outcome(), v1::DEPLOY_OUTCOME_CREATED);
  EXPECT_EQ(deploy(kEth + "take_over: true").value().outcome(), v1::DEPLOY_OUTCOME_ALREADY_RUNNING);
  EXPECT_EQ(deploy(gas).value().outcome(), v1::DEPLOY_OUTCOME_CREATED);
  eu.Set(R"({"head_blocks_per_second": 2})");
  clock.Advance(Seconds(5));
  for (const std::string& request : {kEth, gas}) {
    const auto diagnosis = Must<v1::DiagnoseSyncResponse>(request, acme);
    EXPECT_EQ(diagnosis.verdict(), v1::SYNC_VERDICT_ADVANCING) << diagnosis.advice();
    EXPECT_FALSE(diagnosis.has_worker());
  }
  EXPECT_EQ(deploy(R"(dataset: "other/base@1.0.0")").status().code(), kPermissionDenied);
}

}  // namespace
}  // namespace ampgw::test
