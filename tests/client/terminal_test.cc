#include "client/cli/views/progress_view.h"
#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

TEST(Text, IsCutByCellsAndNeverInsideACharacter) {
  const Line line = {"a東", {"京b", Style::kBad}};
  EXPECT_EQ(Width(line), 6);
  EXPECT_EQ(Render(Truncate(line, 6), false), "a東京b");
  EXPECT_EQ(Render(Truncate(line, 5), false), "a東…");
  for (int width = 0; width < 6; ++width) EXPECT_LE(Width(Truncate(line, width)), width);
}

TEST(Text, ReplacesWhatIsNotUtf8) {
  EXPECT_EQ(Span("é東😀").text(), "é東😀");
  for (const char* bad : {"\xC0\x9B", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE6\x9D", "\x80"}) {
    EXPECT_THAT(Span(bad).text(), ::testing::MatchesRegex("(\uFFFD)+"));
  }
}

TEST(Format, GivesTheUnitsThatPeopleRead) {
  EXPECT_EQ(FormatCount(1002003), "1,002,003");
  EXPECT_EQ(FormatBytes(1536), "1.5 KiB");
  EXPECT_EQ(FormatBytes(INT64_MAX), "8.0 EiB");
  EXPECT_EQ(FormatSeconds(3725), "1h2m");
  EXPECT_EQ(FormatSeconds(90000), "1d1h");
  EXPECT_EQ(FormatPercent(0.29), "29%");
  EXPECT_EQ(FormatPercent(0.9999999999999), "99%");
  EXPECT_EQ(ShortHash("a/b@" + std::string(64, 'c')), "a/b@cccccccccccc");
}

TEST(ProgressBars, DropTheLeastUsefulFactsOnANarrowScreen) {
  const auto progress = Parse<v1::JobProgress>(R"(
      tables { name: 'logs' current_block: 500 fraction: 0.5 blocks_per_second: 2.5
               time_left { seconds: 200 } })");
  const auto draw = [&](int columns) { return Render(ProgressBars(progress, columns)[0], false); };
  EXPECT_EQ(draw(80), "logs  ████████░░░░░░░░   50%  block 500  2.5 blocks/s  3m20s left");
  EXPECT_EQ(draw(50), "logs  █████░░░░░   50%  block 500  3m20s left");
  EXPECT_EQ(draw(34), "logs  ████░░░░   50%  3m20s left");
}

TEST(ProgressBars, ShowTheLagWhereThereIsNoEnd) {
  const auto progress = Parse<v1::JobProgress>(
      "tables { name: 'a' current_block: 0 lag { seconds: 3 } } tables { name: 'b' }");
  EXPECT_EQ(Render(ProgressBars(progress, 80)[0], false), "a  block 0        3s behind");
  EXPECT_EQ(Render(ProgressBars(progress, 80)[1], false), "b  no blocks yet");
}

TEST(LiveLines, FitTheScreenAndStayBelowOtherOutput) {
  std::stringstream screen;
  Console console(screen, screen, screen, {.live = true, .size = [] { return ScreenSize{18, 3}; }});
  console.ShowLive({{"a line that is far too long"}, {"b"}, {"c"}});
  console.Warn("w");
  console.KeepLive();
  console.Print({{"end"}});
  const std::string live = "a line that is f…\nand 2 more lines\n";
  EXPECT_EQ(screen.str(), live + "\r\x1b[2A\x1b[Jwarning: w\n" + live + "end\n");
}

}  // namespace
}  // namespace ampgw::cli
