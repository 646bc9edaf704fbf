// What the gateway adds to Amp's progress, and the two reads that show it.
#include "server/call/proto_time.h"
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

using ProgressTest = StreamTest;
INSTANTIATE_TEST_SUITE_P(Amp, ProgressTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(ProgressTest, StreamsEstimateRateAndTimeLeft) {
  eu.Set(R"({"manual": false, "blocks_per_second": 10})");
  eu.Register("acme/eth@1.0.0", RawManifest(100));
  const JobWatch watch = Watch(eu.Deploy("acme/eth@1.0.0", R"({"end_block": "899"})"));
  Pass(21);
  const v1::JobProgress progress = watch.last().progress();
  const auto done = static_cast<double>(progress.tables(0).current_block() - 99);
  EXPECT_DOUBLE_EQ(progress.fraction(), done / 800);
  EXPECT_NEAR(progress.tables(0).blocks_per_second(), 10, 0.2);
  EXPECT_NEAR(static_cast<double>(progress.time_left().seconds()), (800 - done) / 10, 2);
  EXPECT_EQ(progress.tables(0).has_lag(), GetParam() != "2026-03");
}

TEST_P(ProgressTest, ARewindIsAChangeAndAGrowingLagIsNot) {
  const int64_t job = RunningJob();
  Fill(job, "[0, 49]");
  const JobWatch watch = Watch(job);
  Pass(10);
  ASSERT_EQ(watch.size(), 1);
  EXPECT_FALSE(watch.last().progress().has_fraction());
  Fill(job, "[0, 44]", "logs");
  Pass(10);
  ASSERT_EQ(watch.size(), 2);
  EXPECT_FALSE(watch.last().progress().tables(0).rewound());
  EXPECT_TRUE(watch.last().progress().tables(1).rewound());
}

TEST_P(ProgressTest, ASlowReaderSkipsValues) {
  const int64_t job = RunningJob();
  const JobWatch watch = Watch(job);
  watch->Pause();
  for (int block = 1; block <= 5; ++block) {
    Fill(job, absl::StrCat("[0, ", block, "]"));
    Pass(2.2);
  }
  watch->Resume();
  Pass(0.01);
  ASSERT_EQ(watch.size(), 2);
  EXPECT_EQ(watch.last().progress().tables(0).current_block(), 5);
}

TEST_P(ProgressTest, GetJobProgressHasFractionsAndKeepsTheDetailFromReaders) {
  const int64_t job = RunningJob("acme/eth@1.0.0", R"({"end_block": "99"})");
  Fill(job, "[0, 199]");
  Fill(job, "[0, 24]", "logs");
  eu.Transition(job, "ERROR", R"("error": {"code": "BOOM"})");
  const auto as = [&](call::Role role) {
    return Must<v1::GetJobProgressResponse>(Ref(job), {.caller = {"someone", role, std::nullopt}});
  };
  const v1::GetJobProgressResponse read = as(call::Role::kReader);
  EXPECT_EQ(read.progress().tables(0).fraction(), 1);
  EXPECT_EQ(read.progress().fraction(), 0.25);
  EXPECT_EQ(read.error().error_code(), "BOOM");
  EXPECT_EQ(read.detail_json(), "");
  EXPECT_THAT(as(call::Role::kOperator).detail_json(), testing::HasSubstr("BOOM"));
}

TEST_P(ProgressTest, ListSyncStatesSharesReadingsUpToMaxAge) {
  const int64_t watched = RunningJob("acme/eth@1.0.0", R"({"end_block": "99"})");
  const int64_t other = RunningJob("acme/btc@1.0.0", "{}", 5);
  Fill(watched, "[0, 49]");
  const JobWatch watch = Watch(watched);
  Pass(0.5);
  const auto readings_for = [this](const std::string& request) {
    eu.ResetRequests();
    Must<v1::ListSyncStatesResponse>(request);
    return eu.Requests("GET " + ProgressRoute());
  };
  EXPECT_EQ(readings_for(""), 1);
  EXPECT_EQ(readings_for(""), 0);
  EXPECT_EQ(readings_for("max_age {}"), 2);
  eu.Transition(other, "FATAL");
  EXPECT_EQ(readings_for(""), 1);

  const auto first = Must<v1::ListSyncStatesResponse>("page_size: 1");
  EXPECT_EQ(first.sync_states(0).dataset(), "acme/btc");
  EXPECT_TRUE(first.sync_states(0).job().has_error());
  const auto second =
      Must<v1::ListSyncStatesResponse>("page_token: '" + first.next_page_token() + "'");
  ASSERT_EQ(second.sync_states_size(), 1);
  EXPECT_EQ(second.sync_states(0).progress().fraction(), 0.5);
  EXPECT_EQ(Must<v1::ListSyncStatesResponse>("namespace: 'acm'").sync_states_size(), 0);
}

TEST_P(ProgressTest, ListSyncStatesGivesEachRowItsOwnErrorAndMeetsTheDeadline) {
  AddController("us").Fault(R"({"route": "/jobs", "hang": true})");
  const int64_t broken = RunningJob("acme/a@1.0.0");
  RunningJob("acme/b@1.0.0", "{}", 1);
  const int64_t slow = RunningJob("acme/c@1.0.0", "{}", 2);
  Fail(ProgressRoute(absl::StrCat(broken)));
  Fail(ProgressRoute(absl::StrCat(slow)), R"("hang": true)");
  const auto page = Must<v1::ListSyncStatesResponse>("", {.timeout = absl::Seconds(8)});
  ASSERT_EQ(page.sync_states_size(), 3);
  EXPECT_EQ(page.sync_states(0).error().code(), static_cast<int>(kInternal));
  EXPECT_TRUE(page.sync_states(1).progress().has_observed_at());
  EXPECT_EQ(page.sync_states(2).error().reason(), "CONTROLLER_SLOW");
  EXPECT_EQ(page.unreachable(0).controller(), "us");
}

TEST_P(ProgressTest, BlocksMissingAtTheStartAreStillToDo) {
  const int64_t job = RunningJob("acme/eth@1.0.0", R"({"end_block": "199"})", 100);
  Fill(job, "[150, 199]");
  const JobWatch by_job = Watch(job);
  const auto by_dataset = Start<v1::WatchSyncResponse>("dataset: 'acme/eth'");
  Pass(1);
  // The older route shows nothing until a table has its start block.
  const double done = GetParam() == "2026-11" ? 0.5 : 0;
  EXPECT_EQ(by_job.at(0).progress().fraction(), done);
  EXPECT_EQ(by_dataset.at(0).progress().fraction(), done);
  EXPECT_EQ(Must<v1::GetJobProgressResponse>(Ref(job)).progress().fraction(), done);
  EXPECT_EQ(Must<v1::ListSyncStatesResponse>("max_age {}").sync_states(0).progress().fraction(),
            done);
  EXPECT_FALSE(
      Must<v1::CompareDatasetResponse>("dataset: 'acme/eth'").placements(0).has_synced_block());
}

}  // namespace
}  // namespace ampgw::test
