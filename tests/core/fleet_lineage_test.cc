// The walk over dependencies, through the lineage that is computed from it.
#include <algorithm>
#include <random>
#include <set>

#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class Walking : public CoreTest {
 protected:
  static std::string NameOf(int index) { return StrCat("acme/d", index, "@1.0.0"); }
  // Each also reads acme/eth.
  void Derive(int index, const std::set<int>& sources) {
    std::string members;
    for (const int source : sources)
      absl::StrAppend(&members, "\"d", source, "\":\"", NameOf(source), "\",");
    eu.Register(NameOf(index), absl::StrReplaceAll(DerivedManifest("acme/eth@1.0.0"),
                                                   {{"\"src\":", members + "\"src\":"}}));
  }
  static std::string From(int index, const std::string& direction) {
    return StrCat("dataset: ", Literal(NameOf(index)), " direction: LINEAGE_DIRECTION_", direction);
  }

  FakeAmp& eu = AddController("eu", "2026-04");
  const std::string eth = eu.Register("acme/eth@1.0.0", RawManifest());
};

TEST_F(Walking, ALongCachedRingAsksNothingAndLetsOtherCallsRun) {
  constexpr int kLength = 300;
  options.cache.ttl = absl::Hours(1);
  Derive(0, {});
  for (int index = 1; index < kLength; ++index) Derive(index, {index - 1});
  Derive(0, {kLength - 1});
  Must<v1::GetDatasetLineageResponse>(From(0, "BOTH"));
  eu.ResetRequests();

  const auto walk = Start<v1::GetDatasetLineageResponse>(From(0, "BOTH"));
  int turns = 0;
  const std::function<void()> other_work = [&] {
    ++turns;
    if (!walk->done()) clock.Post(other_work);
  };
  other_work();
  clock.Advance(Milliseconds(1));
  EXPECT_GE(turns, kLength);
  EXPECT_EQ(eu.Requests(), 0);
  EXPECT_EQ(walk.result().value().nodes_size(), kLength + 1);
  EXPECT_EQ(walk.result().value().edges_size(), 2 * kLength);
  EXPECT_EQ(walk.result().value().cycles_size(), kLength);
}

TEST_F(Walking, CyclesAreTheDatasetsThatReachThemselves) {
  constexpr int kCount = 8;
  for (int index = 0; index < kCount; ++index) Derive(index, {});
  std::mt19937 random(1);
  for (int round = 0; round < 25; ++round) {
    std::vector<std::set<int>> reaches(kCount);
    for (int index = 0; index < kCount; ++index) {
      for (auto left = random() % 3; left > 0; --left)
        reaches[index].insert(static_cast<int>(random() % kCount));
      Derive(index, reaches[index]);
    }
    for (int via = 0; via < kCount; ++via) {
      for (std::set<int>& reached : reaches) {
        if (reached.contains(via)) reached.merge(std::set(reaches[via]));
      }
    }
    std::vector<std::string> expected;
    for (const int index : reaches[0]) {
      if (reaches[index].contains(index)) expected.push_back(NameOf(index));
    }
    EXPECT_THAT(
        Must<v1::GetDatasetLineageResponse>(From(0, "UPSTREAM"), {.no_cache = true}).cycles(),
        testing::ElementsAreArray(expected))
        << "round " << round;
  }
}

TEST_F(Walking, AFreshWalkResolvesASharedDependencyOnce) {
  Derive(0, {});
  for (int index = 1; index < 10; ++index) Derive(index, {index - 1});
  Must<v1::GetDatasetLineageResponse>(From(9, "UPSTREAM"));
  eu.ResetRequests();
  Must<v1::GetDatasetLineageResponse>(From(9, "UPSTREAM"), {.no_cache = true});
  EXPECT_EQ(eu.Requests(kRevisionRoute), 11);
}

}  // namespace
}  // namespace ampgw::test
