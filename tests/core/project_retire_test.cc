// RetireDataset, and pruning.
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

// Versions 1.0.0 and 2.0.0 of all three datasets are running.
class RetireTest : public ProjectFixture {
 protected:
  RetireTest() { PublishTwice(); }

  void PublishTwice() {
    Spec("eth").set_manifest_json(RawManifest());
    SetVersions("1.0.0");
    MustApply();
    ChangeUpstream();
    MustApply();
    writes.clear();
  }
  absl::StatusOr<v1::RetireDatasetResponse> Retire(const std::string& revision,
                                                   const std::string& fields = "",
                                                   const CallOptions& call = {}) {
    return Run<v1::RetireDatasetResponse>(StrCat("dataset: '", revision, "' ", fields), call);
  }
  bool HasTables(const std::string& hash) {
    return absl::StrContains(eu.Do("GET", "/revisions?limit=1000"), hash);
  }
  bool HasJobs(const std::string& hash) {
    return absl::StrContains(eu.Do("GET", "/jobs?status=all&limit=1000"), hash);
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, RetireTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(RetireTest, RemovesTheVersionAndItsJobsAndDataOnlyOnRequest) {
  const std::string fees = HashOf("acme/fees@1.0.0");
  const v1::RetireDatasetResponse preview =
      Retire("acme/fees@1.0.0", "validate_only: true").value();
  EXPECT_THAT(writes, IsEmpty());
  const v1::RetireDatasetResponse retired = Retire("acme/fees@1.0.0").value();
  EXPECT_EQ(retired.DebugString(), preview.DebugString());
  EXPECT_THAT(retired.deleted_versions(), ElementsAre("1.0.0"));
  EXPECT_EQ(retired.deleted_job_ids_size(), GetParam() == "2026-11" ? 3 : 1);
  EXPECT_EQ(HashOf("acme/fees@1.0.0"), "");
  EXPECT_FALSE(HasJobs(fees));
  EXPECT_TRUE(HasTables(fees));
  EXPECT_EQ(Retire("acme/fees@1.0.0").value().manifest_hash(), "");

  EXPECT_GT(Retire("acme/fees@" + fees, "delete_data: true").value().files_deleted(), 0);
  EXPECT_FALSE(HasTables(fees));
  EXPECT_TRUE(HasTables(HashOf("acme/fees@2.0.0")));
  EXPECT_FALSE(Plan().has_changes());
}

TEST_P(RetireTest, RefusesWhatWouldDoHarm) {
  EXPECT_THAT(Retire("acme/fees@2.0.0"),
              Fails(kFailedPrecondition, "CANNOT_DELETE_LATEST_VERSION"));
  EXPECT_THAT(Retire("acme/gas@1.0.0"),
              AllOf(Fails(kFailedPrecondition, "HAS_READERS"), Says("acme/fees")));
  const std::string fees = HashOf("acme/fees@1.0.0");
  EXPECT_THAT(Retire("acme/fees@" + fees), Fails(kFailedPrecondition, "MANIFEST_IN_USE"));
  EXPECT_THAT(Retire("acme/eth@" + fees), Fails(kNotFound, "DATASET_NOT_FOUND"));
  EXPECT_THAT(Retire("acme/nope@1.0.0"), Fails(kNotFound, "DATASET_NOT_FOUND"));
  EXPECT_THAT(Retire("acme/fees@latest"), Fails(kInvalidArgument, "INVALID_NAME"));
  EXPECT_THAT(Retire("acme/fees@1.0.0", "", CallerWith(call::Role::kOperator)),
              Fails(kPermissionDenied, "ROLE_REQUIRED"));

  eu.Register("secret/copy@1.0.0", "\"" + fees + "\"");
  EXPECT_THAT(Retire("acme/fees@1.0.0", "", CallerWith(call::Role::kAdmin)),
              AllOf(Fails(kFailedPrecondition, "MANIFEST_IN_USE"),
                    Says("1 dataset of other namespaces"), Not(Says("secret"))));
  EXPECT_THAT(writes, IsEmpty());
}

TEST_P(RetireTest, OfTwoVersionsWithOneManifestOnlyTheVersionGoes) {
  const std::string fees = HashOf("acme/fees@1.0.0");
  eu.Register("acme/fees@1.0.1", "\"" + fees + "\"");
  eu.Register("other/reader@1.0.0", DerivedManifest("acme/fees@1.0.1", "t"));
  eu.Deploy("other/reader@1.0.0");
  EXPECT_THAT(Retire("acme/fees@1.0.1"), Fails(kFailedPrecondition, "HAS_READERS"));
  EXPECT_THAT(Retire("acme/fees@1.0.0", "delete_data: true"),
              Fails(kFailedPrecondition, "MANIFEST_IN_USE"));
  EXPECT_THAT(Retire("acme/fees@1.0.0").value().deleted_job_ids(), IsEmpty());
  EXPECT_EQ(writes.size(), 1);
}

TEST_P(RetireTest, KeepsWhatARunningJobResolvedBeforeItsVersionMoved) {
  const std::string fees = HashOf("acme/fees@1.0.0");
  eu.Register("other/reader@1.0.0", DerivedManifest("acme/fees@1.0.0", "t"));
  eu.Deploy("other/reader@1.0.0");
  clock.Advance(absl::Seconds(1));
  eu.Register("acme/fees@1.0.0", "\"" + HashOf("acme/fees@2.0.0") + "\"");
  EXPECT_THAT(Retire("acme/fees@" + fees),
              AllOf(Fails(kFailedPrecondition, "HAS_READERS"), Says("other/reader")));
}

TEST_P(RetireTest, EndsAJobInErrorAndReportsOneThatWillNotStop) {
  const std::string fees = HashOf("acme/fees@1.0.0");
  eu.Transition(JobOf("acme/fees@1.0.0"), "ERROR");
  EXPECT_THAT(Retire("acme/fees@1.0.0", "delete_data: true"), IsOk());
  EXPECT_FALSE(HasJobs(fees));

  eu.Do("POST", "/_sim/workers/worker-1/kill");
  EXPECT_THAT(Retire("acme/gas@1.0.0"), Fails(kFailedPrecondition, "JOB_STOPPING"));
  EXPECT_NE(HashOf("acme/gas@1.0.0"), "");
}

TEST_P(RetireTest, CanBeRepeatedAfterEachOfItsWrites) {
  const std::string fields = "delete_data: true";
  ASSERT_THAT(Retire("acme/fees@1.0.0", fields), IsOk());
  const size_t count = writes.size();
  const std::vector<std::string> whole = State();
  ASSERT_GE(count, 5);
  for (size_t cut = 1; cut <= count; ++cut) {
    SCOPED_TRACE(cut);
    eu.Do("POST", "/_sim/reset", "{}");
    PublishTwice();
    on_write = [&](const ampsim::Request&, ampsim::Reply& reply) {
      if (writes.size() == cut) reply.kind = ampsim::Reply::Kind::kDrop;
    };
    EXPECT_EQ(call::InfoOf(Retire("acme/fees@1.0.0", fields).status()).reason, "OUTCOME_UNKNOWN");
    on_write = nullptr;
    EXPECT_THAT(Retire("acme/fees@1.0.0", fields), IsOk());
    EXPECT_EQ(State(), whole);
  }
}

TEST_P(RetireTest, PruneTakesOldVersionsButNoCandidateAndNothingElse) {
  eu.Register("acme/unnamed@1.0.0", RawManifest(40));
  eu.Register("acme/unnamed@2.0.0", RawManifest(41));
  eu.Deploy("acme/unnamed@1.0.0");
  eu.Register("other/reader@1.0.0", DerivedManifest("acme/eth@1.0.0", "logs"));
  eu.Deploy("other/reader@1.0.0");
  // A change that was tried and dropped.
  const v1::Project published = project;
  Edit("fees", "version: '2.1.0' tables { name: 'u' sql: 'SELECT block_num FROM src.t' }");
  MustApply("no_publish: true");
  const std::string candidate = HashOf("acme/fees@dev");
  project = published;

  const v1::ProjectPlan plan = Plan();
  EXPECT_FALSE(plan.has_changes());
  EXPECT_THAT(LeftoversIn(plan), ElementsAre("acme/fees 1.0.0", "acme/gas 1.0.0",
                                             "acme/fees candidate kept", "acme/eth 1.0.0 kept"));
  EXPECT_THAT(plan.leftovers(3).kept_because(), HasSubstr("other/reader"));
  EXPECT_TRUE(Plan("prune: true").has_changes());
  EXPECT_NE(Plan("prune: true").fingerprint(), Plan("prune: true delete_data: true").fingerprint());

  MustApply("prune: true");
  EXPECT_THAT(Retire("acme/fees@" + candidate).value().deleted_job_ids(), Not(IsEmpty()));
  EXPECT_THAT(SyncJobs(),
              UnorderedElementsAre("eth RUNNING", "eth RUNNING", "gas RUNNING", "fees RUNNING",
                                   "unnamed RUNNING", "reader RUNNING"));
  EXPECT_TRUE(HasTables(candidate));
  EXPECT_NE(HashOf("acme/unnamed@1.0.0"), "");
  EXPECT_FALSE(Plan("prune: true").has_changes());

  // The data that was left is offered again, with its tables.
  const v1::ProjectPlan again = Plan("prune: true delete_data: true");
  EXPECT_THAT(LeftoversIn(again), ElementsAre("acme/fees data", "acme/gas data",
                                              "acme/fees data kept", "acme/eth 1.0.0 kept"));
  EXPECT_EQ(again.leftovers(0).deleted_tables(0).name(), "t");
  EXPECT_FALSE(again.leftovers(0).deleted_tables(0).has_size_bytes());
  MustApply("prune: true delete_data: true");
  EXPECT_FALSE(HasTables(again.leftovers(1).manifest_hash()));
  EXPECT_TRUE(HasTables(candidate));
}

TEST_P(RetireTest, NothingIsPrunedWhenTheRolloutFails) {
  Spec("eth").set_manifest_json(RawManifest(6));
  SetVersions("3.0.0");
  eu.Do("POST", "/_sim/failures", R"({"dataset": "acme/fees", "status": "FATAL"})");
  EXPECT_THAT(Apply("prune: true"), Fails(kFailedPrecondition, "ROLLOUT_FAILED"));
  EXPECT_THAT(SyncJobs(), testing::SizeIs(9));
}

}  // namespace
}  // namespace ampgw::test
