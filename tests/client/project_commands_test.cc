#include <unistd.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "client/cli/views/apply_view.h"
#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

constexpr char kSmallPlan[] = R"(plan {
  controller: 'eu' has_changes: true fingerprint: 'f00d'
  datasets { dataset: 'a/eth' version: '1.0.0' explanations: 'it is the same' }
  datasets {
    dataset: 'a/gas' version: '2.0.0' dependencies: 'a/eth' explanations: 'table t changes'
    previous_version: '1.0.0' previous_hash: 'ab' syncs_again: true
    compatibility: COMPATIBILITY_BREAKING outside_readers: 'b/x@1.0.0' unnamed_readers: 2
    schema_diff { changes { kind: SCHEMA_CHANGE_KIND_TABLE_REMOVED table: 'u' breaking: true } }
    steps { id: 1 dataset: 'a/gas' action: PROJECT_ACTION_WAIT description: 'wait for block 9' }
    steps { id: 2 dataset: 'a/gas' action: PROJECT_ACTION_PUBLISH description: 'publish 2.0.0' }
  }
  datasets { dataset: 'a/logs' version: '1.0.0' dependencies: 'a/eth' explanations: 'so is this' }
  leftovers { dataset: 'a/gas' versions: '1.0.0' kept_because: 'b/x reads it' } })";

constexpr char kHalfWay[] = R"(
  steps { id: 1 dataset: 'a/gas' action: PROJECT_ACTION_WAIT state: PROJECT_STEP_STATE_RUNNING
          description: 'wait for block 9' }
  progress { dataset: 'a/gas' target_block: 9
             progress { tables { name: 't' current_block: 4 fraction: 0.5 } } })";

constexpr char kNewRawPlan[] = R"(plan {
  controller: 'eu' has_changes: true
  datasets {
    dataset: 'a/eth' version: '1.0.0'
    steps { id: 1 dataset: 'a/eth' action: PROJECT_ACTION_DEPLOY }
    steps { id: 2 dataset: 'a/eth' action: PROJECT_ACTION_WAIT }
    steps { id: 3 dataset: 'a/eth' action: PROJECT_ACTION_PUBLISH }
  } })";

constexpr char kFirstData[] = R"(
  steps { id: 1 dataset: 'a/eth' action: PROJECT_ACTION_DEPLOY state: PROJECT_STEP_STATE_DONE
          outcome: 'job 7 of b/eth fills its tables' }
  steps { id: 2 dataset: 'a/eth' action: PROJECT_ACTION_WAIT state: PROJECT_STEP_STATE_DONE
          outcome: 'has its first data' }
  steps { id: 3 dataset: 'a/eth' action: PROJECT_ACTION_PUBLISH state: PROJECT_STEP_STATE_SKIPPED
          description: 'publish 1.0.0' manifest_hash: 'abc' }
  progress { dataset: 'a/eth'
             progress { tables { name: 't' current_block: 7 synced_ranges {} fraction: 1
                                 lag { seconds: 7200 } } } })";

class ProjectCommand : public Ampgw {
 protected:
  ExitCode OnExample(const std::string& line, const std::string& input = "") {
    std::vector<std::string> words = absl::StrSplit(line, ' ');
    words.insert(words.end(), {"--project", AMPGW_SOURCE_DIR "/examples/project"});
    return RunWords(words, input);
  }
};

TEST_F(ProjectCommand, APlanSaysWhatChangesAndWhy) {
  Reply<v1::PlanProjectResponse>(kSmallPlan);
  EXPECT_EQ(OnExample("plan --exit-code"), ExitCode::kPlanHasChanges);
  EXPECT_EQ(err_, "");
  EXPECT_EQ(out_, R"(  a/eth 1.0.0  left alone: it is the same
~ a/gas 2.0.0  replaces 1.0.0  breaking
    table t changes
    table removed: u (breaking)
    read outside the project by b/x@1.0.0, 2 unnamed datasets
    steps: wait for block 9; publish 2.0.0
  a/logs 1.0.0  left alone: so is this

Left behind:
  a/gas 1.0.0  kept: b/x reads it

Plan for eu: 1 to publish, 1 to sync again, 2 left alone.
Fingerprint: f00d
)");
}

TEST_F(ProjectCommand, AppliesOnlyThePlanThatWasConfirmed) {
  terminal_.interactive = true;
  Reply<v1::PlanProjectResponse>(kSmallPlan);
  EXPECT_EQ(OnExample("apply", "n\n"), ExitCode::kOtherError);
  Reply<v1::PlanProjectResponse>(kSmallPlan);
  EXPECT_EQ(OnExample("apply --plan 0ld", "y\n"), ExitCode::kOtherError);
  EXPECT_THAT(err_, HasSubstr("[PLAN_CHANGED]"));
  EXPECT_THAT(Sent<v1::ApplyProjectRequest>(), IsEmpty());

  Reply<v1::PlanProjectResponse>(kSmallPlan);
  Stream<v1::ApplyProjectResponse>({kSmallPlan});
  EXPECT_EQ(OnExample("apply --prune --delete-data --replace", "y\n"), ExitCode::kSuccess);
  EXPECT_THAT(err_, HasSubstr("Apply this plan to eu, and delete the data of what it retires?"));
  const auto planned = fake_->Requests<v1::PlanProjectRequest>().back();
  EXPECT_TRUE(planned.prune() && planned.delete_data() && planned.replace());
  const auto applied = fake_->Requests<v1::ApplyProjectRequest>().at(0);
  EXPECT_EQ(applied.fingerprint(), "f00d");
  EXPECT_EQ(applied.controller(), "eu");
}

TEST_F(ProjectCommand, AnApplyGoesOnWithItsCheckpoints) {
  const absl::Status lost = Error(absl::StatusCode::kUnavailable, "DRAINING");
  Stream<v1::ApplyProjectResponse>({kSmallPlan, "checkpoints { key: '1' value: 'a' }"}, lost);
  Stream<v1::ApplyProjectResponse>({"checkpoints { key: '1' value: 'b' }"}, lost);
  Stream<v1::ApplyProjectResponse>({""});
  EXPECT_EQ(OnExample("apply --yes --json"), ExitCode::kSuccess);
  EXPECT_EQ(fake_->Requests<v1::ApplyProjectRequest>().back().checkpoints().at("1"), "b");
  EXPECT_THAT(err_, HasSubstr("warning: the gateway is stopping; reconnecting\nReconnected.\n"));
  EXPECT_THAT(out_, Not(HasSubstr(R"("b")")));
}

TEST_F(ProjectCommand, ARoutineRenewalOfTheTokenIsSilentAndAMissedOneSaysHowToGoOn) {
  Stream<v1::ApplyProjectResponse>({kSmallPlan, "checkpoints { key: '1' }", kHalfWay},
                                   Error(absl::StatusCode::kUnavailable, "TOKEN_EXPIRED"));
  Stream<v1::ApplyProjectResponse>({}, Error(absl::StatusCode::kUnauthenticated, "TOKEN_EXPIRED"));
  EXPECT_EQ(OnExample("apply --yes"), ExitCode::kDenied);
  EXPECT_THAT(err_, testing::AllOf(HasSubstr("keep running"), Not(HasSubstr("reconnecting"))));
}

TEST_F(ProjectCommand, AmpsUnknownOutcomeEndsAnApply) {
  Stream<v1::ApplyProjectResponse>({kSmallPlan, kHalfWay},
                                   Error(absl::StatusCode::kUnknown, "OUTCOME_UNKNOWN"));
  EXPECT_EQ(OnExample("apply --yes"), ExitCode::kOutcomeUnknown);
  EXPECT_THAT(err_, HasSubstr("keep running"));
}

TEST_F(ProjectCommand, RefusesSwitchesThatContradictEachOther) {
  EXPECT_EQ(OnExample("plan --delete-data"), ExitCode::kBadInput);
  EXPECT_EQ(OnExample("apply --prune --no-wait --yes"), ExitCode::kBadInput);
  EXPECT_THAT(fake_->Calls(), IsEmpty());
}

TEST_F(ProjectCommand, SendsTheAllowedErrorsWithThePlanAndTheApply) {
  terminal_.interactive = true;
  const std::string allow = " --allow NOT_DEPLOYED --allow WOULD_GO_BACK";
  const auto both = ElementsAre("NOT_DEPLOYED", "WOULD_GO_BACK");
  Reply<v1::PlanProjectResponse>(kSmallPlan);
  EXPECT_EQ(OnExample("plan" + allow), ExitCode::kSuccess);
  Reply<v1::PlanProjectResponse>(kSmallPlan);
  Stream<v1::ApplyProjectResponse>({kSmallPlan});
  EXPECT_EQ(OnExample("apply" + allow, "y\n"), ExitCode::kSuccess);
  EXPECT_THAT(fake_->Requests<v1::PlanProjectRequest>().at(0).allow(), both);
  EXPECT_THAT(fake_->Requests<v1::PlanProjectRequest>().at(1).allow(), both);
  EXPECT_THAT(fake_->Requests<v1::ApplyProjectRequest>().at(0).allow(), both);
}

TEST_F(ProjectCommand, FirstDataIsNotCalledCaughtUp) {
  Stream<v1::ApplyProjectResponse>({kNewRawPlan, kFirstData});
  EXPECT_EQ(OnExample("apply --yes --no-publish"), ExitCode::kSuccess);
  EXPECT_THAT(out_, ::testing::EndsWith(R"(
a/eth: t: block 7, 2h0m behind
a/eth: job 7 of b/eth fills its tables
a/eth: has its first data
a/eth: skipped: publish 1.0.0

To check the new data, name its tables in SQL as:
  "a/eth@abc".TABLE
The data is ready, but a/eth may still be behind the chain. Run ampgw apply again to publish it.
)"));

  Stream<v1::ApplyProjectResponse>({kSmallPlan, kHalfWay, R"(
      steps { id: 1 dataset: 'a/gas' action: PROJECT_ACTION_WAIT state: PROJECT_STEP_STATE_DONE }
      steps { id: 2 action: PROJECT_ACTION_PUBLISH state: PROJECT_STEP_STATE_SKIPPED })"});
  EXPECT_EQ(OnExample("apply --yes --no-publish"), ExitCode::kSuccess);
  EXPECT_THAT(out_, HasSubstr("\nThe data has caught up."));
}

TEST_F(ProjectCommand, NoWaitNamesTheDeploysThatItSkipped) {
  Stream<v1::ApplyProjectResponse>({kNewRawPlan, R"(steps {
      id: 1 dataset: 'a/eth' action: PROJECT_ACTION_DEPLOY state: PROJECT_STEP_STATE_SKIPPED })"});
  EXPECT_EQ(OnExample("apply --yes --no-wait"), ExitCode::kSuccess);
  EXPECT_THAT(out_, HasSubstr("\nNot deployed until the sources have caught up: a/eth."));
  EXPECT_THAT(out_, Not(HasSubstr("have started")));
}

TEST_F(ProjectCommand, APlanNamesTheTablesThatGo) {
  Reply<v1::PlanProjectResponse>(R"(plan {
    leftovers {
      dataset: 'a/gas' versions: '1.0.0' step { description: 'retire 1.0.0' }
      deleted_tables { name: 'fees' revision_id: 4 manifest_hash: 'ab' size_bytes: 1024 }
      deleted_tables { name: 't' revision_id: 5 manifest_hash: 'ab' } }
    leftovers {
      dataset: 'a/gas' versions: '0.9.0' step { description: 'retire 0.9.0' }
      deleted_tables { name: 't' revision_id: 2 manifest_hash: 'cd' size_bytes: 512 } }
    leftovers {
      dataset: 'a/eth' versions: '1.0.0' step { description: 'retire 1.0.0' }
      notes: 'b/eth takes over job 7' } })");
  EXPECT_EQ(OnExample("plan --prune --delete-data"), ExitCode::kSuccess);
  EXPECT_THAT(out_, HasSubstr(R"(Left behind:
- a/gas 1.0.0  retire 1.0.0
    table fees  1.0 KiB       revision 4 of manifest ab
    table t     size unknown  revision 5 of manifest ab
- a/gas 0.9.0  retire 0.9.0
    table t  512 B  revision 2 of manifest cd
- a/eth 1.0.0  retire 1.0.0
    b/eth takes over job 7
In all, it deletes the files of 3 tables (at least 1.5 KiB).
)"));
}

TEST_F(ProjectCommand, APlanOffersTheDataThatAPruneLeft) {
  Reply<v1::PlanProjectResponse>(
      "plan { leftovers { dataset: 'a/gas' manifest_hash: 'ab' only_data: true } }");
  EXPECT_EQ(OnExample("plan"), ExitCode::kSuccess);
  EXPECT_THAT(out_, HasSubstr("a/gas manifest ab  only its tables are left: "
                              "apply --prune --delete-data deletes them\n"));
}

TEST_F(ProjectCommand, AnExportSaysWhatItLeftOut) {
  const std::string folder = ::testing::TempDir() + "export-" + std::to_string(getpid());
  Reply<v1::ExportProjectResponse>("project { namespace: 'a' } left_out: 'a/gas has only dev'");
  EXPECT_EQ(RunWords({"export", "a", "--project", folder}), ExitCode::kSuccess);
  EXPECT_EQ(err_, "warning: left out: a/gas has only dev\n");
  std::filesystem::remove_all(folder);
}

TEST(ApplyViewTest, AWaitWithNoTargetEndsWithNoBar) {
  ApplyView view;
  view.Update(Parse<v1::ApplyProjectResponse>(kNewRawPlan));
  view.Update(Parse<v1::ApplyProjectResponse>(kFirstData));
  EXPECT_EQ(Render(view.Tree(80).at(1), false), "   t  block 7  2h0m behind");
}

TEST(ApplyViewTest, DrawsATreeOrOnASmallScreenWhatIsAtWork) {
  ApplyView view;
  view.Update(Parse<v1::ApplyProjectResponse>(kSmallPlan));
  view.Update(Parse<v1::ApplyProjectResponse>(kHalfWay));
  const auto drawn = [&](int rows) {
    std::string text;
    for (const Line& line : view.Fitted({74, rows}))
      absl::StrAppend(&text, Render(line, false), "\n");
    return text;
  };
  EXPECT_EQ(drawn(5), R"(a/eth 1.0.0      left alone
├─ a/gas 2.0.0   waiting for block 9
│     t  █████░░░░░   50%  block 4
└─ a/logs 1.0.0  left alone
)");
  EXPECT_EQ(drawn(4), R"(0 of 2 steps are done
a/gas 2.0.0  waiting for block 9
   t  █████░░░░░   50%  block 4
)");
}

}  // namespace
}  // namespace ampgw::cli
