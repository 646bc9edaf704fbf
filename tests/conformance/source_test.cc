// What April's source says and no recording shows.

#include "tests/conformance/sim_fixture.h"

namespace ampsim {
namespace {

class FromSource : public SimFixture {
 protected:
  FromSource() : SimFixture("2026-04") {}

  static std::string Query(const std::string& sql) {
    return absl::Substitute(R"({"kind": "manifest", "dependencies": {"up": "acme/eth@1.0.0"},
        "tables": {"t": {"input": {"sql": $0}, "schema": $1}}})",
                            Json(sql).dump(), kSchema);
  }

  static std::string Function(const std::string& input, const std::string& output) {
    return absl::Substitute(R"({"kind": "manifest", "functions": {"f": {"description": "x",
        "inputTypes": [$0], "outputType": $1, "source": {"source": "s", "filename": "f.js", "hash": 1}}}})",
                            input, output);
  }

  // Deploys acme/`name`@1.0.0, and gives its progress two seconds later.
  Json Sync(const std::string& name, const std::string& options = R"({"end_block": "99"})") {
    const Json job = Post("/datasets/acme/" + name + "/versions/1.0.0/deploy", options)["job_id"];
    Wait(absl::Seconds(2));
    return Get("/jobs/" + job.dump() + "/progress");
  }

  int StatusOfStoring(const std::string& manifest) {
    return Send("POST", "/manifests", manifest).status;
  }
};

std::string NestedField(const char* type) {
  return absl::Substitute(R"({"name": "item", "data_type": $0, "nullable": true, "dict_id": 0,
                              "dict_is_ordered": false, "metadata": {}})",
                          type);
}

TEST_F(FromSource, BitcoinAndTempoAreRawKindsThatNeedAllTheirTables) {
  Register("btc", RawManifest({"blocks", "transactions", "inputs", "outputs"}, "bitcoin-rpc"));
  Register("tempo", RawManifest({"blocks", "transactions"}, "tempo"));
  EXPECT_EQ(Sync("btc")["job_status"], "COMPLETED");
  EXPECT_EQ(Sync("tempo")["detail"]["error_code"], "PARTITION_TASK");
  Set(R"({"api": "2026-03"})");
  EXPECT_EQ(ErrorOf(Send("POST", "/manifests", RawManifest({"blocks"}, "tempo"))),
            "400 INVALID_MANIFEST");
}

TEST_F(FromSource, AMissingRawTablePanicsOnlyAtTheFirstBlock) {
  Register("part", RawManifest({"blocks"}, "evm-rpc", 2000));
  EXPECT_EQ(Sync("part", "{}")["job_status"], "RUNNING");
  Set(R"({"head": 2000})");
  Wait(absl::Seconds(1));
  EXPECT_EQ(StatusOf(1), "FATAL");
}

TEST_F(FromSource, AMissingRawTablePanicsInNovemberToo) {
  Set(R"({"api": "2026-11"})");
  Register("eth", RawManifest({"blocks"}));
  Materialize();
  Wait(absl::Seconds(2));
  EXPECT_EQ(Get(kEthDeployment)["status"], "FATAL");
  EXPECT_EQ(Get("/jobs/2/status")["detail"]["error_code"], "PARTITION_TASK");
}

TEST_F(FromSource, ARawTableThatGetsNoRowsPanicsAtTheEnd) {
  Register("more", RawManifest({"blocks", "logs", "transactions", "uncles"}));
  const Json progress = Sync("more");
  EXPECT_EQ(progress["detail"]["error_code"], "PARTITION_TASK");
  EXPECT_EQ(progress["tables"]["blocks"]["current_block"], 99);
  EXPECT_EQ(progress["tables"]["uncles"]["current_block"], nullptr);
}

TEST_F(FromSource, AReaderGoesNoFurtherThanItsAncestorsBlocks) {
  Sync("eth");
  Ok("PUT", "/_sim/jobs/1/tables/blocks", R"({"ranges": [[0, 40]]})");
  Register("reader", Query("SELECT n FROM up.logs"));
  EXPECT_EQ(Sync("reader")["tables"]["t"]["current_block"], 40);
  Sync("eth");
  EXPECT_EQ(StatusOf(2), "COMPLETED");
}

TEST_F(FromSource, OnSolanaAReaderNeedsTheBlockHeaders) {
  Register("eth", RawManifest({"block_headers", "block_rewards", "transactions", "messages",
                               "instructions"},
                              "solana"));
  Register("reader", Query("SELECT n FROM up.messages"));
  Sync("eth");
  EXPECT_EQ(Sync("reader", R"({"end_block": "9"})")["job_status"], "COMPLETED");
  Post("/revisions/deactivate", R"({"dataset": "acme/eth@1.0.0", "table_name": "block_headers"})");
  EXPECT_THAT(Sync("reader")["detail"].dump(),
              testing::HasSubstr(".block_headers' has not been synced"));
}

TEST_F(FromSource, AReaderOutlivesItsDependencyUntilItsNextStart) {
  Register("reader", Query("SELECT n FROM up.logs"));
  Register("late", Query("SELECT n FROM up.blocks"));
  Sync("eth", "{}");
  Sync("reader", "{}");
  Ok("DELETE", "/datasets/acme/eth");
  Set(R"({"head": 1010})");
  const Json late = Sync("late");
  EXPECT_EQ(late["detail"]["error_code"], "RESOLVE_NETWORKS");
  EXPECT_EQ(late["tables"], Json::object());
  EXPECT_EQ(Get("/jobs/2/progress")["tables"]["t"]["current_block"], 1010);
  Post("/_sim/workers/worker-1/start");
  Wait(absl::Seconds(1));
  EXPECT_EQ(Get("/jobs/2/progress")["detail"]["error_code"], "RESOLVE_NETWORKS");
}

TEST_F(FromSource, ADerivedJobsEndWrapsRoundToo) {
  Register("reader", Query("SELECT n FROM up.logs"));
  Sync("eth");
  const Json progress = Sync("reader", R"({"end_block": "-100"})");
  EXPECT_EQ(progress["job_status"], "RUNNING");
  EXPECT_EQ(progress["tables"]["t"]["current_block"], 99);
}

TEST_F(FromSource, ATableIsActivatedOnlyUnderANameThatMadeOrRestoredIt) {
  Sync("eth");
  Register("copy", RawManifest());
  const char* table = R"({"dataset": "acme/copy@1.0.0", "table_name": "blocks"})";
  EXPECT_EQ(ErrorOf(Send("POST", "/revisions/1/activate", table)), "404 TABLE_NOT_REGISTERED");
  Post("/datasets/acme/copy/versions/1.0.0/tables/blocks/restore", R"({"location_id": 1})");
  Post("/revisions/deactivate", table);
  EXPECT_EQ(Get("/revisions/1")["active"], true);
  Post("/revisions/deactivate", R"({"dataset": "acme/eth@1.0.0", "table_name": "blocks"})");
  EXPECT_EQ(Get("/revisions/1")["active"], false);
}

TEST_F(FromSource, ProgressShowsNothingUntilTheStartBlockIsCovered) {
  Set(R"({"manual": true})");
  Deploy();
  Ok("PUT", "/_sim/jobs/1/tables/*", R"({"ranges": [[1, 49]]})");
  EXPECT_EQ(Get("/jobs/1/progress")["tables"]["logs"],
            R"({"current_block": null, "start_block": null, "latest_segment_delay_seconds": null,
                "files_count": 0, "total_size_bytes": 0})"_j);
}

TEST_F(FromSource, AFunctionKeepsOnlyItsKnownKeys) {
  const std::string hash = Register("lib", Function(R"("Binary")", R"("Utf8")"));
  EXPECT_EQ(
      Get("/manifests/" + hash)["functions"]["f"],
      R"({"inputTypes": ["Binary"], "outputType": "Utf8", "source": {"source": "s", "filename": "f.js"}})"_j);
}

TEST_F(FromSource, ADatasetOfOnlyFunctionsCompletesAtOnce) {
  Register("lib", Function("", R"("Utf8")"));
  EXPECT_EQ(Sync("lib", "{}"), R"({"job_id": 1, "job_status": "COMPLETED", "tables": {}})"_j);
}

TEST_F(FromSource, AFunctionTakesMoreTypesThanItReturns) {
  for (const std::string& type :
       std::vector<std::string>{R"("Binary")", R"({"FixedSizeBinary": 20})",
                                R"({"List": )" + NestedField(R"("Utf8")") + "}",
                                R"({"Struct": [)" + NestedField(R"("Binary")") + "]}"}) {
    EXPECT_EQ(StatusOfStoring(Function(type, R"("Utf8")")), 201) << type;
    EXPECT_EQ(ErrorOf(Send("POST", "/manifests", Function("", type))), "400 INVALID_MANIFEST")
        << type;
    EXPECT_EQ(ErrorOf(Send("POST", "/schema", Function("", type))), "400 INVALID_PAYLOAD_FORMAT")
        << type;
  }
  EXPECT_EQ(StatusOfStoring(Function("", R"({"Struct": [)" + NestedField(R"("Utf8")") + "]}")),
            201);
  EXPECT_EQ(StatusOfStoring(Function("", R"({"Decimal128": [38, 0]})")), 201);
  EXPECT_EQ(StatusOfStoring(Function(R"({"Decimal128": [38, 2]})", R"("Utf8")")), 400);
}

TEST_F(FromSource, ANestedFieldNeedsEveryKey) {
  for (const char* key : {"none", "dict_id", "dict_is_ordered", "metadata"}) {
    Json field = Json::parse(NestedField(R"("Utf8")"));
    const bool erased = field.erase(key) > 0;
    Json manifest = Json::parse(RawManifest());
    manifest["tables"]["logs"]["schema"]["arrow"]["fields"][0]["type"] = {{"List", field}};
    EXPECT_EQ(StatusOfStoring(manifest.dump()), erased ? 400 : 201) << key;
  }
}

TEST_F(FromSource, SqlMayHaveDollarQuotesAndNestedComments) {
  for (const char* sql :
       {"SELECT $$it's$$ AS n FROM up.logs", "SELECT $a$ $$ FROM up.no $a$ AS n FROM up.logs",
        "SELECT n /* a /* b */ it's FROM up.no */ FROM up.logs"}) {
    Register("reader", Query(sql));
    EXPECT_THAT(Sync("reader")["detail"].dump(), testing::HasSubstr(".logs has not been synced"))
        << sql;
  }
  for (const char* sql :
       {"SELECT n FROM up.logs WHERE $a$ open $$", "SELECT n FROM up.logs /* /* */"}) {
    EXPECT_EQ(StatusOfStoring(Query(sql)), 400) << sql;
  }
}

}  // namespace
}  // namespace ampsim
