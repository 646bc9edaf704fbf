// TableService, and restoring datasets.
#include <map>

#include "tests/e2e/fixture.h"

namespace e2e {
namespace {

constexpr char kBlocksTable[] = "dataset: '$ns/eth@1.0.0' table_name: 'blocks' ";

// The revisions of the caller's namespace, by table.
std::map<std::string, v1::Revision> OwnRevisions(const Caller& caller, const std::string& filter) {
  std::map<std::string, v1::Revision> own;
  int64_t previous_id = INT64_MAX;
  const auto list = caller.All<v1::ListRevisionsRequest>(filter);
  for (const v1::Revision& revision : list.revisions()) {
    EXPECT_LT(revision.id(), std::exchange(previous_id, revision.id()));
    if (revision.metadata().dataset_namespace() != caller.ns()) continue;
    own[revision.metadata().table_name()] = revision;
  }
  return own;
}

TEST_P(AnyAmp, RevisionInUseIsProtected) {
  const std::string hash = Register("eth@1.0.0");
  const int64_t job = Follow("eth@1.0.0");
  // March ignores the cursor of this list.
  const auto revisions = OwnRevisions(*this, "active: true page_size: 2");
  ASSERT_EQ(revisions.size(), 3);
  const std::string id = Text("id: $0 ", revisions.at("blocks").id());
  const v1::Revision revision = Ok<v1::GetRevisionRequest>(id).revision();
  EXPECT_THAT(revision, Has("controller: 'eu' $0 active: true writer: $1 metadata {"
                            "  dataset_name: 'eth' manifest_hash: '$2' table_name: 'blocks' }",
                            id, job, hash));
  EXPECT_THAT(revision.path(), testing::StartsWith(ns() + "/eth/blocks/"));

  const auto active = Fails(kFailedPrecondition, "REVISION_IS_ACTIVE");
  EXPECT_THAT(Try<v1::DeleteRevisionRequest>(id), active);
  EXPECT_THAT(Try<v1::PruneRevisionRequest>(id),
              Fails(kFailedPrecondition, "WRITER_JOB_NOT_TERMINAL"));
  Stop(job);
  EXPECT_THAT(Try<v1::TruncateRevisionRequest>(id), active);
  EXPECT_THAT(Ok<v1::PruneRevisionRequest>(id), Has("controller: 'eu' gc_delay_secs: 3600"));
  EXPECT_THAT(Ok<v1::PruneRevisionRequest>(id + "before_block: 5 gc_delay_secs: 7"),
              Has("gc_delay_secs: 7"));
}

TEST_P(AnyAmp, RevisionIsDeactivatedActivatedAndTruncated) {
  Register("eth@1.0.0");
  Sync("eth@1.0.0");
  const std::string id = Text("id: $0 ", OwnRevisions(*this, "").at("blocks").id());

  Ok<v1::DeactivateRevisionRequest>(kBlocksTable);
  EXPECT_THAT(OwnRevisions(*this, "active: false"), ElementsAre(testing::Key("blocks")));
  EXPECT_THAT(Try<v1::ActivateRevisionRequest>(Text("id: $0 ", kUnknownId) + kBlocksTable),
              Fails(kNotFound, "REVISION_NOT_FOUND"));
  EXPECT_THAT(Try<v1::ActivateRevisionRequest>(id + "dataset: '$ns/eth@1.0.0' table_name: 'nope'"),
              Fails(kNotFound, "TABLE_NOT_IN_MANIFEST"));
  Ok<v1::ActivateRevisionRequest>(id + kBlocksTable);
  EXPECT_TRUE(Ok<v1::GetRevisionRequest>(id).revision().active());
  EXPECT_GT(Ok<v1::RestoreRevisionRequest>(id).total_files(), 0);

  Ok<v1::DeactivateRevisionRequest>(kBlocksTable);
  EXPECT_GT(Ok<v1::TruncateRevisionRequest>(id + "concurrency: 2").files_deleted(), 0);
  EXPECT_THAT(Try<v1::GetRevisionRequest>(id), Fails(kNotFound, "REVISION_NOT_FOUND"));
}

TEST_P(AnyAmp, RevisionIsCreatedOnceForAPath) {
  Register("eth@1.0.0");
  const std::string request = std::string(kBlocksTable) + "path: '$ns/eth/blocks/elsewhere'";
  const int64_t id = Ok<v1::CreateRevisionRequest>(request).location_id();
  EXPECT_THAT(Ok<v1::CreateRevisionRequest>(request), Has("controller: 'eu' location_id: $0", id));
  const v1::Revision revision = Ok<v1::GetRevisionRequest>("id: $0", id).revision();
  EXPECT_EQ(revision.path(), ns() + "/eth/blocks/elsewhere");
  EXPECT_FALSE(revision.active());
  EXPECT_FALSE(revision.has_writer());

  Ok<v1::DeleteRevisionRequest>("id: $0 force: true", id);
  EXPECT_THAT(Try<v1::DeleteRevisionRequest>("id: $0", id), Fails(kNotFound, "REVISION_NOT_FOUND"));
}

TEST_P(AnyAmp, RestoreFindsTheTablesInStorage) {
  Register("eth@1.0.0");
  EXPECT_THAT(Try<v1::RestoreDatasetRequest>("dataset: '$ns/eth@1.0.0'"),
              Fails(kNotFound, "TABLE_NOT_FOUND"));
  Sync("eth@1.0.0");
  const v1::Revision blocks = OwnRevisions(*this, "").at("blocks");

  const auto restored = Ok<v1::RestoreDatasetRequest>("dataset: '$ns/eth@1.0.0'");
  ASSERT_THAT(restored, Has("controller: 'eu' tables { table_name: 'blocks' location_id: $0 }"
                            "tables { table_name: 'logs' } tables { table_name: 'transactions' }",
                            blocks.id()));
  EXPECT_THAT(restored.tables(0).url(), HasSubstr(blocks.path()));

  for (const std::string& location : {Text(""), Text("location_id: $0", blocks.id())}) {
    Ok<v1::DeactivateRevisionRequest>(kBlocksTable);
    Ok<v1::RestoreTableRequest>(kBlocksTable + location);
    EXPECT_TRUE(Ok<v1::GetRevisionRequest>("id: $0", blocks.id()).revision().active()) << location;
  }
  EXPECT_THAT(Try<v1::RestoreTableRequest>(kBlocksTable + Text("location_id: $0", kUnknownId)),
              Fails(kNotFound, "REVISION_NOT_FOUND"));
}

TEST_P(AnyAmp, FileHasItsRecord) {
  EXPECT_THAT(Try<v1::GetFileRequest>("id: $0", kUnknownId), Fails(kNotFound, "FILE_NOT_FOUND"));
  Register("eth@1.0.0");
  Sync("eth@1.0.0");
  const v1::Revision blocks = OwnRevisions(*this, "").at("blocks");

  // No route lists files, so the only way to one is to try ids.
  constexpr int kMostIds = 10'000;
  v1::File file;
  for (int id = 1; file.location_id() != blocks.id(); ++id) {
    if (id > kMostIds && AmpIsLive()) GTEST_SKIP() << "this controller has had too many files";
    ASSERT_LE(id, kMostIds);
    const auto found = client().Call(Make<v1::GetFileRequest>("id: $0", id));
    ASSERT_TRUE(found.ok() || absl::IsNotFound(found.status())) << found.status();
    if (found.ok()) file = found->file();
  }
  EXPECT_EQ(file.controller(), "eu");
  EXPECT_THAT(file.file_name(), testing::EndsWith(".parquet"));
  EXPECT_THAT(file.url(), HasSubstr(blocks.path()));
  EXPECT_GT(file.object_size(), 0);
  EXPECT_THAT(file.metadata_json(), HasSubstr("ranges"));
}

}  // namespace
}  // namespace e2e
