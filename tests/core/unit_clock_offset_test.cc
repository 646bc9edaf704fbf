#include <gtest/gtest.h>

#include "server/controller/clock_offset.h"

namespace ampgw::controller {
namespace {

using absl::Milliseconds;
using absl::Seconds;

class ClockOffsetTest : public testing::Test {
 protected:
  // One request to an Amp whose clock is `truth` ahead, which takes `before` and `after` its stamp.
  void Exchange(absl::Duration truth, absl::Duration before = Milliseconds(1),
                absl::Duration after = Milliseconds(1)) {
    const absl::Time date = absl::FromUnixSeconds(absl::ToUnixSeconds(now + before + truth));
    offset.Observe(date, now, now + before + after);
    now += before + after + Milliseconds(137);
  }

  absl::Time now = absl::FromUnixSeconds(1'796'083'200);
  ClockOffset offset;
};

TEST_F(ClockOffsetTest, ASecondOrLessCountsAsNoneHoweverSlowTheReplies) {
  for (int truth = -1000; truth <= 1000; truth += 10) {
    Exchange(Milliseconds(truth));
    Exchange(Milliseconds(truth), Seconds(20));
    Exchange(Milliseconds(truth), Milliseconds(1), Seconds(20));
    ASSERT_EQ(offset.value(), absl::ZeroDuration()) << truth;
  }
}

TEST_F(ClockOffsetTest, ASteadyClockGivesASteadyOffsetWithinASecond) {
  for (int truth = -6000; truth <= 6000; truth += 70) {
    offset = {};
    int changes = 0;
    for (int reply = 0; reply < 1000; ++reply) {
      const absl::Duration before = offset.value();
      Exchange(Milliseconds(truth));
      changes += offset.value() != before;
    }
    EXPECT_LE(changes, 1) << truth;
    EXPECT_LE(absl::AbsDuration(offset.value() - Milliseconds(truth)), Milliseconds(1010));
  }
}

TEST_F(ClockOffsetTest, OneReplyFollowsAClockThatWasSet) {
  Exchange(Seconds(-30));
  EXPECT_EQ(offset.value(), Seconds(-30));
  Exchange(Seconds(-30), Seconds(40));
  EXPECT_EQ(offset.value(), Seconds(-30));
  Exchange(absl::Hours(2));
  EXPECT_EQ(offset.value(), absl::Hours(2));
  Exchange(Milliseconds(300));
  EXPECT_EQ(offset.value(), absl::ZeroDuration());
}

}  // namespace
}  // namespace ampgw::controller
