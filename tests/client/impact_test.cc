#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

TEST_F(Ampgw, ValidateOnlyAsksNothingAndPrintsTheImpact) {
  Reply<v1::DeleteDatasetResponse>("impact { needs_force: true }");
  EXPECT_EQ(Run("datasets delete a/b --validate-only --json"), ExitCode::kSuccess);
  EXPECT_THAT(out_, ::testing::StartsWith(R"({"impact":{)"));
  EXPECT_THAT(Sent<v1::DeleteDatasetRequest>(),
              ElementsAre(R"(dataset: "a/b" validate_only: true)"));
}

TEST_F(Ampgw, ShowsWhatBreaksBeforeItAsks) {
  terminal_.interactive = true;
  Reply<v1::DeleteDatasetResponse>(
      "impact { effects { message: 'It breaks a/c.' commands: 'ampgw x' } }");
  EXPECT_EQ(Run("datasets delete a/b", "n\n"), ExitCode::kOtherError);
  EXPECT_THAT(err_, ::testing::StartsWith("warning: It breaks a/c.\n  ampgw x\nDelete every"));
  EXPECT_THAT(Sent<v1::DeleteDatasetRequest>(), ElementsAre(HasSubstr("validate_only: true")));
}

TEST_F(Ampgw, TakesAPrefixOfAHashOnlyIfItIsUnique) {
  const std::string one = "abcd1" + std::string(59, '0');
  const std::string stored =
      "manifests { hash: '" + one + "' } manifests { hash: 'abcd2" + std::string(59, '0') + "' }";
  Reply<v1::ListManifestsResponse>(stored);
  EXPECT_EQ(Run("datasets get a/b@abcd"), ExitCode::kBadInput);
  Reply<v1::ListManifestsResponse>(stored);
  Run("datasets get a/b@ABCD1");
  EXPECT_THAT(Sent<v1::GetDatasetRequest>(), ElementsAre("dataset: \"a/b@" + one + "\""));
  // The missing controller may have another.
  Reply<v1::ListManifestsResponse>(stored + " unreachable { controller: 'us' }");
  EXPECT_EQ(Run("datasets get a/b@abcd1"), ExitCode::kControllerUnreachable);
}

}  // namespace
}  // namespace ampgw::cli
