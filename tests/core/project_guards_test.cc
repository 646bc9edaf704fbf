// Projects that others read.
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

class GuardedProject : public ProjectFixture {
 protected:
  GuardedProject() { MustApply(); }
};
INSTANTIATE_TEST_SUITE_P(Amp, GuardedProject, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(GuardedProject, ReplacesAndPrunesWhatNobodyElseReads) {
  const std::string old_fees = HashOf("acme/fees@1.0.0");
  ChangeUpstream("1.0.0");
  EXPECT_THAT(Apply("replace: true prune: true delete_data: true"), IsOk());
  ChangeUpstream("2.0.0");
  Spec("eth").set_manifest_json(RawManifest(7));
  EXPECT_THAT(Apply("prune: true delete_data: true"), IsOk());
  EXPECT_THAT(LeftoversIn(Plan()), IsEmpty());
  EXPECT_THAT(SyncJobs(), ElementsAre("eth RUNNING", "gas RUNNING", "fees RUNNING"));
  EXPECT_THAT(eu.Do("GET", "/revisions?limit=1000"), Not(HasSubstr(old_fees)));
}

TEST_P(GuardedProject, AReplaceThatBreaksAReaderIsRefusedBeforeAnyJobStarts) {
  eu.Register("other/report@1.0.0", DerivedManifest("acme/fees@1.0.0", "t"));
  ChangeUpstream("1.0.0");
  Spec("fees").mutable_tables(0)->set_name("renamed");
  const std::vector<std::string> before = State();
  EXPECT_THAT(
      Apply("replace: true"),
      AllOf(Fails(absl::StatusCode::kFailedPrecondition, "WOULD_BREAK"), Says("other/report")));
  EXPECT_EQ(State(), before);
}

TEST_P(GuardedProject, ARetirementThatIsRefusedDeletesNothing) {
  eu.Register("other/report@1.0.0", DerivedManifest("acme/fees@1.0.0", "t"));
  ChangeUpstream();
  MustApply();
  const std::string old_fees = HashOf("acme/fees@1.0.0");
  writes.clear();
  const auto refused = Fails(absl::StatusCode::kFailedPrecondition, "HAS_READERS");
  for (const char* option : {"validate_only: true", "delete_data: true"}) {
    EXPECT_THAT(
        Run<v1::RetireDatasetResponse>(StrCat("dataset: 'acme/fees@1.0.0' ", option)).status(),
        AllOf(refused, Says("other/report")));
  }
  EXPECT_THAT(LeftoversIn(Plan()), testing::Each(testing::EndsWith("kept")));
  MustApply("prune: true delete_data: true");
  EXPECT_THAT(writes, IsEmpty());

  Must<v1::DeleteDatasetVersionResponse>("dataset: 'acme/fees@1.0.0' force: true");
  Must<v1::RetireDatasetResponse>(StrCat("dataset: 'acme/fees@", old_fees, "' delete_data: true"));
}

}  // namespace
}  // namespace ampgw::test
