// WatchSync on a chain whose slots may have no block.
#include "absl/strings/str_replace.h"
#include "tests/core/watch_fixture.h"

namespace ampgw::test {
namespace {

class SkippedSlotsTest : public StreamTest {
 protected:
  SkippedSlotsTest() {
    eu.Register("acme/sol@1.0.0",
                absl::StrReplaceAll(RawManifest(100),
                                    {{"evm-rpc", "solana"},
                                     {"\"blocks\"", "\"block_headers\""},
                                     {"\"logs\":", absl::StrCat(R"("block_rewards":)", kRawTable,
                                                                R"(,"instructions":)", kRawTable,
                                                                R"(,"messages":)")}}));
    eu.Register("acme/fees@1.0.0", DerivedManifest("acme/sol@1.0.0", "block_headers"));
  }
  // The older route shows nothing until a raw table has its start block.
  bool ShowsLateStarts() const { return GetParam() == "2026-11"; }
  int64_t RunTo199(const std::string& dataset) {
    const int64_t job = eu.Deploy(dataset, R"({"end_block": "199"})");
    eu.Transition(job, "RUNNING");
    return job;
  }
  SyncWatch Sync(const std::string& rest, const std::string& dataset = "acme/sol") {
    return Start<v1::WatchSyncResponse>("dataset: '" + dataset + "' " + rest);
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, SkippedSlotsTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(SkippedSlotsTest, AJobThatStartsAndEndsOnSkippedSlotsHasItsData) {
  eu.Set(absl::StrCat(R"({"manual": false, "blocks_per_second": 20, "skipped_slots": [)",
                      ShowsLateStarts() ? "100, " : "", "150, 198, 199]}"));
  eu.Deploy("acme/sol@1.0.0", R"({"end_block": "199"})");
  const SyncWatch middle = Sync("until_block: 150");
  const SyncWatch end = Sync("until_block: 199");
  const SyncWatch completed = Sync("until_completed: true");
  EXPECT_THAT(EndOf(middle, 10), IsOk());
  EXPECT_THAT(EndOf(end, 10), IsOk());
  ASSERT_THAT(EndOf(completed), IsOk());
  EXPECT_EQ(completed.last().job().status(), v1::JOB_STATUS_FATAL);
  EXPECT_EQ(completed.last().progress().tables(0).start_block(), ShowsLateStarts() ? 101 : 100);
  EXPECT_EQ(completed.last().progress().tables(0).current_block(), 197);
  EXPECT_THAT(EndOf(Sync("until_block: 200")), Fails(kFailedPrecondition, "SETTLED_SHORT"));
}

TEST_P(SkippedSlotsTest, OnlyAJobThatTriedTheLastSlotsShowsThatTheyWereSkipped) {
  const int first = ShowsLateStarts() ? 104 : 100;
  for (const std::string name : {"acme/sol", "acme/fees"}) {
    const int64_t job = RunTo199(name + "@1.0.0");
    Fill(job, absl::StrCat("[", first, ", 195]"));
    const SyncWatch end = Sync("until_block: 199", name);
    const SyncWatch completed = Sync("until_completed: true", name);
    EXPECT_TRUE(StaysOpen(end, 5)) << name;
    eu.Transition(job, "COMPLETED");
    EXPECT_THAT(EndOf(end, 3), IsOk()) << name;
    EXPECT_THAT(EndOf(completed), IsOk()) << name;

    Fill(job, absl::StrCat("[", first, ", 149]"));
    EXPECT_THAT(EndOf(Sync("until_completed: true", name)),
                Says(absl::StrCat("has blocks ", first, " to 149")));
    Fill(job, absl::StrCat("[", first, ", 195]"));
    eu.Transition(job, "FATAL");
    EXPECT_THAT(EndOf(Sync("until_block: 199", name)), Fails(kFailedPrecondition, "SETTLED_SHORT"));
  }
}

TEST_P(SkippedSlotsTest, ALongGapIsStillAGap) {
  const int64_t job = RunTo199("acme/sol@1.0.0");
  const SyncWatch watch = Sync("until_block: 190");
  for (const char* ranges : {"[150, 199]", "[100, 120], [170, 199]"}) {
    Fill(job, ranges);
    EXPECT_TRUE(StaysOpen(watch, 5)) << ranges;
  }
  // Older releases report only one range.
  Fill(job, GetParam() == "2026-11" ? "[100, 165], [170, 199]" : "[100, 199]");
  ASSERT_THAT(EndOf(watch, 3), IsOk());
  EXPECT_EQ(watch.last().progress().tables(0).current_block(), 199);
}

TEST_P(SkippedSlotsTest, OtherChainsSkipNothing) {
  const int64_t job = RunningJob("acme/eth@1.0.0", R"({"end_block": "99"})");
  Fill(job, "[0, 98]");
  eu.Transition(job, "COMPLETED");
  EXPECT_THAT(EndOf(Sync("until_block: 99", "acme/eth")),
              Fails(kFailedPrecondition, "SETTLED_SHORT"));
}

}  // namespace
}  // namespace ampgw::test
