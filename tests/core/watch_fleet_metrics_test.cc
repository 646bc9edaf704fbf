#include <optional>
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "server/monitor/exposition.h"
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Not;
using testing::Optional;

class FleetMetricsTest : public StreamTest {
 protected:
  FleetMetricsTest() { options.fleet_metrics.enabled = true; }

  std::string Scrape() { return gateway().metrics().Exposition(); }
  // Starts the gateway too.
  void Wait(double seconds) {
    gateway();
    Pass(seconds);
  }
  // Of the one series of that metric whose labels hold `labels`.
  std::optional<double> Value(const std::string& metric, const std::string& labels = "") {
    std::optional<double> value;
    for (const absl::string_view line : absl::StrSplit(Scrape(), '\n')) {
      if (line.substr(0, line.find_first_of("{ ")) != metric || !absl::StrContains(line, labels)) {
        continue;
      }
      EXPECT_FALSE(value.has_value()) << line;
      value = std::stod(std::string(line.substr(line.rfind(' '))));
    }
    return value;
  }
  std::optional<double> Logs(const std::string& metric) {
    return Value("ampgw_table_" + metric, R"(table="logs")");
  }
  double AgeOf(std::optional<double> timestamp) {
    return absl::ToDoubleSeconds(clock.WallTime() - absl::UnixEpoch()) - timestamp.value();
  }
  double ListingAge(const std::string& kind) {
    return AgeOf(Value("ampgw_fleet_last_listing_timestamp_seconds", kind));
  }
  int Readings() {
    return eu.Requests("GET /jobs/{id}/progress") + eu.Requests("GET /jobs/{id}/status");
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, FleetMetricsTest, testing::ValuesIn(kAllReleases), ReleaseName);

class FleetMetricsAprilTest : public FleetMetricsTest {};
INSTANTIATE_TEST_SUITE_P(Amp, FleetMetricsAprilTest, testing::Values("2026-04"), ReleaseName);

TEST_P(FleetMetricsTest, ShowTablesJobsAndWorkers) {
  const std::string hash = eu.Register("acme/eth@1.0.0", RawManifest());
  const int64_t job = eu.Deploy("acme/eth@1.0.0", R"({"end_block": "123456789"})");
  eu.Transition(job, "RUNNING");
  Fill(job, "[0, 49], [80, 99]", "*", 100);
  Wait(10);

  const std::string dataset =
      R"({controller="eu",namespace="acme",dataset="acme/eth",manifest_hash=")" + hash;
  EXPECT_THAT(Scrape(),
              HasSubstr("\nampgw_table_target_block" + dataset + "\",table=\"logs\"} 123456789\n"));
  EXPECT_THAT(Scrape(), HasSubstr(absl::StrCat("\nampgw_job_status", dataset, "\",job_id=\"", job,
                                               "\",status=\"RUNNING\"} 1\n")));
  const v1::TableProgress table =
      Must<v1::GetJobProgressResponse>(absl::StrCat("job { id: ", job, " }")).progress().tables(1);
  ASSERT_EQ(table.name(), "logs");
  EXPECT_EQ(Logs("block"), table.current_block());
  EXPECT_EQ(Logs("files"), table.files_count());
  EXPECT_EQ(Logs("bytes"), table.total_size_bytes());
  if (GetParam() == "2026-03") {
    EXPECT_THAT(Scrape(), Not(HasSubstr("ampgw_table_lag_seconds")));
  } else {
    EXPECT_THAT(Logs("lag_seconds"), Optional(DoubleNear(110, 2)));
  }
  EXPECT_EQ(Value("ampgw_job_failures"), 0);
  EXPECT_GE(Value("ampgw_jobs", "RUNNING"), 1);
  EXPECT_EQ(Value("ampgw_jobs", "FATAL"), 0);
  EXPECT_EQ(Value("ampgw_worker_live", R"(worker="worker-1")"), 1);
  EXPECT_LT(ListingAge("jobs"), 4);
  EXPECT_LT(ListingAge("workers"), 5);
}

TEST_P(FleetMetricsTest, TheLastAdvanceMovesOnlyWhenTheTableGrows) {
  const int64_t job = RunningJob();
  Wait(100);
  EXPECT_EQ(Logs("block"), std::nullopt);
  EXPECT_NEAR(AgeOf(Logs("last_advance_timestamp_seconds")), 100, 3);
  Fill(job, "[0, 99]");
  Wait(600);
  EXPECT_NEAR(AgeOf(Logs("last_advance_timestamp_seconds")), 585, 17);
  EXPECT_LT(AgeOf(Logs("last_reading_timestamp_seconds")), 33);
  Fill(job, "[0, 50]");
  Wait(60);
  EXPECT_EQ(Logs("block"), 50);
  EXPECT_GT(AgeOf(Logs("last_advance_timestamp_seconds")), 600);
  Fill(job, "[0, 60]");
  Wait(33);
  EXPECT_LT(AgeOf(Logs("last_advance_timestamp_seconds")), 33);
}

TEST_P(FleetMetricsTest, FailuresCountUntilTheNextDeploy) {
  const int64_t job = RunningJob();
  Wait(5);
  for (const char* status : {"ERROR", "SCHEDULED", "RUNNING", "ERROR", "SCHEDULED", "FATAL"}) {
    eu.Transition(job, status);
  }
  Wait(5);
  EXPECT_EQ(Value("ampgw_job_failures"), 3);
  EXPECT_THAT(Scrape(), HasSubstr("status=\"FATAL\"} 1\n"));
  eu.Transition(job, "SCHEDULED");
  Wait(5);
  EXPECT_EQ(Value("ampgw_job_failures"), 0);
  EXPECT_EQ(Value("ampgw_job_status", "FATAL"), std::nullopt);
}

TEST_P(FleetMetricsAprilTest, ValuesStayAndAgeWhileTheControllerIsDown) {
  const int64_t job = RunningJob();
  Fill(job, "[0, 99]", "*", 100);
  Wait(10);
  eu.listening = false;
  Wait(300);
  EXPECT_EQ(Logs("block"), 99);
  EXPECT_THAT(Logs("lag_seconds"), Optional(DoubleNear(410, 2)));
  EXPECT_GT(AgeOf(Logs("last_reading_timestamp_seconds")), 300);
  EXPECT_NEAR(ListingAge("jobs"), 302, 3);
  EXPECT_NEAR(ListingAge("workers"), 302, 3);
  EXPECT_EQ(Value("ampgw_worker_live"), 1);
  EXPECT_LT(Value("ampgw_worker_heartbeat_age_seconds"), 5);

  eu.listening = true;
  Fill(job, "[0, 199]");
  Wait(35);
  EXPECT_EQ(Logs("block"), 199);
  EXPECT_LT(ListingAge("jobs"), 4);
}

TEST_P(FleetMetricsAprilTest, AControllerThatNeverAnsweredHasOnlyItsAge) {
  eu.listening = false;
  Wait(10);
  EXPECT_EQ(Value("ampgw_fleet_last_listing_timestamp_seconds", "jobs"), 0);
  EXPECT_EQ(Value("ampgw_jobs"), std::nullopt);
}

TEST_P(FleetMetricsAprilTest, OneJobThatCannotBeReadHoldsUpNoOther) {
  const int64_t good = RunningJob();
  Fail(absl::StrCat("/jobs/", RunningJob("acme/bad@1.0.0", "{}", 1), "/progress"));
  Wait(40);
  Fill(good, "[0, 7]");
  Wait(35);
  EXPECT_EQ(Logs("block"), 7);
  EXPECT_EQ(Value("ampgw_job_status", "acme/bad"), 1);
  EXPECT_EQ(Value("ampgw_job_last_reading_timestamp_seconds", "acme/bad"), 0);
}

TEST_P(FleetMetricsAprilTest, ADeadWorkerShowsWithItsJobs) {
  const int64_t job = RunningJob();
  eu.Do("POST", "/_sim/workers/worker-1/kill", "{}");
  Wait(60);
  EXPECT_EQ(Value("ampgw_worker_live"), 0);
  EXPECT_THAT(Value("ampgw_worker_heartbeat_age_seconds"), Optional(DoubleNear(64, 4)));
  const double held = Value("ampgw_worker_jobs").value();
  eu.Transition(job, "STOPPED");
  Wait(5);
  EXPECT_EQ(Value("ampgw_worker_jobs"), held - 1);
}

TEST_P(FleetMetricsAprilTest, TheSeriesOfADeletedJobVanish) {
  const int64_t job = RunningJob();
  Fill(job, "[0, 99]");
  eu.Transition(job, "COMPLETED");
  Wait(5);
  EXPECT_EQ(Logs("block"), 99);
  Delete(job);
  Wait(35);
  EXPECT_EQ(Value("ampgw_job_status"), std::nullopt);
  EXPECT_THAT(Scrape(), Not(HasSubstr("ampgw_table_")));
  EXPECT_EQ(Value("ampgw_dataset_health", R"(in_use="true",health="NO_JOB")"), 1);
}

TEST_P(FleetMetricsTest, OnlyAFailureThatReadersMeetIsTrouble) {
  const int64_t old = RunningJob();
  eu.Transition(old, "FATAL");
  Wait(5);
  EXPECT_EQ(Value("ampgw_dataset_trouble", R"(namespace="acme",dataset="acme/eth")"), 1);
  EXPECT_LT(ListingAge("datasets"), 5);

  const int64_t next = RunningJob("acme/eth@2.0.0", R"({"end_block": "99"})", 1);
  Fill(next, "[1, 99]");
  eu.Transition(next, "COMPLETED");
  Wait(35);
  EXPECT_EQ(Value("ampgw_dataset_health", R"(in_use="false",health="FAILED")"), 1);
  EXPECT_EQ(Value("ampgw_dataset_health", R"(in_use="true",health="COMPLETE")"), 1);
  EXPECT_THAT(Scrape(), Not(testing::ContainsRegex("ampgw_dataset_trouble[^ ]* 1\n")));
}

TEST_P(FleetMetricsTest, ATableThatStandsStillIsStaleAfterMaxLag) {
  options.fleet_metrics.max_lag = absl::Minutes(5);
  const int64_t job = RunningJob();
  Wait(5);
  Fill(job, "[0, 99]");
  Wait(240);
  EXPECT_EQ(Value("ampgw_dataset_health", "\"OK\""), 1);
  Wait(180);
  EXPECT_EQ(Value("ampgw_dataset_health", "\"STALE\""), 1);
}

TEST_P(FleetMetricsAprilTest, ARebuiltControllersJobInheritsNothing) {
  Fill(RunningJob(), "[0, 99]");
  Wait(5);
  eu.Do("POST", "/_sim/reset", "{}");
  RunningJob("acme/other@1.0.0");
  Wait(60);
  EXPECT_THAT(Scrape(), Not(HasSubstr("acme/eth")));
  EXPECT_EQ(Value("ampgw_job_status", "acme/other"), 1);
  EXPECT_EQ(Logs("block"), std::nullopt);
}

TEST_P(FleetMetricsAprilTest, TheCapLeavesOutSettledJobsFirstAndSaysSo) {
  RunningJob();
  eu.Transition(RunningJob("acme/done@1.0.0", "{}", 1), "COMPLETED");
  Wait(5);
  const double all = Value("ampgw_fleet_series").value();
  EXPECT_EQ(Value("ampgw_fleet_series_dropped"), 0);

  options.fleet_metrics.max_series = static_cast<int>(all) - 1;
  gateway().core().Reconfigure(options);
  EXPECT_EQ(Value("ampgw_job_status", "acme/done"), std::nullopt);
  int shown = 0;
  for (const absl::string_view line : absl::StrSplit(Scrape(), '\n')) {
    shown += absl::StrContains(line, "acme/") || absl::StrContains(line, "worker-1") ? 1 : 0;
  }
  EXPECT_GT(shown, 3);
  EXPECT_EQ(Value("ampgw_fleet_series"), shown);
  EXPECT_EQ(Value("ampgw_fleet_series_dropped"), all - shown);
}

TEST_P(FleetMetricsAprilTest, NothingIsAskedOrShownWhenOffOrWithoutACredential) {
  RunningJob();
  Wait(5);
  const auto expect_silence = [this] {
    gateway().core().Reconfigure(options);
    Wait(1);
    eu.ResetRequests();
    Wait(100);
    EXPECT_EQ(eu.Requests(), 0);
    EXPECT_THAT(Scrape(), Not(HasSubstr("acme/eth")));
    EXPECT_THAT(Scrape(), Not(HasSubstr("ampgw_fleet_last_listing")));
  };
  options.fleet_metrics.enabled = false;
  expect_silence();
  options.fleet_metrics.enabled = options.controllers[0].forward_token = true;
  expect_silence();
}

TEST_P(FleetMetricsAprilTest, AStreamsReadingsAreUsedAndSettledJobsAreReadRarely) {
  const int64_t job = RunningJob();
  eu.Transition(RunningJob("acme/done@1.0.0", "{}", 1), "COMPLETED");
  const JobWatch watch = Start<v1::WatchJobResponse>(absl::StrCat("job { id: ", job, " }"));
  const auto count_readings = [this] {
    Wait(10);
    eu.ResetRequests();
    Wait(300);
    return Readings();
  };
  const int with_metrics = count_readings();
  options.fleet_metrics.enabled = false;
  gateway().core().Reconfigure(options);
  EXPECT_NEAR(with_metrics, count_readings(), 2);
}

// docs/monitoring.md gives the figures of these two.
TEST_P(FleetMetricsAprilTest, AThousandDatasetsStayWithinTheShare) {
  AddJobs(eu, 1000, "RUNNING");
  // Fewer lists than by default, since this test's time goes on them.
  options.watch.poll_interval = absl::Seconds(10);
  Wait(45);
  eu.ResetRequests();
  Wait(31);
  EXPECT_NEAR(Readings(), 1000, 1);
  EXPECT_EQ(eu.Requests("GET /jobs/{id}/events"), 0);

  // A reading now takes 100 ms, so a quarter of a minute's time is 150 of them.
  eu.latency = absl::Milliseconds(50);
  Wait(31);
  eu.ResetRequests();
  Wait(60);
  EXPECT_LE(Readings(), 150);
  EXPECT_GE(Readings(), 145);
}

TEST_P(FleetMetricsAprilTest, ListsForAThousandDatasets) {
  AddJobs(eu, 1000, "RUNNING");
  Wait(3);
  eu.ResetRequests();
  Wait(6);
  EXPECT_NEAR(eu.Requests("GET /jobs"), 18, 2);
  EXPECT_EQ(eu.Requests("GET /workers"), 2);
}

TEST(FleetExpositionTest, LabelsFromAmpAreEscapedBoundedAndDistinct) {
  const std::string long_name = "x" + std::string(198, 'y') + "éé";
  monitor::ControllerState eu = {"eu"};
  for (const std::string& name : {std::string("a\"} 1\\é"), std::string("a\n\x1b"),
                                  std::string("a\r\x1b"), long_name + "1", long_name + "2"}) {
    eu.workers[name] = {};
  }
  std::string text;
  monitor::AppendExposition({{}, 100, {eu}}, text);

  std::set<std::string> lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (absl::StartsWith(line, "ampgw_worker_live")) lines.emplace(line);
  }
  const std::string start = R"(ampgw_worker_live{controller="eu",worker=")";
  const auto cut = testing::StartsWith(start + long_name.substr(0, 199) + "~");
  const auto cleaned = testing::StartsWith(start +
                                           "a?"
                                           "?~");
  EXPECT_THAT(
      lines, testing::UnorderedElementsAre(start + R"(a\"} 1\\é"} 0)", cleaned, cleaned, cut, cut));
}

}  // namespace
}  // namespace ampgw::test
