// Lists over the whole fleet: partial answers and merged pages.
#include <algorithm>
#include <random>
#include <set>

#include "tests/core/fleet_fixture.h"

namespace ampgw::test {
namespace {

class FleetLists : public ThreeControllers {
 protected:
  FleetLists() {
    for (FakeAmp* amp : {&ap, &eu, &us}) amp->Register("acme/eth@1.0.0", RawManifest());
  }
  v1::ListDatasetsResponse Page(int size, const std::string& token) {
    return Must<v1::ListDatasetsResponse>(
        StrCat("page_size: ", size, " page_token: ", Literal(token)));
  }
};

class OneHangs : public FleetLists, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Fleet, OneHangs, testing::Values("ap", "eu", "us"), ReleaseName);

TEST_P(OneHangs, TheOthersAnswerWithinTheDeadline) {
  network.at(GetParam()).Fault(R"({"hang": true})");
  const auto list = Must<v1::ListDatasetsResponse>("", {.timeout = Seconds(1)});
  EXPECT_THAT(RowsOf(list),
              AllOf(testing::SizeIs(2), Not(testing::Contains("acme/eth " + GetParam()))));
  EXPECT_THAT(UnreachableIn(list), ElementsAre(GetParam() + " CONTROLLER_SLOW"));
  EXPECT_EQ(list.unreachable(0).code(), static_cast<int>(kUnavailable));
}

TEST_P(OneHangs, CallsToTheOthersDoNotQueueBehindIt) {
  network.at(GetParam()).Fault(R"({"hang": true})");
  for (int count = 0; count < 200; ++count) Start<v1::ListWorkersResponse>("");
  clock.Advance(Milliseconds(100));
  const absl::Time start = clock.Now();
  const std::string other = GetParam() == "eu" ? "us" : "eu";
  Must<v1::ListWorkersResponse>("controller: " + Literal(other));
  EXPECT_EQ(clock.Now() - start, 2 * eu.latency);
}

TEST_P(OneHangs, ACallWithNoDeadlineEndsWhenTheBreakerOpens) {
  network.at(GetParam()).Fault(R"({"hang": true})");
  const absl::Time start = clock.Now();
  EXPECT_THAT(UnreachableIn(Must<v1::ListJobsResponse>("")),
              ElementsAre(GetParam() + " CONTROLLER_DOWN"));
  EXPECT_LT(clock.Now() - start, Seconds(6));
}

TEST_F(FleetLists, APartialAnswerIsNotCachedAsAWholeOne) {
  eu.listening = false;
  const absl::Time start = clock.Now();
  EXPECT_THAT(UnreachableIn(Page(0, "")), ElementsAre("eu CONTROLLER_DOWN"));
  eu.listening = true;
  const auto whole = Page(0, "");
  EXPECT_LT(clock.Now() - start, options.cache.ttl);
  EXPECT_THAT(RowsOf(whole), ElementsAre("acme/eth ap", "acme/eth eu", "acme/eth us"));
  EXPECT_THAT(UnreachableIn(whole), IsEmpty());
}

TEST_F(FleetLists, StaleRowsAreServedAndSaidToBe) {
  Page(0, "");
  eu.listening = false;
  clock.Advance(Seconds(10));
  const auto list = Page(0, "");
  EXPECT_EQ(list.datasets_size(), 3);
  EXPECT_THAT(UnreachableIn(list), ElementsAre("eu CONTROLLER_DOWN stale"));
}

TEST_F(FleetLists, FailsOnlyIfNoneAnswered) {
  ap.listening = eu.listening = false;
  EXPECT_THAT(Run<v1::ListWorkersResponse>(""), IsOk());
  us.listening = false;
  EXPECT_THAT(Run<v1::ListWorkersResponse>(""), Fails(kUnavailable, "CONTROLLER_DOWN"));
}

TEST_F(FleetLists, AControllerMissedOnOnePageStaysMissed) {
  eu.listening = false;
  const auto first = Page(1, "");
  eu.listening = true;
  const auto second = Page(1, first.next_page_token());
  EXPECT_THAT(RowsOf(second), ElementsAre("acme/eth us"));
  EXPECT_THAT(UnreachableIn(second), ElementsAre("eu CONTROLLER_DOWN"));
  EXPECT_EQ(second.next_page_token(), "");
}

TEST_F(FleetLists, ATokenFitsOnlyItsOwnArguments) {
  const std::string token = Page(1, "").next_page_token();
  const std::string paged = "page_token: " + Literal(token);
  const auto refused = Fails(kInvalidArgument, "INVALID_PAGE_TOKEN");
  EXPECT_THAT(Run<v1::ListDatasetsResponse>(paged + R"( namespace: "acme")"), refused);
  EXPECT_THAT(Run<v1::ListDatasetsResponse>(paged + R"( controller: "eu")"), refused);
  EXPECT_THAT(Run<v1::ListWorkersResponse>(paged), refused);
  EXPECT_THAT(Run<v1::ListDatasetsResponse>("page_token: " + Literal(token.substr(1))), refused);
  EXPECT_THAT(RowsOf(Page(50, token)), ElementsAre("acme/eth eu", "acme/eth us"));
}

TEST_F(FleetLists, AnotherReplicaContinuesAList) {
  v1::ListDatasetsRequest request;
  request.set_page_token(Page(2, "").next_page_token());
  EXPECT_THAT(RowsOf(NewReplica()->Run<v1::ListDatasetsResponse>(request).value()),
              ElementsAre("acme/eth us"));
}

class Churn : public ThreeControllers, public testing::WithParamInterface<int> {
 protected:
  int Below(int limit) { return static_cast<int>(random_() % limit); }
  const std::string& AnyName() { return options.controllers[Below(3)].name; }

  // Each row that no deletion has touched must have been seen, and none twice.
  void ExpectEachOnce(const std::vector<std::string>& seen) {
    EXPECT_THAT(seen, testing::IsSupersetOf(lasting));
    EXPECT_EQ(std::set(seen.begin(), seen.end()).size(), seen.size());
    EXPECT_GT(lasting.size(), 10);
  }

  std::set<std::string> lasting;

 private:
  std::mt19937 random_{static_cast<unsigned>(GetParam())};
};
INSTANTIATE_TEST_SUITE_P(Seeds, Churn, testing::Range(0, 3));

TEST_P(Churn, PagesOfDatasetsReturnEachLastingRowOnce) {
  const auto any_dataset = [this] { return StrCat("acme/d", Below(20)); };
  for (int count = 0; count < 45; ++count) {
    const std::string name = AnyName();
    const std::string dataset = any_dataset();
    network.at(name).Register(dataset + "@1.0.0", RawManifest());
    lasting.insert(StrCat(dataset, " ", name));
  }
  std::vector<std::string> seen;
  std::string token;
  do {
    const auto page = Must<v1::ListDatasetsResponse>(
        StrCat("page_size: ", 1 + Below(5), " page_token: ", Literal(token)), {.no_cache = true});
    for (const std::string& row : RowsOf(page)) seen.push_back(row);
    token = page.next_page_token();
    const std::string name = AnyName();
    const std::string dataset = any_dataset();
    network.at(name).Do("DELETE", "/datasets/" + dataset);
    lasting.erase(StrCat(dataset, " ", name));
    network.at(AnyName()).Register(any_dataset() + "@1.0.0", RawManifest());
  } while (!token.empty());
  ExpectEachOnce(seen);
  EXPECT_TRUE(std::is_sorted(seen.begin(), seen.end()));
}

TEST_P(Churn, PagesOfJobsReturnEachLastingRowOnce) {
  constexpr int kJobs = 15;
  const auto add_jobs = [this](const std::string& name, int count) {
    network.at(name).Do("POST", "/_sim/jobs",
                        StrCat(R"({"status": "COMPLETED", "count": )", count, "}"));
  };
  for (const auto& controller : options.controllers) {
    add_jobs(controller.name, kJobs);
    for (int id = 1; id <= kJobs; ++id) lasting.insert(StrCat(controller.name, " ", id));
  }
  std::vector<std::string> seen;
  std::string token;
  do {
    const auto page = Must<v1::ListJobsResponse>(
        StrCat("include_settled: true page_size: ", 1 + Below(6), " page_token: ", Literal(token)));
    for (const v1::Job& job : page.jobs()) seen.push_back(StrCat(job.controller(), " ", job.id()));
    token = page.next_page_token();
    const std::string name = AnyName();
    const int id = 1 + Below(kJobs);
    network.at(name).Do("DELETE", StrCat("/jobs/", id));
    lasting.erase(StrCat(name, " ", id));
    add_jobs(AnyName(), 1);
  } while (!token.empty());
  ExpectEachOnce(seen);
}

TEST_F(FleetLists, EveryControllerIsARowWhateverItsState) {
  OptionsOf("us").namespaces = {"acme"};
  us.Do("POST", "/_sim/workers/second/start");
  us.Do("POST", "/_sim/workers/third/start");
  us.Do("POST", "/_sim/workers/third/kill");
  gateway();
  clock.Advance(Minutes(1));
  eu.Set(R"({"database_down": true})");
  const auto list = Must<v1::ListControllersResponse>("");
  ASSERT_EQ(list.controllers_size(), 3);
  EXPECT_FALSE(list.controllers(0).features().at("lineage"));

  const v1::Controller& down = list.controllers(1);
  EXPECT_FALSE(down.reachable());
  EXPECT_FALSE(down.has_live_workers());
  EXPECT_EQ(down.breaker(), v1::BREAKER_STATE_OPEN);
  EXPECT_THAT(down.error(), HasSubstr("database"));

  const v1::Controller& up = list.controllers(2);
  EXPECT_TRUE(up.reachable());
  EXPECT_EQ(up.breaker(), v1::BREAKER_STATE_CLOSED);
  EXPECT_EQ(up.live_workers(), 2);
  EXPECT_TRUE(up.features().at("lineage"));
  EXPECT_THAT(up.namespaces(), ElementsAre("acme"));
  EXPECT_EQ(down.since().seconds() - up.since().seconds(), 60);
}

TEST_F(FleetLists, AHungControllerIsARowWithinTheDeadline) {
  eu.Fault(R"({"hang": true})");
  const auto list = Must<v1::ListControllersResponse>("", {.timeout = Seconds(1)});
  ASSERT_EQ(list.controllers_size(), 3);
  EXPECT_FALSE(list.controllers(1).reachable());
  EXPECT_TRUE(list.controllers(2).reachable());
}

}  // namespace
}  // namespace ampgw::test
