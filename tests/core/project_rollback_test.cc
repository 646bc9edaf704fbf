// ExportProject with `roll_back`.
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

class RollingBack : public ProjectFixture {
 protected:
  void Change(const std::string& name, const std::string& version) {
    *Spec(name).mutable_tables(0)->mutable_sql() += " -- " + version;
    Spec(name).set_version(version);
  }
  absl::StatusOr<v1::ExportProjectResponse> WayBack(const std::string& dataset) {
    return Run<v1::ExportProjectResponse>(StrCat("namespace: 'acme' roll_back: '", dataset, "'"));
  }
  // Applies it, and gives lines such as `acme/gas 1.0.0`.
  std::vector<std::string> RollBack(const std::string& dataset) {
    const v1::ExportProjectResponse exported = WayBack(dataset).value();
    project = exported.project();
    const v1::ProjectPlan plan = Plan();
    for (const v1::DatasetPlan& one : plan.datasets())
      Spec(one.dataset().substr(5)).set_version(one.suggested_version());
    MustApply();
    std::vector<std::string> lines;
    for (const v1::RolledBack& one : exported.rolled_back())
      lines.push_back(StrCat(one.dataset(), " ", one.to_version()));
    return lines;
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, RollingBack, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(RollingBack, BringsBackTheReadersManifestsAndSyncsNothingAgain) {
  AddDerived("beside", "eth", "logs");
  MustApply();
  Change("gas", "1.1.0");
  Spec("fees").set_version("1.1.0");
  MustApply();
  const std::vector<std::string> jobs = SyncJobs(/*detailed=*/true);
  EXPECT_THAT(RollBack("gas"), ElementsAre("acme/fees 1.0.0", "acme/gas 1.0.0"));
  EXPECT_EQ(HashOf("acme/gas@latest"), HashOf("acme/gas@1.0.0"));
  EXPECT_EQ(HashOf("acme/fees@latest"), HashOf("acme/fees@1.0.0"));
  EXPECT_EQ(SyncJobs(/*detailed=*/true), jobs);

  // A second one undoes the first.
  EXPECT_THAT(RollBack("gas"), ElementsAre("acme/fees 1.1.0", "acme/gas 1.1.0"));
  EXPECT_THAT(RollBack("gas@1.0.0"), ElementsAre("acme/fees 1.1.1", "acme/gas 1.0.0"));
}

TEST_P(RollingBack, BuildsAReaderAgainIfAnotherOfItsSourcesWouldGoBackToo) {
  AddDerived("other", "eth", "logs");
  Edit("fees", "dependencies { alias: 'other' dataset: 'other' }");
  MustApply();
  Change("gas", "1.1.0");
  Change("other", "1.1.0");
  Spec("fees").set_version("1.1.0");
  MustApply();
  EXPECT_THAT(RollBack("gas"), ElementsAre("acme/fees ", "acme/gas 1.0.0"));
  EXPECT_THAT(eu.Do("GET", Path("acme/fees@latest") + "/manifest"),
              AllOf(HasSubstr(HashOf("acme/gas@1.0.0")), HasSubstr(HashOf("acme/other@1.1.0"))));
}

TEST_P(RollingBack, SaysWhenThereIsNothingToGoBackTo) {
  MustApply();
  Spec("fees").set_version("1.0.1");
  MustApply();
  for (const char* dataset : {"fees", "fees@0.9.0", "none"})
    EXPECT_THAT(WayBack(dataset), Fails(kNotFound, "DATASET_NOT_FOUND")) << dataset;
  EXPECT_THAT(WayBack("fees@1.0.0"), Fails(kInvalidArgument, "INVALID_REQUEST"));
}

}  // namespace
}  // namespace ampgw::test
