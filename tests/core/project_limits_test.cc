// A request of a few megabytes must not become a plan of hundreds.
#include "server/amp/rules/content.h"
#include "server/project/definition/overrides.h"
#include "server/services/item_count.h"
#include "tests/core/project_fixture.h"
#include "tests/support/text_format.h"

namespace ampgw::test {
namespace {

std::string ObjectWithKeys(int count) {
  std::string text = R"({"k0":1)";
  for (int key = 1; key < count; ++key) absl::StrAppend(&text, ",\"k", key, "\":1");
  return text + "}";
}

class ProjectLimitsTest : public ProjectFixture {
 protected:
  // The message with which a plan and an apply are both refused.
  std::string Refusal() {
    const absl::Status refused = Apply();
    EXPECT_EQ(refused.code(), absl::StatusCode::kInvalidArgument);
    EXPECT_EQ(Run<v1::PlanProjectResponse>(StrCat("project {", AsText(project), "}")).status(),
              refused);
    return std::string(refused.message());
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, ProjectLimitsTest, testing::Values("2026-04"), ReleaseName);

TEST_P(ProjectLimitsTest, TablesCountOverDatasetsAndOverridesAndFindingsAreBounded) {
  project.clear_datasets();
  v1::ProjectDataset& wide = *project.add_datasets();
  MergeText("name: 'wide' version: '1.0.0'", wide);
  for (int line = 50'000; line > 0; --line) {
    v1::ProjectTable& table = *wide.add_tables();
    table.mutable_location()->set_line(line);
  }
  const v1::ProjectPlan plan = Plan();
  ASSERT_EQ(plan.findings_size(), 1000);
  EXPECT_EQ(plan.findings(0).location().line(), 1);
  EXPECT_EQ(plan.findings(999).location().line(), 1000);

  project.add_overrides()->mutable_dataset()->add_tables();
  EXPECT_EQ(Refusal(), "a project can have at most 50000 tables, and this has 50001");
}

TEST_P(ProjectLimitsTest, DependenciesOverridesAndDatasetsHaveLimits) {
  project.clear_datasets();
  v1::ProjectDataset& wide = *project.add_datasets();
  for (int count = 0; count <= 20'000; ++count) wide.add_dependencies();
  EXPECT_THAT(Refusal(), HasSubstr("at most 20000 dependencies"));
  for (int count = 0; count <= 20'000; ++count) project.add_overrides();
  EXPECT_THAT(Refusal(), HasSubstr("at most 20000 overrides"));
  for (int count = 0; count < 5000; ++count) project.add_datasets();
  EXPECT_THAT(Refusal(), HasSubstr("at most 5000 datasets"));
}

TEST_P(ProjectLimitsTest, WhatAManifestListsCountsToo) {
  project.clear_datasets();
  v1::ProjectDataset& wide = *project.add_datasets();
  wide.set_manifest_json(StrCat(R"({"tables":)", ObjectWithKeys(50'001), "}"));
  EXPECT_THAT(Refusal(), HasSubstr("at most 50000 tables"));
  wide.set_manifest_json(StrCat(R"({"dependencies":)", ObjectWithKeys(20'001), "}"));
  EXPECT_THAT(Refusal(), HasSubstr("at most 20000 dependencies"));
  wide.set_manifest_json(StrCat(R"({"dependencies":)", ObjectWithKeys(5000), "}"));
  wide.set_name(std::string(1000, 'n'));
  EXPECT_THAT(Refusal(), HasSubstr("at most 4194304 bytes of dependencies"));
}

TEST(ReadContent, DoesNotRepeatALongNameForEachOfItsKeys) {
  const auto manifest = json::Document::Parse(StrCat(
      R"({"kind":"k","tables":{")", std::string(100'000, 't'), "\":", ObjectWithKeys(1000), "}}"));
  const amp::Content content = amp::ReadContent(manifest->root());
  EXPECT_EQ(content.unknown_settings.size(), 1000);
  EXPECT_LT(content.SpaceUsedLong(), 1 << 20);
}

TEST_P(ProjectLimitsTest, AnOverlongFileNameIsNotCopiedToTheParts) {
  Spec("gas").mutable_location()->set_file(std::string(2000, 'f'));
  Spec("gas").add_tables();
  project::Findings findings;
  for (const v1::ProjectDataset& dataset : project::DatasetsFor(project, "eu", {}, findings)) {
    EXPECT_THAT(AsText(dataset), Not(HasSubstr("ffff")));
  }
}

TEST_P(ProjectLimitsTest, ADatasetIsOverriddenOnceForAController) {
  MergeText(R"(overrides { controller: "eu" dataset { name: "gas" version: "1.1.0" } }
               overrides { controller: "eu" dataset { name: "gas" location { file: "p" line: 9 } } })",
            project);
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("INVALID_REQUEST p:9"));
}

TEST(CheckItemCount, CountsListsAtAnyDepthAndUnknownFields) {
  v1::PlanProjectRequest request;
  const auto check = [&request](const std::string& more) {
    return services::CheckItemCount(request.SerializeAsString() + more, *request.GetDescriptor());
  };
  v1::ProjectDataset& dataset = *request.mutable_project()->add_datasets();
  for (int count = 1; count < 100'000; ++count) dataset.add_tables()->set_name("t");
  EXPECT_THAT(check(""), IsOk());
  // Field 15 as a number; `controller` as a number; a group.
  EXPECT_THAT(check("\x78\x01").message(), HasSubstr("too many unknown fields"));
  EXPECT_THAT(check("\x08\x01").message(), HasSubstr("too many controller"));
  EXPECT_FALSE(check("\x7b\x7c").ok());
  dataset.add_tables();
  EXPECT_EQ(check("").message(),
            "a request can have at most 100000 items in its lists, and this one has too many "
            "tables in ProjectDataset");
}

}  // namespace
}  // namespace ampgw::test
