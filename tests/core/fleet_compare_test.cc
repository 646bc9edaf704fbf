// CompareDataset.
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class Comparing : public ThreeControllers {
 protected:
  v1::CompareDatasetResponse Compare(const std::string& request = kEth) {
    return Must<v1::CompareDatasetResponse>(request, {.timeout = Seconds(1)});
  }
  // Each release generates the schema itself.
  void RegisterGas(const std::string& controller, const std::string& sql) {
    const std::string timestamp =
        R"({"name":"_ts","type":{"Timestamp":["Nanosecond","+00:00"]},"nullable":false},)";
    network.at(controller)
        .Register(
            "acme/eth@1.0.0",
            absl::StrReplaceAll(RawManifest(), {{R"("fields":[)", R"("fields":[)" + timestamp}}));
    Must<v1::RegisterDerivedDatasetResponse>(
        StrCat(gas, "controller: ", Literal(controller), R"( tables { key: "schema" value: )",
               Literal(sql), R"(} dependencies { key: "eth" value: "acme/eth@1.0.0" })"));
  }

  const std::string gas = R"(dataset: "acme/gas@1.0.0" )";
};

TEST_F(Comparing, ShowsEachControllersHashLatestAndHeight) {
  const std::string hash = eu.Register("acme/eth@1.0.0", RawManifest());
  us.Register("acme/eth@1.0.0", RawManifest());
  const int64_t job = us.Deploy("acme/eth@1.0.0", R"({"end_block": "500"})");
  clock.Advance(Seconds(2));
  us.Do("PUT", StrCat("/_sim/jobs/", job, "/tables/logs"), R"({"ranges": [[0, 49], [80, 500]]})");

  const auto found = Compare();
  EXPECT_FALSE(found.disagree());
  EXPECT_FALSE(found.only_schema_differs());
  EXPECT_EQ(found.summary(), "The same on eu, us. Not on ap.");
  ASSERT_EQ(found.placements_size(), 3);
  EXPECT_EQ(found.placements(0).manifest_hash(), "");
  EXPECT_FALSE(found.placements(1).has_synced_block());
  const v1::DatasetPlacement& synced = found.placements(2);
  EXPECT_EQ(synced.manifest_hash(), hash);
  EXPECT_EQ(synced.latest(), "1.0.0");
  EXPECT_EQ(synced.synced_block(), 49);
  EXPECT_EQ(synced.job().id(), job);
  EXPECT_THAT(synced.tables(), ElementsAre("blocks", "logs", "transactions"));
}

TEST_F(Comparing, DifferentHashesDisagree) {
  ap.Register("acme/eth@1.0.0", RawManifest(1));
  const std::string hash = eu.Register("acme/eth@1.0.0", RawManifest(1));
  us.Register("acme/eth@1.0.0", RawManifest(2));
  const auto found = Compare();
  EXPECT_TRUE(found.disagree());
  EXPECT_FALSE(found.only_schema_differs());
  EXPECT_THAT(found.summary(), HasSubstr(hash.substr(0, 12) + " on ap, eu"));
}

TEST_F(Comparing, DifferentLatestDisagrees) {
  eu.Register("acme/eth@1.0.0", RawManifest());
  us.Register("acme/eth@1.0.0", RawManifest());
  us.Register("acme/eth@1.9.0", RawManifest(9));
  us.Register("acme/eth@1.10.0", RawManifest(10));
  const auto found = Compare();
  EXPECT_TRUE(found.disagree());
  EXPECT_EQ(found.placements(2).latest(), "1.10.0");
  EXPECT_THAT(found.summary(), testing::StartsWith("The tag latest differs"));
}

TEST_F(Comparing, SaysWhenOnlyTheGeneratedSchemaDiffers) {
  for (const char* name : {"ap", "eu", "us"}) RegisterGas(name, "SELECT block_num FROM eth.blocks");
  const auto found = Compare(gas);
  ASSERT_NE(found.placements(0).manifest_hash(), found.placements(1).manifest_hash());
  EXPECT_TRUE(found.disagree());
  EXPECT_TRUE(found.only_schema_differs());
}

TEST_F(Comparing, OtherSqlIsMoreThanASchema) {
  RegisterGas("ap", "SELECT block_num FROM eth.blocks");
  RegisterGas("eu", "SELECT block_num FROM eth.logs");
  EXPECT_FALSE(Compare(gas).only_schema_differs());
}

TEST_F(Comparing, NotFoundNeedsEveryControllersWord) {
  const CallOptions fresh{.no_cache = true};
  EXPECT_THAT(Run<v1::CompareDatasetResponse>(kEth), Fails(kNotFound, "DATASET_NOT_FOUND"));
  us.listening = false;
  EXPECT_THAT(UnreachableIn(Must<v1::CompareDatasetResponse>(kEth, fresh)),
              ElementsAre("us CONTROLLER_DOWN"));
  ap.listening = eu.listening = false;
  EXPECT_THAT(Run<v1::CompareDatasetResponse>(kEth, fresh), Fails(kUnavailable, "CONTROLLER_DOWN"));
}

TEST_F(Comparing, AControllerThatIsSlowWithItsHeightIsStillCompared) {
  ap.Fault(R"({"hang": true})");
  eu.Register("acme/eth@1.0.0", RawManifest(1));
  us.Register("acme/eth@1.0.0", RawManifest(2));
  us.Deploy("acme/eth@1.0.0");
  us.Fault(R"({"route": "/jobs/*/status", "hang": true})");
  const auto found = Compare();
  EXPECT_TRUE(found.disagree());
  EXPECT_THAT(UnreachableIn(found), ElementsAre("ap CONTROLLER_SLOW", "us CONTROLLER_SLOW"));
}

}  // namespace
}  // namespace ampgw::test
