#include "server/async/wait.h"
#include "server/async/when_all.h"
#include "tests/support/core_test.h"

namespace ampgw::test {
namespace {

using testing::ElementsAre;

template <typename T>
async::Result<T> RunToEnd(FakeScheduler& clock, Task<T> task) {
  std::optional<async::Result<T>> result;
  async::Spawn(std::move(task), [&result](async::Result<T> value) { result = std::move(value); });
  clock.RunUntil([&result] { return result.has_value(); });
  return std::move(result).value();
}

// Gives `seconds` after that many, or fails if they are negative.
Task<int> Nap(FakeScheduler& clock, int seconds) {
  co_await Try(async::Sleep(clock, {}, absl::Seconds(std::abs(seconds))));
  if (seconds < 0) co_return absl::InternalError(absl::StrCat(seconds));
  co_return seconds;
}

Task<int> NapTwice(FakeScheduler& clock, int first, int second, std::shared_ptr<int> steps) {
  const int sum = co_await Try(Nap(clock, first));
  ++*steps;
  co_return sum + co_await Try(Nap(clock, second));
}

std::vector<Task<int>> Naps(FakeScheduler& clock, std::initializer_list<int> lengths) {
  std::vector<Task<int>> naps;
  for (const int seconds : lengths) naps.push_back(Nap(clock, seconds));
  return naps;
}

TEST(Try, GivesTheValue) {
  FakeScheduler clock;
  EXPECT_EQ(RunToEnd(clock, NapTwice(clock, 1, 2, std::make_shared<int>())).value(), 3);
}

TEST(Try, ReturnsTheErrorAndFreesTheFrame) {
  FakeScheduler clock;
  const auto steps = std::make_shared<int>();
  EXPECT_THAT(RunToEnd(clock, NapTwice(clock, -1, 2, steps)), Says("-1"));
  EXPECT_EQ(*steps, 0);
  EXPECT_EQ(steps.use_count(), 1);
}

TEST(WhenAll, RunsSideBySideAndKeepsTheOrder) {
  FakeScheduler clock;
  const absl::Time start = clock.Now();
  const auto results = RunToEnd(clock, async::WhenAll(Naps(clock, {3, -2, 1}))).value();
  EXPECT_EQ(clock.Now() - start, absl::Seconds(3));
  EXPECT_THAT(results, ElementsAre(absl::StatusOr<int>(3), Says("-2"), absl::StatusOr<int>(1)));
}

TEST(AllOf, KeepsToItsWidth) {
  FakeScheduler clock;
  const absl::Time start = clock.Now();
  EXPECT_THAT(RunToEnd(clock, async::AllOf(Naps(clock, {1, 1, 1, 1}), 2)).value(),
              ElementsAre(1, 1, 1, 1));
  EXPECT_EQ(clock.Now() - start, absl::Seconds(2));
  EXPECT_THAT(RunToEnd(clock, async::AllOf(Naps(clock, {}), 2)).value(), ElementsAre());
  EXPECT_THAT(RunToEnd(clock, async::AllOf(Naps(clock, {1, -5, -1}), 3)), Says("-5"));
}

TEST(Cancellation, EndsAWaitWithItsCauseAndReachesFollowers) {
  FakeScheduler clock;
  const async::Cancellation parent;
  const async::Cancellation child;
  const async::Subscription link = child.Follow(parent);
  const async::Timer timer =
      clock.After(absl::Seconds(1), [&] { parent.Cancel(absl::AbortedError("why")); });
  EXPECT_EQ(RunToEnd(clock, async::Sleep(clock, child, absl::Hours(1))), absl::AbortedError("why"));
}

TEST(Listeners, CallbacksMayChangeTheList) {
  async::Listeners listeners;
  std::string calls;
  async::Subscription first;
  async::Subscription second;
  async::Subscription added;
  first = listeners.Add([&] {
    calls += '1';
    added = listeners.Add([&] { calls += 'a'; });
    second.reset();
    first.reset();
  });
  second = listeners.Add([&] { calls += '2'; });
  const async::Subscription third = listeners.Add([&] { calls += '3'; });
  listeners.Notify();
  listeners.Notify();
  EXPECT_EQ(calls, "133a");
}

TEST(Timer, IsCancelledWhenReplaced) {
  FakeScheduler clock;
  std::string fired;
  async::Timer timer = clock.After(absl::Seconds(1), [&] { fired += "old"; });
  timer = clock.After(absl::Seconds(2), [&] { fired += "new"; });
  clock.Advance(absl::Seconds(3));
  EXPECT_EQ(fired, "new");
}

}  // namespace
}  // namespace ampgw::test
