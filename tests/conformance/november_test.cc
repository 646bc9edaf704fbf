// The 2026-11 release has no recordings. These tests hold amp-sim to Amp's documentation.

#include "tests/conformance/sim_fixture.h"

namespace ampsim {
namespace {

class November : public SimFixture {
 protected:
  November() : SimFixture("2026-11") {}

  Json Lineage(const std::string& name, const std::string& query = "") {
    return Get(absl::StrCat("/datasets/acme/", name, "/versions/1.0.0/lineage?", query));
  }
};

TEST_F(November, JobsHaveAStatusRouteAndNoProgressRoute) {
  EXPECT_EQ(ErrorOf(Send("GET", "/jobs/0/status")), "400 INVALID_JOB_ID");
  EXPECT_EQ(Send("GET", "/jobs/0/progress").status, 404);
}

TEST_F(November, AHashResolvesOnlyUnderADatasetThatLinksIt) {
  const std::string hash = Get(kEth)["manifest_hash"];
  EXPECT_EQ(Get("/datasets/acme/eth/versions/" + hash)["revision"], hash);
  EXPECT_EQ(ErrorOf(Send("GET", "/datasets/_/_/versions/" + hash)), "404 DATASET_NOT_FOUND");
  EXPECT_EQ(ErrorOf(Send("POST", "/materialized-datasets/_/_/versions/" + hash, "{}")),
            "404 DATASET_NOT_FOUND");
  Set(R"({"features": {"linked_hashes": false}})");
  EXPECT_EQ(Get("/datasets/_/_/versions/" + hash)["manifest_hash"], hash);
}

TEST_F(November, StatusAndStatsShowEveryRange) {
  const std::string stats = absl::StrCat(kEth, "/stats");
  EXPECT_EQ(ErrorOf(Send("GET", stats)), "404 DATASET_STATS_UNAVAILABLE");
  Set(R"({"manual": true})");
  Materialize();
  Ok("PUT", "/_sim/jobs/2/tables/*", R"({"ranges": [[0, 49], [80, 99]], "lag_seconds": 7})");
  const Json ranges = R"([{"start": 0, "end": 49}, {"start": 80, "end": 99}])"_j;
  const Json table = Get("/jobs/2/status")["tables"]["logs"];
  EXPECT_EQ(Each(table["synced_ranges"], "numbers"), ranges);
  EXPECT_EQ(table["synced_ranges"][0]["network"], "devnet");
  EXPECT_EQ(table["extracted_block_count"], 70);
  EXPECT_EQ(Each(Get(stats)["tables"]["logs"]["synced_ranges"], "numbers"), ranges);
  EXPECT_EQ(Get(stats)["tables"]["logs"]["data_lag_seconds"], 7);
}

TEST_F(November, LineageFollowsBothDirectionsWithinItsLimits) {
  RegisterReader("mid", "eth");
  RegisterReader("top", "mid");
  const Json both = Lineage("mid", "direction=both");
  EXPECT_EQ(Each(both["nodes"], "dataset"),
            R"(["acme/mid@1.0.0", "acme/eth@1.0.0", "acme/top@1.0.0"])"_j);
  EXPECT_EQ(Each(both["edges"], "source"), R"(["acme/eth@1.0.0", "acme/mid@1.0.0"])"_j);
  EXPECT_EQ(both["truncated"], false);
  EXPECT_EQ(Lineage("top")["depth"], 2);
  for (const char* limit : {"max_depth=1", "max_nodes=1"}) {
    EXPECT_EQ(Lineage("top", limit)["nodes"].size(), 2) << limit;
    EXPECT_EQ(Lineage("top", limit)["truncated"], true) << limit;
  }
}

TEST_F(November, LineageShowsMissingDatasetsAndCycles) {
  RegisterReader("mid", "eth");
  RegisterReader("top", "mid");
  Ok("DELETE", "/datasets/acme/eth");
  EXPECT_EQ(Each(Lineage("top")["nodes"], "status"), R"(["ok", "ok", "missing"])"_j);
  RegisterReader("mid", "top");
  EXPECT_EQ(Lineage("top")["cycles"], R"(["acme/top@1.0.0", "acme/mid@1.0.0"])"_j);
}

TEST_F(November, ConfigMapWritesCanBeConditional) {
  const std::string path = "/configmaps/acme/rpc";
  const auto put_if = [&](const std::string& id) {
    return Send({"PUT",
                 path,
                 {{"content-type", "application/json"}, {"if-match", id}},
                 R"({"kind": "k", "data": {"n": 18446744073709551615}})"});
  };
  const std::string first = Ok("PUT", path, R"({"kind": "k", "data": {}})")["id"];
  EXPECT_EQ(put_if(first).status, 200);
  EXPECT_EQ(ErrorOf(put_if(first)), "412 CONFIG_MAP_PRECONDITION_FAILED");
  EXPECT_EQ(Get(path)["data"].dump(), R"({"n":18446744073709551615})");
  EXPECT_EQ(Each(Get("/configmaps/acme")["config_maps"], "name"), R"(["rpc"])"_j);
  Ok("DELETE", path);
  EXPECT_EQ(ErrorOf(Send("GET", path)), "404 CONFIG_MAP_NOT_FOUND");
}

TEST_F(November, ManifestsKeepNewerKeysAndCanBeDeleted) {
  const std::string plain = RegisterReader("gas", "eth");
  const std::string sorted = RegisterReader("gas", "eth", R"(, "sorted_by": ["n"])");
  EXPECT_EQ(Get("/manifests/" + sorted)["tables"]["blocks"]["sorted_by"], R"(["n"])"_j);
  EXPECT_EQ(Get("/datasets/acme/gas/versions/dev")["tags"], R"(["1.0.0", "latest", "dev"])"_j);
  EXPECT_EQ(ErrorOf(Send("DELETE", "/manifests/" + plain)), "409 MANIFEST_LINKED");
  Ok("DELETE", "/datasets/acme/gas");
  EXPECT_EQ(ErrorOf(Send("GET", "/manifests/" + plain)), "404 MANIFEST_NOT_FOUND");
  Post("/manifests", R"({"kind": "static", "tables": {}})");
  EXPECT_EQ(Ok("DELETE", "/manifests")["deleted_count"], 1);
}

}  // namespace
}  // namespace ampsim
