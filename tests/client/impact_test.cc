#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

TEST_F(Ampgw, ValidateOnlyNeverSendsTheWriteThatAnOldGatewayWouldMake) {
  for (const std::string line :
       {"datasets delete a/b", "datasets delete-version a/b@1.0.0 --yes",
        "datasets register a/b@1.0.0 - --replace", "datasets derive a/b@1.0.0 --table t=x",
        "datasets add-tables a/b@1.0.0 2.0.0 --table t=x", "revisions deactivate a/b@1.0.0 t",
        "revisions truncate 7", "revisions delete 7"}) {
    EXPECT_EQ(Run(line + " --validate-only", "{}"), ExitCode::kOtherError) << line;
    EXPECT_THAT(err_, HasSubstr("too old")) << line;
  }
  EXPECT_THAT(fake_->Calls(), ::testing::Each("PreviewChange"));
}

TEST_F(Ampgw, ShowsWhatBreaksBeforeItAsks) {
  terminal_.interactive = true;
  Reply<v1::PreviewChangeResponse>(
      "impact { effects { message: 'It breaks a/c.' commands: 'ampgw x' } }");
  EXPECT_EQ(Run("datasets delete a/b", "n\n"), ExitCode::kOtherError);
  EXPECT_THAT(err_, ::testing::StartsWith("warning: It breaks a/c.\n  ampgw x\nDelete every"));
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
}

}  // namespace
}  // namespace ampgw::cli
