// `ampgw status` and `ampgw repair`, against a scripted gateway.
#include "absl/synchronization/notification.h"
#include "client/cli/repair_schedule.h"
#include "client/cli/terminal/keep_alive.h"
#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

using absl::Minutes;
using absl::StrCat;

std::string LatestRow(const std::string& name, const std::string& rest) {
  return StrCat("datasets { controller: 'eu' dataset: 'a/", name, "' manifest_hash: '", name,
                "' versions: '1.0.0' role: MANIFEST_ROLE_LATEST in_use: true ", rest, " }");
}

std::string RestartAdvice(int job, bool safe) {
  return StrCat(" actions { kind: ACTION_KIND_RESTART_JOB job { controller: 'eu' id: ", job,
                " } job_updated_at { seconds: 7 } safe: ", safe ? "true" : "false", " } ");
}

class AmpgwHealth : public Ampgw {
 protected:
  ExitCode Status(const std::string& flags, const std::vector<std::string>& replies) {
    Reply<v1::ListControllersResponse>(
        "controllers { name: 'eu' reachable: true live_workers: 2 }");
    for (const std::string& reply : replies) Reply<v1::ListDatasetHealthResponse>(reply);
    return Run("status " + flags);
  }
};

TEST_F(AmpgwHealth, TroubleComesFirstAndAnOldFigureShowsItsAge) {
  const std::string rows =
      StrCat(LatestRow("eth",
                       "health: HEALTH_OK message: '2s behind' job { controller: 'eu' id: 1 "
                       "status_text: 'RUNNING' } "
                       "progress { tables { current_block: 900 } tables { current_block: 159 } } "
                       "progress_age { seconds: 2 }"),
             LatestRow("gas",
                       "health: HEALTH_OK sources: 'a/eth@eth' progress { tables { current_block: "
                       "1079 } } progress_age { seconds: 2 }"),
             LatestRow("new", "health: HEALTH_NO_TABLES trouble: true message: 'queries fail' " +
                                  RestartAdvice(3, false) + RestartAdvice(3, false)),
             "datasets { controller: 'eu' dataset: 'a/gas' versions: '0.9.0' health: HEALTH_FAILED "
             "progress { tables { current_block: 5 } } progress_age { seconds: 90 } ",
             RestartAdvice(4, true), "}");
  EXPECT_EQ(Status("--check", {rows}), ExitCode::kJobFailed);
  EXPECT_EQ(out_,
            "CONTROLLER  STATE  SINCE  LIVE WORKERS  DETAIL\n"
            "eu          up     -      2             -\n\n"
            "DATASET  LATEST  HEALTH     JOB   STATUS   BLOCK         DETAIL\n"
            "a/new    1.0.0   no tables  eu/-  -        -             queries fail\n"
            "a/eth    1.0.0   ok         eu/1  RUNNING  159 (2s ago)  2s behind\n"
            "a/gas    1.0.0   ok         eu/-  -        1,079         -\n\n"
            "Other versions and rollouts:\n"
            "DATASET  VERSION  HEALTH  JOB   STATUS  BLOCK          DETAIL\n"
            "a/gas    0.9.0    failed  eu/-  -       5 (1m30s ago)  -\n\n"
            "Next:\n"
            "  ampgw jobs restart eu/3\n");
}

TEST_F(AmpgwHealth, ACheckAsksUntilNothingIsPendingAndDoesNotPassWhatStaysUnknown) {
  const std::string pending = LatestRow("eth", "health: HEALTH_OK pending: true");
  EXPECT_EQ(Status("--check", {pending, LatestRow("eth", "health: HEALTH_OK")}),
            ExitCode::kSuccess);
  EXPECT_EQ(Status("--check", {pending, pending, pending}), ExitCode::kJobFailed);
  EXPECT_EQ(Status("--check", {LatestRow("eth", "health: HEALTH_UNKNOWN")}), ExitCode::kJobFailed);
  EXPECT_THAT(err_, HasSubstr("the health of 1 dataset is not known"));
  EXPECT_EQ(Status("--check", {"unreachable { controller: 'us' }"}), ExitCode::kJobFailed);
}

TEST_F(AmpgwHealth, ANamespaceWithNoDatasetDoesNotPass) {
  EXPECT_EQ(Status("--check --namespace acem", {""}), ExitCode::kNotFound);
  EXPECT_THAT(err_, HasSubstr("namespace acem has no dataset"));
}

TEST_F(AmpgwHealth, ALargeFleetIsShownWithoutWaitingForProgress) {
  std::string rows;
  for (int index = 0; index < 501; ++index)
    rows += LatestRow(StrCat("d", index), "health: HEALTH_UNKNOWN pending: true");
  EXPECT_EQ(Status("", {rows}), ExitCode::kSuccess);
  EXPECT_THAT(Sent<v1::ListDatasetHealthRequest>(), ElementsAre("wait { } page_size: 1000"));
  EXPECT_THAT(err_, HasSubstr("the progress of 501 datasets was not read"));
}

TEST_F(AmpgwHealth, RepairAsksAndThenRestartsOnlyWhatIsSafeRootsFirstAndOnce) {
  const std::string failed = "health: HEALTH_FAILED trouble: true ";
  const std::string rows =
      StrCat(LatestRow("a", failed + "depth: 1" + RestartAdvice(2, true)),
             LatestRow("b", failed + RestartAdvice(1, true)),
             LatestRow("c", failed + RestartAdvice(1, true)),
             LatestRow("d", "health: HEALTH_STOPPED trouble: true" + RestartAdvice(3, false)));
  for (int run = 0; run < 3; ++run) Reply<v1::ListDatasetHealthResponse>(rows);
  EXPECT_EQ(Run("repair"), ExitCode::kBadInput);
  EXPECT_EQ(Run("repair --dry-run"), ExitCode::kSuccess);
  EXPECT_THAT(out_,
              HasSubstr("a/d@1.0.0: stopped (): left to a person. Next: ampgw jobs restart eu/3"));
  EXPECT_THAT(Sent<v1::RestartJobRequest>(), IsEmpty());

  fake_->Fail<v1::RestartJobRequest>(
      Error(absl::StatusCode::kFailedPrecondition, "BACKOFF_TOO_LONG"));
  Reply<v1::RestartJobResponse>("");
  EXPECT_EQ(Run("repair --yes"), ExitCode::kOtherError);
  const auto request = [](int job) {
    return StrCat("job { controller: \"eu\" id: ", job,
                  " } if_updated_at { seconds: 7 } unattended: true");
  };
  EXPECT_THAT(Sent<v1::RestartJobRequest>(), ElementsAre(request(1), request(2)));
}

using Turn = RepairSchedule::Turn;

absl::Time Minute(int minute) { return absl::UnixEpoch() + Minutes(minute); }

TEST(Repairs, BackOffThenGiveUpOnceAndStartAnewAfterAWellHour) {
  RepairSchedule schedule(Minutes(1), 5);
  std::vector<int> restarts;
  std::vector<int> given_up;
  for (int minute = 0; minute < 300; ++minute) {
    const Turn turn =
        schedule.Ask("eu/1", Minute(restarts.empty() ? -1 : restarts.back()), Minute(minute));
    if (turn == Turn::kGiveUp) given_up.push_back(minute);
    if (turn == Turn::kNow) {
      schedule.NoteRestart("eu/1", Minute(minute));
      restarts.push_back(minute);
    }
    schedule.ForgetMended(Minute(minute));
  }
  EXPECT_THAT(restarts, ElementsAre(0, 1, 3, 7, 15));
  EXPECT_THAT(given_up, ElementsAre(16));
  schedule.ForgetMended(Minute(361));
  EXPECT_EQ(schedule.Ask("eu/1", Minute(362), Minute(362)), Turn::kNow);
}

TEST(Repairs, AnotherOnesRestartCountsToo) {
  RepairSchedule schedule(Minutes(10), 2);
  EXPECT_EQ(schedule.Ask("eu/1", Minute(0), Minute(0)), Turn::kNow);
  EXPECT_EQ(schedule.Ask("eu/1", Minute(1), Minute(2)), Turn::kLater);
  EXPECT_EQ(schedule.Ask("eu/1", Minute(3), Minute(4)), Turn::kLater);
  EXPECT_EQ(schedule.Ask("eu/1", Minute(3), Minute(14)), Turn::kGiveUp);
  EXPECT_EQ(schedule.Ask("eu/1", Minute(3), Minute(15)), Turn::kGivenUp);
  EXPECT_EQ(schedule.Ask("eu/1", Minute(16), Minute(17)), Turn::kLater);
  EXPECT_EQ(schedule.Ask("eu/1", Minute(16), Minute(27)), Turn::kGiveUp);
}

TEST(KeepAliveTest, SpeaksWhileNothingElseDoes) {
  absl::Notification spoke;
  KeepAlive keep_alive(absl::Milliseconds(1), [&spoke] {
    if (!spoke.HasBeenNotified()) spoke.Notify();
  });
  keep_alive.Run([] { return true; });
  EXPECT_TRUE(spoke.WaitForNotificationWithTimeout(Minutes(1)));
}

}  // namespace
}  // namespace ampgw::cli
