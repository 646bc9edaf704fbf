// Orders of events that the fault simulation found in applies and retires.
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

class ProjectRacesTest : public ProjectFixture {
 protected:
  // Runs `change` right after the first write whose target ends like this.
  void AfterWrite(const std::string& ending, std::function<void()> change) {
    on_write = [this, ending, change](const ampsim::Request& write, ampsim::Reply&) {
      if (absl::EndsWith(write.target, ending) && !std::exchange(changed_, true)) change();
    };
  }
  void KeepDatasets(int count) { project.mutable_datasets()->DeleteSubrange(count, 3 - count); }

 private:
  bool changed_ = false;
};
INSTANTIATE_TEST_SUITE_P(Amp, ProjectRacesTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(ProjectRacesTest, AJobThatIsDeletedOnceItHasStoppedIsStillHandedOver) {
  KeepDatasets(1);
  MustApply();
  eu.Register("acme/chain@1.0.0", RawManifest());
  const int64_t job = JobOf("acme/eth@1.0.0");
  AfterWrite("/stop", [&] {
    eu.End(job, "STOPPED");
    eu.Do("DELETE", StrCat("/jobs/", job));
  });
  ASSERT_THAT(Retire("acme/eth"), IsOk());
  clock.Advance(absl::Seconds(1));
  EXPECT_THAT(SyncJobs(), ElementsAre("chain RUNNING"));
}

TEST_P(ProjectRacesTest, ARetireThatGivesUpRestartsAJobThatWasStoppedAtFirst) {
  KeepDatasets(1);
  MustApply();
  ChangeUpstream();
  MustApply();
  eu.End(JobOf("acme/eth@1.0.0"), "STOPPED");
  // The job starts just before the first delete, and is `latest` again by the next check.
  const auto record_write = eu.tamper;
  int lists = 0;
  eu.tamper = [&](const ampsim::Request& request, ampsim::Reply& reply) {
    record_write(request, reply);
    if (request.target == "/datasets" && request.method == "GET" && ++lists == 2) {
      eu.Deploy("acme/eth@1.0.0");
    }
  };
  AfterWrite("/stop", [&] { eu.Register("acme/eth@3.0.0", RawManifest()); });
  EXPECT_THAT(Retire("acme/eth@1.0.0"), Fails(kFailedPrecondition, "CANNOT_DELETE_LATEST_VERSION"));
  eu.tamper = nullptr;
  clock.Advance(absl::Seconds(1));
  EXPECT_THAT(SyncJobs(), ElementsAre("eth RUNNING", "eth RUNNING"));
}

TEST_P(ProjectRacesTest, ANewReaderWhoseManifestIsNotShownYetStopsARetire) {
  KeepDatasets(1);
  MustApply();
  const std::string reader = eu.Register("acme/new@1.0.0", DerivedManifest("acme/eth@1.0.0"));
  eu.Do(
      "POST", "/_sim/faults",
      StrCat(
          R"({"route": "/manifests/)", reader,
          R"(", "status": 404, "body": {"error_code": "MANIFEST_NOT_FOUND", "error_message": "no"}})"));
  EXPECT_THAT(Retire("acme/eth"), Fails(kUnavailable, "CONTROLLER_SLOW"));
  EXPECT_THAT(SyncJobs(), ElementsAre("eth RUNNING"));
}

TEST_P(ProjectRacesTest, AWaitStallsOnAMissingTableThoughTheOthersGrow) {
  KeepDatasets(1);
  eu.Set(R"({"blocks_per_second": 10, "head_blocks_per_second": 1})");
  Edit("eth", "ready { block: 500 }");
  const Applying apply = StartApply(gateway(), "stall_timeout { seconds: 30 }");
  clock.Advance(absl::Seconds(2));
  eu.Do("PUT", StrCat("/_sim/jobs/", JobOf("acme/eth@dev"), "/tables/logs"),
        R"({"missing": true})");
  clock.Advance(absl::Minutes(1));
  ASSERT_TRUE(apply->done());
  EXPECT_THAT(apply->status(), Fails(kFailedPrecondition, "ROLLOUT_FAILED"));
}

TEST_P(ProjectRacesTest, DerivedTablesThatStartAgainAfterTheWaitAreNotPublishedBehind) {
  KeepDatasets(2);
  Edit("eth", "ready { block: 1000 }");
  eu.Set(R"({"blocks_per_second": 100})");
  int64_t height = -1;
  on_write = [&](const ampsim::Request& write, ampsim::Reply&) {
    if (TaggedBy(write) == "acme/gas@1.0.0") height = HeightOf("acme/gas@1.0.0");
    if (TaggedBy(write) != "acme/eth@1.0.0") return;
    eu.Do("PUT", StrCat("/_sim/jobs/", JobOf("acme/gas@dev"), "/tables/t"),
          R"({"ranges": [[0, 9]]})");
  };
  MustApply();
  EXPECT_GE(height, 900);
}

TEST_P(ProjectRacesTest, TwoStopsAreNotTakenForOneLongOne) {
  KeepDatasets(1);
  eu.Set(R"({"blocks_per_second": 5})");
  Edit("eth", "ready { block: 500 }");
  const Applying apply = StartApply(gateway());
  clock.Advance(absl::Seconds(2));
  const int64_t job = JobOf("acme/eth@dev");
  for (int stop = 0; stop < 3; ++stop) {
    eu.End(job, "STOPPED");
    clock.Advance(options.watch.resume_grace * 0.8);
    eu.Deploy("acme/eth@dev");
  }
  EXPECT_THAT(Finish(apply), IsOk());
}

TEST_P(ProjectRacesTest, BehindHeadCannotStandInForAnUnknownHeight) {
  KeepDatasets(2);
  MustApply();
  const int64_t job = JobOf("acme/gas@1.0.0");
  eu.End(job, "STOPPED");
  eu.Do("DELETE", StrCat("/jobs/", job));
  ChangeUpstream();
  Edit("gas", "deploy { latest: true }");
  EXPECT_THAT(ErrorsIn(Plan()), IsEmpty());
  Edit("gas", "deploy { behind_head: 20 }");
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("HEIGHT_UNKNOWN acme/gas"));
}

TEST_P(ProjectRacesTest, AJobThatIsGivenAnEndDuringTheWaitIsNotPublishedBehindItsSources) {
  KeepDatasets(1);
  MustApply();
  clock.Advance(absl::Seconds(3));
  eu.Set(R"({"blocks_per_second": 20})");
  AddDerived("gas", "eth", "blocks");
  const Applying apply = StartApply(gateway());
  clock.Advance(absl::Seconds(2));
  eu.End(JobOf("acme/gas@dev"), "STOPPED");
  eu.Deploy("acme/gas@dev", R"({"end_block": "200"})");
  EXPECT_THAT(Finish(apply), Fails(kFailedPrecondition, "ROLLOUT_FAILED"));
  EXPECT_EQ(HashOf("acme/gas@1.0.0"), "");
}

TEST_P(ProjectRacesTest, AnUndeployedVersionDoesNotReplaceOneThatIsDeployedMeanwhile) {
  KeepDatasets(1);
  Edit("eth", "deploy { disabled: true }");
  MustApply();
  ChangeUpstream();
  AfterWrite("/datasets", [&] { eu.Deploy("acme/eth@1.0.0"); });
  EXPECT_THAT(Finish(StartApply(gateway())), Fails(kFailedPrecondition, "NOT_DEPLOYED"));
  EXPECT_EQ(HashOf("acme/eth@2.0.0"), "");
}

TEST_P(ProjectRacesTest, AWholeRetireKeepsAVersionThatItDidNotName) {
  KeepDatasets(1);
  MustApply();
  // After the dataset has been read, and before the catalog is.
  eu.tamper = [this](const ampsim::Request& request, ampsim::Reply&) {
    if (absl::StartsWith(request.target, "/revisions?"))
      eu.Register("acme/eth@1.0.1", RawManifest());
  };
  EXPECT_THAT(Retire("acme/eth"), Fails(kFailedPrecondition, "PLAN_CHANGED"));
  EXPECT_NE(HashOf("acme/eth@1.0.1"), "");
}

TEST_P(ProjectRacesTest, ARelativeEndWaitsForASourceThatIsBeingRestarted) {
  eu.Set(R"({"blocks_per_second": 50})");
  eu.Register("other/eth@1.0.0", RawManifest());
  const int64_t source = eu.Deploy("other/eth@1.0.0");
  clock.Advance(absl::Seconds(1));
  eu.End(source, "STOPPED");
  project.clear_datasets();
  MergeText("deploy { latest: true }", AddDerived("gas", "other/eth@1.0.0", "blocks"));
  const Applying apply = StartApply(gateway());
  clock.Advance(absl::Seconds(2));
  eu.Deploy("other/eth@1.0.0");
  ASSERT_THAT(Finish(apply), IsOk());
  EXPECT_EQ(HeightOf("acme/gas@1.0.0"), 1000);
}

TEST_P(ProjectRacesTest, AnAncestorStallsOnAMissingTableThoughTheOthersGrow) {
  KeepDatasets(2);
  Edit("gas", "tables { name: 'u' sql: 'SELECT block_num FROM src.logs' }");
  eu.Set(R"({"head_blocks_per_second": 1})");
  MustApply();
  eu.Do("PUT", StrCat("/_sim/jobs/", JobOf("acme/gas@1.0.0"), "/tables/u"), R"({"missing": true})");
  project.clear_datasets();
  MergeText("deploy { latest: true }", AddDerived("fees", "acme/gas@1.0.0"));
  const Applying apply = StartApply(gateway(), "stall_timeout { seconds: 30 }");
  clock.Advance(absl::Minutes(2));
  ASSERT_TRUE(apply->done());
  EXPECT_THAT(apply->status(), Fails(kFailedPrecondition, "STALLED"));
}

}  // namespace
}  // namespace ampgw::test
