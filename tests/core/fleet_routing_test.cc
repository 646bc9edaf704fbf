// Which controller a call goes to.
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class Routing : public ThreeControllers {
 protected:
  std::string Server(const std::string& request, const CallOptions& call = {}) {
    return Must<v1::GetDatasetResponse>(request, call).dataset().controller();
  }
};

TEST_F(Routing, ANamedControllerComesBeforeTheNamespacesOwner) {
  OptionsOf("eu").namespaces = {"acme"};
  eu.Register("acme/eth@1.0.0", RawManifest(1));
  us.Register("acme/eth@1.0.0", RawManifest(2));
  EXPECT_EQ(Server(kEth + R"(controller: "us")"), "us");
  EXPECT_EQ(Server(kEth), "eu");
  EXPECT_EQ(ap.Requests(), 0);
}

TEST_F(Routing, NoControllerStandsInForTheOwner) {
  OptionsOf("eu").namespaces = {"acme"};
  us.Register("acme/eth@1.0.0", RawManifest());
  EXPECT_THAT(GetEth().result(), Fails(kNotFound, "DATASET_NOT_FOUND"));
  eu.listening = false;
  EXPECT_THAT(GetEth({.no_cache = true}).result(), Fails(kUnavailable, "CONTROLLER_DOWN"));
}

TEST_F(Routing, AnUnknownControllerIsRefusedWithTheChoices) {
  EXPECT_THAT(Run<v1::GetDatasetResponse>(kEth + R"(controller: "mars")"),
              AllOf(Fails(kInvalidArgument, "UNKNOWN_CONTROLLER"), Says("ap, eu, us")));
}

TEST_F(Routing, AReadFindsTheHolderEvenOfADatasetWithOnlyDev) {
  eu.Register("acme/draft", RawManifest());
  EXPECT_EQ(Server(R"(dataset: "acme/draft@dev")"), "eu");
  const int asked = ap.Requests() + eu.Requests() + us.Requests();
  EXPECT_EQ(Server(R"(dataset: "acme/draft@dev")"), "eu");
  EXPECT_EQ(ap.Requests() + eu.Requests() + us.Requests(), asked);
}

TEST_F(Routing, HoldersThatAgreeGiveADefinitionButNoState) {
  const std::string hash = eu.Register("acme/eth@1.0.0", RawManifest());
  ASSERT_EQ(us.Register("acme/eth@1.0.0", RawManifest()), hash);
  EXPECT_EQ(HashOfEth(), hash);
  EXPECT_THAT(Run<v1::ListDatasetVersionsResponse>(R"(dataset: "acme/eth")"), IsOk());
  EXPECT_THAT(Run<v1::ListDatasetJobsResponse>(kEth),
              AllOf(Fails(kFailedPrecondition, "AMBIGUOUS_DATASET"), Says("eu, us")));
}

TEST_F(Routing, DifferentHashesAreReportedNotPicked) {
  const std::string in_eu = eu.Register("acme/eth@1.0.0", RawManifest(1));
  const std::string in_us = us.Register("acme/eth@1.0.0", RawManifest(2));
  const auto ambiguous = Fails(kFailedPrecondition, "AMBIGUOUS_DATASET");
  EXPECT_THAT(GetEth().result(), AllOf(ambiguous, Says("eu (hash " + in_eu.substr(0, 12)),
                                       Says("us (hash " + in_us.substr(0, 12))));
  EXPECT_THAT(Run<v1::GetDatasetManifestResponse>(kEth), ambiguous);
  EXPECT_THAT(Run<v1::DescribeDatasetResponse>(kEth), ambiguous);
  EXPECT_THAT(Run<v1::ListDatasetVersionsResponse>(R"(dataset: "acme/eth")"), ambiguous);
}

TEST_F(Routing, OneHashWithDifferentTablesIsReported) {
  // The oldest release lists its built-in tables, whatever the manifest has.
  const std::string manifest = absl::StrReplaceAll(RawManifest(), {{"logs", "receipts"}});
  ASSERT_EQ(ap.Register("acme/eth@1.0.0", manifest), eu.Register("acme/eth@1.0.0", manifest));
  EXPECT_THAT(GetEth().result(), Fails(kFailedPrecondition, "AMBIGUOUS_DATASET"));
}

TEST_F(Routing, AHolderThatLacksTheRevisionIsReported) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  us.Register("acme/eth@2.0.0", RawManifest());
  EXPECT_THAT(GetEth().result(), Says("us (lacks this revision)"));
}

TEST_F(Routing, AHolderThatFailsIsStillComparedByItsVersions) {
  eu.Register("acme/eth@1.0.0", RawManifest(1));
  us.Register("acme/eth@1.0.0", RawManifest(2));
  us.Fault(R"({"route": "/datasets/acme/eth/versions/1.0.0", "status": 500})");
  EXPECT_THAT(GetEth().result(), Fails(kFailedPrecondition, "AMBIGUOUS_DATASET"));
  us.Register("acme/eth@1.0.0", RawManifest(1));
  EXPECT_EQ(Server(kEth, {.no_cache = true}), "eu");
}

TEST_F(Routing, NotFoundNeedsEveryControllersWord) {
  EXPECT_THAT(GetEth().result(), Fails(kNotFound, "DATASET_NOT_FOUND"));
  us.listening = false;
  clock.Advance(Seconds(2));
  EXPECT_THAT(GetEth().result(), AllOf(Fails(kUnavailable, "CONTROLLER_DOWN"), Says("\"us\"")));
  EXPECT_THAT(Run<v1::GetManifestResponse>(StrCat("hash: ", Literal(std::string(64, 'a')))),
              Fails(kUnavailable, "CONTROLLER_DOWN"));
}

TEST_F(Routing, NorIsARevisionNotFoundWhileAControllerIsDown) {
  us.Register("acme/eth@1.0.0", RawManifest());
  us.listening = false;
  for (FakeAmp* holder : {&eu, &ap}) {
    holder->Register("acme/eth@0.1.0", RawManifest());
    EXPECT_THAT(GetEth({.no_cache = true}).result(), Fails(kUnavailable, "CONTROLLER_DOWN"));
    EXPECT_THAT(Run<v1::ListDatasetJobsResponse>(kEth, {.no_cache = true}),
                Fails(kUnavailable, "CONTROLLER_DOWN"));
    EXPECT_THAT(Run<v1::GetDatasetResponse>(R"(dataset: "acme/eth@0.1.0")"), IsOk());
  }
}

TEST_F(Routing, AHungControllerLeavesTimeForTheHolder) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  ap.Fault(R"({"hang": true})");
  EXPECT_EQ(Server(kEth, {.timeout = Seconds(1)}), "eu");
}

TEST_F(Routing, OnlyTheFirstReadWaitsForASlowControllerThatLacksTheDataset) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  ap.Fault(R"({"delay_ms": 2000})");
  EXPECT_EQ(Server(kEth), "eu");
  for (int read = 0; read < 50; ++read) {
    const absl::Time began = clock.Now();
    EXPECT_EQ(Server(kEth), "eu");
    EXPECT_LT(clock.Now() - began, Milliseconds(100)) << read;
    clock.Advance(Milliseconds(read < 45 ? 700 : 60'000));
  }
}

TEST_F(Routing, ASlowControllerIsAskedBeforeARevisionIsNotFound) {
  ap.Register("acme/eth@1.0.0", RawManifest(1));
  eu.Register("acme/eth@1.0.0", RawManifest(1));
  us.Fault(R"({"delay_ms": 2000})");
  EXPECT_NE(Server(kEth), "us");
  us.Register("acme/eth@2.0.0", RawManifest(2));
  clock.Advance(Seconds(10));
  const auto get = Start<v1::GetDatasetResponse>("dataset: 'acme/eth@2.0.0'");
  clock.Advance(Seconds(10));
  EXPECT_THAT(get.result(), Fails(kFailedPrecondition, "AMBIGUOUS_DATASET"));
}

TEST_F(Routing, ASlowControllerThatGainsTheDatasetIsNoticed) {
  eu.Register("acme/eth@1.0.0", RawManifest(1));
  us.Fault(R"({"delay_ms": 2000})");
  EXPECT_EQ(Server(kEth), "eu");
  us.Register("acme/eth@1.0.0", RawManifest(2));
  EXPECT_EQ(Server(kEth), "eu");
  clock.Advance(Seconds(5));
  EXPECT_THAT(GetEth().result(), Fails(kFailedPrecondition, "AMBIGUOUS_DATASET"));
}

TEST_F(Routing, AWriteToASlowControllerShowsInTheNextRead) {
  eu.Register("acme/eth@1.0.0", RawManifest(1));
  us.Fault(R"({"delay_ms": 2000})");
  EXPECT_EQ(Server(kEth), "eu");
  Must<v1::RegisterDatasetResponse>(RegisterRequest("acme/eth@1.0.0", RawManifest(2)) +
                                    R"(controller: "us")");
  EXPECT_THAT(GetEth().result(), Fails(kFailedPrecondition, "AMBIGUOUS_DATASET"));
}

TEST_F(Routing, OnlyASlowControllerCanSayThatItLacksARevision) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  us.Fault(R"({"delay_ms": 2000})");
  EXPECT_EQ(Server(kEth), "eu");
  EXPECT_THAT(Run<v1::GetDatasetResponse>(R"(dataset: "acme/eth@2.0.0")"),
              Fails(kNotFound, "DATASET_NOT_FOUND"));
}

TEST_F(Routing, AManifestComesFromWhoeverStoresIt) {
  const std::string hash = us.Register("acme/eth@1.0.0", RawManifest());
  EXPECT_EQ(Must<v1::GetManifestResponse>("hash: " + Literal(hash)).controller(), "us");
}

TEST_F(Routing, AWriteIsNeverRoutedByAGuess) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  ASSERT_EQ(Server(kEth), "eu");
  eu.ResetRequests();
  const auto refused = AllOf(Fails(kInvalidArgument, "CONTROLLER_REQUIRED"), Says("ap, eu, us"));
  EXPECT_THAT(Run<v1::DeployDatasetResponse>(kEth), refused);
  EXPECT_THAT(Run<v1::RestoreDatasetResponse>(kEth), refused);
  EXPECT_THAT(Run<v1::DeleteDatasetVersionResponse>(kEth), refused);
  EXPECT_THAT(Run<v1::DeleteDatasetResponse>(R"(dataset: "acme/eth")"), refused);
  EXPECT_THAT(Run<v1::RegisterDatasetResponse>(RegisterRequest("acme/eth@2.0.0", RawManifest())),
              refused);
  EXPECT_THAT(Run<v1::DeleteJobsResponse>("statuses: JOB_STATUS_COMPLETED"), refused);
  EXPECT_THAT(Run<v1::PruneManifestsResponse>(""), refused);
  EXPECT_EQ(eu.Requests(), 0);
}

TEST_F(Routing, AWriteGoesToTheNamespacesOwner) {
  OptionsOf("us").namespaces = {"acme"};
  Must<v1::RegisterDatasetResponse>(RegisterRequest("acme/eth@1.0.0", RawManifest()));
  EXPECT_EQ(us.Requests("POST /datasets"), 1);
  EXPECT_EQ(ap.Requests() + eu.Requests(), 0);
}

TEST_F(Routing, OneJobIdOnTwoControllersIsNeverConfused) {
  ap.Register("acme/btc@1.0.0", RawManifest(1));
  eu.Register("acme/eth@1.0.0", RawManifest(2));
  const int64_t id = ap.Deploy("acme/btc@1.0.0");
  ASSERT_EQ(eu.Deploy("acme/eth@1.0.0"), id);
  const auto job_on = [id](const std::string& controller) {
    return StrCat("job { controller: ", Literal(controller), " id: ", id, " }");
  };
  EXPECT_THAT(Run<v1::GetJobResponse>(job_on("")), Fails(kInvalidArgument, "CONTROLLER_REQUIRED"));
  EXPECT_THAT(Run<v1::StopJobResponse>(job_on("")), Fails(kInvalidArgument, "CONTROLLER_REQUIRED"));

  Must<v1::StopJobResponse>(job_on("ap"));
  clock.Advance(Seconds(1));
  std::vector<std::string> jobs;
  const auto list = Must<v1::ListJobsResponse>("include_settled: true");
  for (const v1::Job& job : list.jobs()) {
    jobs.push_back(StrCat(job.controller(), " ", job.dataset(), " ", job.status_text()));
  }
  EXPECT_THAT(jobs, ElementsAre("ap acme/btc STOPPED", "eu acme/eth RUNNING"));

  // Failures are cached, and these two have one id and one time.
  ap.Transition(id, "FATAL", R"("error": {"code": "IN_AP"})");
  eu.Transition(id, "FATAL", R"("error": {"code": "IN_EU"})");
  EXPECT_EQ(Must<v1::GetJobResponse>(job_on("ap")).job().error().error_code(), "IN_AP");
  EXPECT_EQ(Must<v1::GetJobResponse>(job_on("eu")).job().error().error_code(), "IN_EU");
}

TEST_F(Routing, ACallerReachesOnlyItsOwnControllers) {
  eu.Register("acme/eth@1.0.0", RawManifest(1));
  us.Register("acme/eth@1.0.0", RawManifest(2));
  us.ResetRequests();
  CallOptions narrow;
  narrow.caller.controllers = {"ap", "eu"};
  EXPECT_EQ(Server(kEth, narrow), "eu");
  EXPECT_THAT(RowsOf(Must<v1::ListDatasetsResponse>("", narrow)), ElementsAre("acme/eth eu"));
  EXPECT_EQ(Must<v1::CompareDatasetResponse>(kEth, narrow).placements_size(), 2);
  EXPECT_THAT(Run<v1::GetDatasetResponse>(kEth + R"(controller: "us")", narrow),
              Fails(kPermissionDenied, "CONTROLLER_FORBIDDEN"));
  EXPECT_EQ(us.Requests(), 0);
}

TEST_F(OneController, NeedsNoName) {
  EXPECT_EQ(Must<v1::DeployDatasetResponse>(kEth).job().controller(), "eu");
}

}  // namespace
}  // namespace ampgw::test
