// Changing the controllers of a running gateway.
#include "server/amp/datasets.h"
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

using Reloading = OneController;

TEST_F(Reloading, AnAddedControllerJoinsListsAndEndsTheDefault) {
  GetEth();
  AddController("us").Register("acme/btc@1.0.0", RawManifest());
  Reload();
  EXPECT_THAT(RowsOf(Must<v1::ListDatasetsResponse>("")),
              ElementsAre("acme/btc us", "acme/eth eu"));
  EXPECT_THAT(Run<v1::DeployDatasetResponse>(kEth), Fails(kInvalidArgument, "CONTROLLER_REQUIRED"));
  OptionsOf("eu").namespaces = {"acme"};
  Reload();
  EXPECT_THAT(Run<v1::DeployDatasetResponse>(kEth), IsOk());
}

TEST_F(Reloading, ARemovedControllerEndsItsReadsButNotASentWrite) {
  AddController("us");
  eu.Fault(R"({"delay_ms": 1000})");
  const std::string on_eu = R"(controller: "eu" )";
  const auto read = Start<v1::GetDatasetResponse>(on_eu + kEth);
  const auto write = Start<v1::DeleteProviderResponse>(on_eu + R"(name: "rpc")");
  clock.Advance(Milliseconds(10));
  options.controllers.erase(options.controllers.begin());
  Reload();
  EXPECT_THAT(Finished(read).result(), Fails(kUnavailable, "CONTROLLER_REMOVED"));
  EXPECT_THAT(Finished(write).result(), IsOk());
  EXPECT_THAT(Run<v1::GetDatasetResponse>(on_eu + kEth),
              Fails(kInvalidArgument, "UNKNOWN_CONTROLLER"));
}

TEST_F(Reloading, NewLimitsKeepCallsStreamsAndTheCache) {
  GetEth();
  const auto stream = Start<v1::WatchJobsResponse>("");
  const auto read = Start<v1::ListWorkersResponse>("");
  OptionsOf("eu").max_in_flight = 64;
  OptionsOf("eu").urls.insert(OptionsOf("eu").urls.begin(), "http://spare");
  Reload();
  EXPECT_THAT(Finished(read).result(), IsOk());
  EXPECT_EQ(GetEth()->report().cache, call::CacheResult::kHit);
  clock.Advance(Seconds(5));
  EXPECT_FALSE(stream->done());
}

TEST_F(Reloading, ReadsMoveFromAUrlThatIsRemoved) {
  network.AddReplica("spare", eu);
  OptionsOf("eu").urls.emplace_back("http://spare");
  eu.Fault(R"({"hang": true, "count": 1})");
  const auto read = Start<v1::ListWorkersResponse>("", {.timeout = Seconds(1)});
  clock.Advance(Milliseconds(10));
  OptionsOf("eu").urls = {"http://spare"};
  Reload();
  EXPECT_THAT(Finished(read).result(), IsOk());
}

TEST_F(Reloading, ANameThatMovesToAnotherInstallationKeepsNothing) {
  ASSERT_EQ(HashOfEth(), first_hash);
  const amp::Upstream old = gateway().core().fleet.One(gateway().NewCall(), "eu").value();
  const std::string hash = network.Add("new", "2026-03").Register("acme/eth@1.0.0", RawManifest(3));
  OptionsOf("eu").urls = {"http://new"};
  Reload();
  EXPECT_EQ(HashOfEth(), hash);

  // Nor does a call that began with the old one go on with the new one's entries.
  absl::Status outcome;
  async::Spawn(amp::GetDataset(old, {"acme", "eth", "1.0.0"}),
               [&outcome](const auto& result) { outcome = result.status(); });
  clock.Advance(Seconds(1));
  EXPECT_THAT(outcome, Fails(kUnavailable, "CONTROLLER_REMOVED"));
}

TEST_F(Reloading, ANewTokenSharesNothingWithTheOld) {
  eu.Set(R"({"tokens": ["old"]})");
  OptionsOf("eu").token = "old";
  ASSERT_EQ(HashOfEth(), first_hash);
  OptionsOf("eu").token = "wrong";
  Reload();
  EXPECT_THAT(GetEth().result(), Says("the gateway's own token"));
}

}  // namespace
}  // namespace ampgw::test
