#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "client/cli/ui/datasets.h"
#include "client/cli/ui/link.h"
#include "tests/client/support.h"

namespace ampgw::cli::ui {
namespace {

using Cause = SurveySchedule::Cause;

absl::Time At(double seconds) { return absl::UnixEpoch() + absl::Seconds(seconds); }

class ConsoleDatasets : public ::testing::Test {
 protected:
  static std::string Job(int id, const char* status = "RUNNING", int updated_at = 1) {
    return absl::StrCat("job { id: ", id, " dataset: 'acme/d", id, "' manifest_hash: 'h", id,
                        "' node_id: 'w", id, "' status_text: '", status,
                        "' updated_at { seconds: ", updated_at, " } }");
  }

  static std::string Progress(int block, int observed_at) {
    return absl::StrCat(" progress { tables { current_block: ", block,
                        " } observed_at { seconds: ", observed_at, " } }");
  }

  // `acme/d2` reads `acme/d1`. The survey takes a second.
  void Survey(int began_at, const std::string& progress, const char* health = "HEALTH_OK") {
    datasets_.NoteSurvey(
        Parse<v1::ListDatasetHealthResponse>(absl::StrCat(
            "datasets { dataset: 'acme/d1' manifest_hash: 'h1' health: HEALTH_OK ", Job(1),
            progress,
            " } datasets { dataset: 'acme/d2' manifest_hash: 'h2' sources: 'acme/d1@h1' health: ",
            health, " ", Job(2), progress, " }")),
        At(began_at), At(began_at + 1));
  }

  Cause Hear(const std::string& change, int at) {
    return datasets_.NoteJob(Parse<v1::JobChange>(change), At(at));
  }

  nlohmann::json Record(const std::string& name) {
    return nlohmann::json::parse(records_.ChangesSince(0, At(0)))["records"]["dataset/eu/" + name];
  }
  nlohmann::json Manifest(const std::string& name) { return Record(name)["manifests"][0]; }

  Records records_;
  Datasets datasets_{"eu", records_};
};

TEST_F(ConsoleDatasets, AChangeOutdatesAVerdictUntilASurveyThatBeganAfterIt) {
  Hear(Job(1), 9);
  Survey(10, Progress(5, 11));
  EXPECT_EQ(Hear(Job(1) + Progress(6, 12), 12), Cause::kNone);
  EXPECT_EQ(Manifest("acme/d1")["block"], 6);
  EXPECT_EQ(Manifest("acme/d1")["outdated"], false);

  EXPECT_EQ(Hear(Job(1, "FATAL", 14), 14), Cause::kChange);
  Survey(13, Progress(5, 14));
  EXPECT_EQ(Manifest("acme/d1")["outdated"], true);
  EXPECT_EQ(Manifest("acme/d1")["row"]["job"]["status_text"], "FATAL");
  EXPECT_EQ(Manifest("acme/d2")["outdated"], false);
  Survey(15, Progress(5, 16));
  EXPECT_EQ(Manifest("acme/d1")["outdated"], false);
}

TEST_F(ConsoleDatasets, SoDoADeadWorkerADeletedJobAndALostTable) {
  Hear(Job(2), 9);
  Survey(10, Progress(5, 11));
  const auto dead = Parse<v1::ControllerWatchState>("dead_workers { node_id: 'w1' }");
  EXPECT_EQ(datasets_.NoteDeadWorkers(dead, At(12)), Cause::kChange);
  EXPECT_EQ(datasets_.NoteDeadWorkers(dead, At(13)), Cause::kNone);
  EXPECT_EQ(Manifest("acme/d1")["outdated"], true);
  EXPECT_EQ(Manifest("acme/d2")["outdated"], false);

  EXPECT_EQ(Hear(Job(2) + " progress { observed_at { seconds: 14 } }", 14), Cause::kChange);
  EXPECT_EQ(Manifest("acme/d2")["outdated"], true);
  Survey(15, Progress(5, 16));
  EXPECT_EQ(Hear(Job(2) + " deleted: true", 17), Cause::kChange);
  EXPECT_EQ(Manifest("acme/d2")["outdated"], true);
}

TEST_F(ConsoleDatasets, AReadingKeepsItsAgeOnOurClockWhenTheGatewayForgetsIt) {
  // The gateway's clock is an hour ahead.
  Survey(10, Progress(5, 3608) + " progress_age { seconds: 3 }");
  EXPECT_EQ(Manifest("acme/d1")["read_at"], 8000);
  Survey(1000, "");
  EXPECT_EQ(Manifest("acme/d1")["block"], 5);
  EXPECT_EQ(Manifest("acme/d1")["read_at"], 8000);
  EXPECT_FALSE(datasets_.has_unread());
}

TEST_F(ConsoleDatasets, ANewSnapshotDropsWhatItLacks) {
  const auto listed = [](const std::string& name) {
    return Parse<v1::DatasetChange>("dataset { namespace: 'acme' name: '" + name +
                                    "' versions { version: '1.0.0' } }");
  };
  datasets_.NoteDataset(listed("kept"), At(1));
  datasets_.NoteDataset(listed("gone"), At(1));
  datasets_.BeginSnapshot();
  datasets_.NoteDataset(listed("kept"), At(2));
  EXPECT_FALSE(Record("acme/gone").is_null());
  EXPECT_EQ(datasets_.EndSnapshot(At(3)), Cause::kChange);
  EXPECT_TRUE(Record("acme/gone").is_null());
  EXPECT_FALSE(Record("acme/kept").is_null());
}

TEST_F(ConsoleDatasets, AReaderThatStandsStillIsJudgedAgainAndSoIsOneThatMovesAgain) {
  Hear(Job(1), 9);
  Hear(Job(2), 9);
  Survey(10, Progress(5, 11));
  std::vector<int> due;
  for (int second = 20; second < 140; second += 2) {
    if (Hear(Job(1) + Progress(second, second), second) == Cause::kProgress) due.push_back(second);
    if (second < 60) Hear(Job(2) + Progress(second, second), second);
  }
  EXPECT_THAT(due, ElementsAre(64, 76, 92, 124));
  Survey(140, Progress(58, 141), "HEALTH_WEDGED");
  EXPECT_EQ(Hear(Job(2) + Progress(150, 150), 150), Cause::kProgress);
}

TEST(ConsoleLink, IsCurrentOnlyWithBothStreamsAndALaterSurvey) {
  Link link;
  const auto is_current = [&] { return nlohmann::json::parse(link.Json("eu"))["current"] == true; };
  const auto live = Parse<v1::ControllerWatchState>("caught_up: true");
  EXPECT_FALSE(link.NoteResponse(Stream::kJobs, live, At(1)));
  EXPECT_TRUE(link.is_starting());
  EXPECT_TRUE(link.NoteResponse(Stream::kDatasets, live, At(2)));
  link.NoteSurvey(absl::OkStatus(), At(3));
  EXPECT_TRUE(is_current());

  link.NoteResponse(Stream::kJobs,
                    Parse<v1::ControllerWatchState>("caught_up: true outage { message: 'down' }"),
                    At(4));
  EXPECT_FALSE(is_current());
  EXPECT_TRUE(link.NoteResponse(Stream::kJobs, live, At(6)));
  link.NoteSurvey(absl::OkStatus(), At(5));
  EXPECT_FALSE(is_current());
  link.NoteSurvey(absl::OkStatus(), At(7));
  EXPECT_TRUE(is_current());
  link.NoteSurvey(absl::PermissionDeniedError("no"), At(8));
  EXPECT_FALSE(is_current());
}

// The seconds at which surveys start, if `cause` comes up again right after each.
std::vector<int64_t> SurveysIn(int seconds, size_t datasets, Cause cause, bool in_doubt,
                               SurveySchedule& schedule) {
  std::vector<int64_t> starts;
  schedule.Note(Cause::kDemand);
  for (absl::Time now = At(0); now < At(seconds); now = std::max(now, schedule.Next())) {
    starts.push_back(absl::ToUnixSeconds(now));
    schedule.NoteStart(datasets, now);
    schedule.NoteEnd(in_doubt, now);
    schedule.Note(cause);
  }
  return starts;
}

TEST(ConsoleSchedule, AFleetAtRestIsSurveyedSeldom) {
  SurveySchedule few, many, in_doubt;
  EXPECT_THAT(SurveysIn(70, 40, Cause::kNone, false, few), ElementsAre(0, 30, 60));
  EXPECT_THAT(SurveysIn(1100, 1000, Cause::kNone, false, many), ElementsAre(0, 500, 1000));
  EXPECT_THAT(SurveysIn(100, 40, Cause::kNone, true, in_doubt),
              ElementsAre(0, 2, 6, 14, 30, 60, 90));
}

TEST(ConsoleSchedule, EndlessChangesStayWithinTheBudgetButAPersonNeedNotWait) {
  SurveySchedule few, many;
  EXPECT_EQ(SurveysIn(3600, 20, Cause::kChange, false, few).size(), 7200);
  const std::vector<int64_t> starts = SurveysIn(3600, 1000, Cause::kChange, false, many);
  EXPECT_EQ(starts[40], 20);
  EXPECT_EQ(starts.back() - starts[starts.size() - 2], 200);
  many.Note(Cause::kDemand);
  EXPECT_LT(many.Next(), At(static_cast<double>(starts.back()) + 2));
}

TEST(ConsoleSchedule, LesserCausesLeaveRoomForAChange) {
  SurveySchedule schedule;
  const int64_t last = SurveysIn(3600, 1000, Cause::kProgress, true, schedule).back();
  schedule.Note(Cause::kChange);
  EXPECT_LT(schedule.Next(), At(static_cast<double>(last) + 2));
}

}  // namespace
}  // namespace ampgw::cli::ui
