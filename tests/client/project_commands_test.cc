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
  progress { dataset: 'a/gas' progress { tables { name: 't' current_block: 4 fraction: 0.5 } } })";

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

TEST_F(ProjectCommand, ALostGatewayIsSafeToRepeatButAmpsUnknownOutcomeIsReported) {
  const auto unknown = [](const char* domain) {
    return amp::gateway::WithErrorInfo(absl::UnknownError("lost"), {"OUTCOME_UNKNOWN", domain, {}});
  };
  Stream<v1::ApplyProjectResponse>({kSmallPlan}, unknown(amp::gateway::kClientDomain));
  EXPECT_EQ(OnExample("apply --yes"), ExitCode::kGatewayUnreachable);
  EXPECT_THAT(err_, HasSubstr("keep running. To go on, run ampgw apply again"));
  Stream<v1::ApplyProjectResponse>({kSmallPlan, kHalfWay}, unknown("amp-gateway"));
  EXPECT_EQ(OnExample("apply --yes"), ExitCode::kOutcomeUnknown);
  EXPECT_THAT(err_, HasSubstr("keep running"));
}

TEST_F(ProjectCommand, RefusesSwitchesThatContradictEachOther) {
  EXPECT_EQ(OnExample("plan --delete-data"), ExitCode::kBadInput);
  EXPECT_EQ(OnExample("apply --prune --no-wait --yes"), ExitCode::kBadInput);
  EXPECT_THAT(fake_->Calls(), IsEmpty());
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
