// Reading and deleting datasets.
#include "absl/strings/ascii.h"
#include "tests/e2e/fixture.h"

namespace e2e {
namespace {

v1::Column ColumnOf(const v1::TableSchema& table, const std::string& name) {
  for (const v1::Column& column : table.columns()) {
    if (column.name() == name) return column;
  }
  return {};
}

TEST_P(AnyAmp, VersionsAreInSemanticOrder) {
  const std::string low = Register("eth@1.9.0");
  const std::string high = Register("eth@1.10.0");
  const std::string candidate = Register("eth@1.10.0-rc.1+build.7");

  const auto list = All<v1::ListDatasetVersionsRequest>("dataset: '$ns/eth' page_size: 2");
  EXPECT_THAT(list, Has("controller: 'eu' namespace: '$ns' name: 'eth'"
                        "versions { version: '1.10.0' manifest_hash: '$0' created_at {} }"
                        "versions { version: '1.10.0-rc.1+build.7' manifest_hash: '$1' }"
                        "versions { version: '1.9.0' manifest_hash: '$2' updated_at {} }"
                        "latest: '1.10.0' latest_hash: '$0' dev_hash: '$1'",
                        high, candidate, low));
  EXPECT_THAT(Ok<v1::GetDatasetRequest>("dataset: '$ns/eth@1.10.0-rc.1+build.7'"),
              Has("dataset { manifest_hash: '$0' }", candidate));
}

TEST_P(AnyAmp, LatestIsWhatAmpResolvesAndNeedNotBeTheHighestVersion) {
  const std::string first = NewManifest();
  Register("odd@2.0.0", first);
  Register("odd@0.9.0", first);
  const std::string second = Register("odd@1.0.0");

  EXPECT_THAT(Ok<v1::ListDatasetVersionsRequest>("dataset: '$ns/odd'"),
              Has("latest: '1.0.0' latest_hash: '$0'", second));
  EXPECT_THAT(Ok<v1::ListDatasetsRequest>("namespace: '$ns'"),
              Has("datasets { highest_version: '2.0.0' versions: ['2.0.0', '1.0.0', '0.9.0'] }"));
}

TEST_P(AnyAmp, ListDatasetsIsByNameAndLacksThoseWithOnlyDev) {
  const std::string manifest = NewManifest();
  for (const char* dataset : {"b@1.0.0", "a_z@1.0.0", "a@1.0.0"}) Register(dataset, manifest);
  const std::string hash = Register("draft", manifest);

  EXPECT_THAT(All<v1::ListDatasetsRequest>("namespace: '$ns' page_size: 1"),
              Has("datasets { controller: 'eu' namespace: '$ns' name: 'a' }"
                  "datasets { name: 'a_z' } datasets { name: 'b' }"));
  const auto draft = Ok<v1::ListDatasetVersionsRequest>("dataset: '$ns/draft'");
  EXPECT_EQ(draft.dev_hash(), hash);
  EXPECT_THAT(draft.versions(), IsEmpty());
  EXPECT_EQ(draft.latest_hash(), "");
  EXPECT_THAT(Ok<v1::GetDatasetRequest>("dataset: '$ns/draft@dev'"),
              Has("dataset { tags: 'dev' }"));
  EXPECT_THAT(Try<v1::GetDatasetRequest>("dataset: '$ns/draft'"),
              Fails(kNotFound, "DATASET_NOT_FOUND"));
}

TEST_P(AnyAmp, EveryReadOfAnUnknownDatasetIsNotFound) {
  const auto not_found = Fails(kNotFound, "DATASET_NOT_FOUND", ns() + "/nope");
  const std::string request = "dataset: '$ns/nope'";
  EXPECT_THAT(Try<v1::ListDatasetVersionsRequest>(request), not_found);
  EXPECT_THAT(Try<v1::GetDatasetRequest>(request), not_found);
  EXPECT_THAT(Try<v1::GetDatasetManifestRequest>(request), not_found);
  EXPECT_THAT(Try<v1::DescribeDatasetRequest>(request), not_found);
  EXPECT_THAT(Try<v1::GetDatasetLineageRequest>(request), not_found);
  EXPECT_THAT(Try<v1::GetDatasetStatsRequest>(request), not_found);
  EXPECT_THAT(Try<v1::ListDatasetJobsRequest>(request), not_found);
  EXPECT_THAT(Try<v1::DiagnoseSyncRequest>(request), not_found);
  EXPECT_THAT(Try<v1::CompareDatasetRequest>(request), not_found);
}

TEST_P(AnyAmp, GetDatasetHasTagsOnEveryRelease) {
  const std::string manifest = NewManifest(5);
  const std::string older = Register("eth@1.0.0");
  Register("eth@1.9.0", manifest);
  const std::string hash = Register("eth@1.10.0", manifest);

  EXPECT_THAT(Ok<v1::GetDatasetRequest>("dataset: '$ns/eth'").dataset(),
              Has("controller: 'eu' namespace: '$ns' name: 'eth' revision: 'latest'"
                  "manifest_hash: '$0' kind: 'evm-rpc' start_block: 5 "
                  "tables: ['blocks', 'logs', 'transactions']"
                  "tags: ['1.10.0', '1.9.0', 'latest', 'dev']",
                  hash));
  EXPECT_THAT(Ok<v1::GetDatasetRequest>("dataset: '$ns/eth@1.0.0'").dataset(),
              Has("revision: '1.0.0' manifest_hash: '$0' start_block: 0 tags: '1.0.0'", older));
}

TEST_P(AnyAmp, DerivedDatasetHasNoStartBlock) {
  Register("eth@1.0.0");
  Derive("gas@1.0.0", "eth@1.0.0");
  const v1::Dataset dataset = Ok<v1::GetDatasetRequest>("dataset: '$ns/gas'").dataset();
  EXPECT_THAT(dataset, Has("kind: 'manifest' tables: 't'"));
  EXPECT_FALSE(dataset.has_start_block());
}

TEST_P(AnyAmp, HashResolvesWhileItIsLinkedToTheDataset) {
  const std::string hash = Register("eth");
  EXPECT_THAT(Ok<v1::GetDatasetRequest>("dataset: '$ns/eth@$0'", absl::AsciiStrToUpper(hash)),
              Has("dataset { manifest_hash: '$0' tags: 'dev' }", hash));

  Register("eth");
  const auto untagged = Ok<v1::GetDatasetRequest>("dataset: '$ns/eth@$0'", hash).dataset();
  EXPECT_EQ(untagged.manifest_hash(), hash);
  EXPECT_THAT(untagged.tags(), IsEmpty());
}

TEST_P(AnyAmp, HashOfAnotherDatasetIsNotFound) {
  const std::string hash = Register("eth@1.0.0");
  Register("other@1.0.0");
  const auto not_found = Fails(kNotFound, "DATASET_NOT_FOUND");
  for (const char* name : {"other", "never_registered"}) {
    const std::string request = Text("dataset: '$ns/$0@$1' ", name, hash);
    SCOPED_TRACE(request);
    EXPECT_THAT(Try<v1::GetDatasetRequest>(request), not_found);
    EXPECT_THAT(Try<v1::GetDatasetManifestRequest>(request), not_found);
    EXPECT_THAT(Try<v1::DescribeDatasetRequest>(request), not_found);
    EXPECT_THAT(Try<v1::GetDatasetLineageRequest>(request), not_found);
    EXPECT_THAT(Try<v1::GetDatasetStatsRequest>(request), not_found);
    EXPECT_THAT(Try<v1::ListDatasetJobsRequest>(request), not_found);
    EXPECT_THAT(Try<v1::DeployDatasetRequest>(request + "end_block: 8"), not_found);
    EXPECT_THAT(Try<v1::WaitSyncRequest>(request + "until_block: 8"), not_found);
    EXPECT_THAT(Try<v1::RestoreDatasetRequest>(request), not_found);
    EXPECT_THAT(Try<v1::RestoreTableRequest>(request + "table_name: 'logs'"), not_found);
    EXPECT_THAT(Try<v1::DeactivateRevisionRequest>(request + "table_name: 'logs'"), not_found);
  }
}

TEST_P(AnyAmp, DescribeGivesReadableAndLosslessTypes) {
  const std::string hash = Register("eth@1.0.0");
  const auto description = Ok<v1::DescribeDatasetRequest>("dataset: '$ns/eth'");
  ASSERT_THAT(description, Has("controller: 'eu' manifest_hash: '$0' kind: 'evm-rpc'"
                               "tables { name: 'blocks' network: '$1' }"
                               "tables { name: 'logs' } tables { name: 'transactions' }",
                               hash, amp().network()));

  const v1::TableSchema& blocks = description.tables(0);
  EXPECT_THAT(blocks.columns(0), Has(R"(name: '_block_num' type: 'UInt64' type_json: '"UInt64"')"));
  EXPECT_FALSE(blocks.columns(0).nullable());
  EXPECT_THAT(ColumnOf(blocks, "miner"),
              Has(R"(type: 'FixedSizeBinary(20)' type_json: '{"FixedSizeBinary":20}')"));
  EXPECT_THAT(ColumnOf(blocks, "total_difficulty"), Has("type: 'Decimal128(38,0)' nullable: true"));
  EXPECT_THAT(ColumnOf(blocks, "timestamp"), Has(R"(type: 'Timestamp(Nanosecond)'
                     type_json: '{"Timestamp":["Nanosecond","+00:00"]}')"));
  EXPECT_EQ(ColumnOf(description.tables(2), "blob_versioned_hashes").type(),
            "List(FixedSizeBinary(32))");
}

TEST_P(AnyAmp, StatsShowTheSyncedRanges) {
  Register("eth@1.0.0", NewManifest(2));
  EXPECT_THAT(Try<v1::GetDatasetStatsRequest>("dataset: '$ns/eth'"),
              Fails(kFailedPrecondition, "NOT_DEPLOYED"));

  const v1::Job job = Sync("eth@1.0.0");
  const auto stats = Ok<v1::GetDatasetStatsRequest>("dataset: '$ns/eth'");
  ASSERT_THAT(stats, Has("job { controller: 'eu' id: $0 }"
                         "job_status: JOB_STATUS_COMPLETED job_status_text: 'COMPLETED'"
                         "tables { name: 'blocks' $1 } tables { name: 'logs' $1 }"
                         "tables { name: 'transactions' $1 }",
                         job.id(),
                         HasBlockNumbers() ? "synced_ranges { start: 2 end: 8 }"
                                           : "data_synced_through {}"));
  EXPECT_EQ(stats.tables(0).has_data_lag(), Since(kApril));
  EXPECT_EQ(stats.tables(0).has_data_synced_through(), Since(kApril));
}

TEST_P(AnyAmp, DeletingAVersionSparesLatest) {
  Register("eth@1.0.0");
  Register("eth@2.0.0");
  Ok<v1::GetDatasetRequest>("dataset: '$ns/eth@1.0.0'");

  EXPECT_THAT(Try<v1::DeleteDatasetVersionRequest>("dataset: '$ns/eth@2.0.0'"),
              Fails(kFailedPrecondition, "CANNOT_DELETE_LATEST_VERSION"));
  Ok<v1::DeleteDatasetVersionRequest>("dataset: '$ns/eth@1.0.0'");
  Ok<v1::DeleteDatasetVersionRequest>("dataset: '$ns/eth@1.0.0'");
  EXPECT_THAT(Try<v1::GetDatasetRequest>("dataset: '$ns/eth@1.0.0'"),
              Fails(kNotFound, "DATASET_NOT_FOUND"));
  EXPECT_THAT(Ok<v1::ListDatasetVersionsRequest>("dataset: '$ns/eth'"),
              Has("versions { version: '2.0.0' }"));
}

TEST_P(AnyAmp, DeletingADatasetRemovesEveryVersion) {
  const std::string hash = Register("eth@1.0.0");
  Ok<v1::DescribeDatasetRequest>("dataset: '$ns/eth@$0'", hash);
  ASSERT_EQ(Ok<v1::ListDatasetsRequest>("namespace: '$ns'").datasets_size(), 1);

  Ok<v1::DeleteDatasetRequest>("dataset: '$ns/eth'");
  Ok<v1::DeleteDatasetRequest>("dataset: '$ns/eth'");
  EXPECT_THAT(Ok<v1::ListDatasetsRequest>("namespace: '$ns'").datasets(), IsEmpty());
  // Some releases keep the manifest, and still resolve it under any name.
  EXPECT_THAT(Try<v1::DescribeDatasetRequest>("dataset: '$ns/eth@$0'", hash),
              Fails(kNotFound, "DATASET_NOT_FOUND"));
}

}  // namespace
}  // namespace e2e
