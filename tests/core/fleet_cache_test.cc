// The cache's first three guarantees.
#include "tests/core/fleet_cache_fixture.h"

namespace ampgw::test {
namespace {

// 1. Read your writes.

TEST_F(Caching, AFetchFromBeforeAWriteIsNeitherJoinedNorStored) {
  HoldNextRead(1000);
  const auto held = Start<v1::GetDatasetResponse>(kEth);
  clock.Advance(Milliseconds(10));
  ASSERT_THAT(MoveVersion(), IsOk());
  EXPECT_EQ(HashOfEth(), second_hash);
  ASSERT_FALSE(held->done());
  EXPECT_EQ(Finished(held).last().dataset().manifest_hash(), first_hash);
  const auto later = GetEth();
  EXPECT_EQ(later->report().cache, CacheResult::kHit);
  EXPECT_EQ(later.last().dataset().manifest_hash(), second_hash);
}

TEST_F(Caching, ARegistrationShowsInEveryCachedRead) {
  const auto everything = [this] {
    return StrCat(
        Must<v1::ListDatasetsResponse>("").datasets(0).highest_version(), " ",
        Must<v1::ListDatasetVersionsResponse>(R"(dataset: "acme/eth")").latest(), " ",
        Must<v1::ListManifestsResponse>("").manifests_size(), " ",
        Must<v1::DescribeDatasetResponse>(R"(dataset: "acme/eth")").manifest_hash(), " ",
        Must<v1::GetDatasetManifestResponse>(R"(dataset: "acme/eth@dev")").manifest_hash(), " ",
        Run<v1::GetDatasetResponse>(R"(dataset: "acme/eth@2.0.0")").status().raw_code(), " ",
        Run<v1::GetManifestResponse>("hash: " + Literal(second_hash)).status().raw_code());
  };
  ASSERT_EQ(everything(), StrCat("1.0.0 1.0.0 1 ", first_hash, " ", first_hash, " 5 5"));
  Must<v1::RegisterDatasetResponse>(RegisterRequest("acme/eth@2.0.0", RawManifest(7)));
  EXPECT_EQ(everything(), StrCat("2.0.0 2.0.0 2 ", second_hash, " ", second_hash, " 0 0"));
}

TEST_F(Caching, ADeletionShowsAtOnceAlsoInOtherDatasetsLineage) {
  eu.Register("acme/gas@1.0.0", DerivedManifest("acme/eth@1.0.0"));
  const auto dependency = [this] {
    return Must<v1::GetDatasetLineageResponse>(R"(dataset: "acme/gas")").nodes(1).status();
  };
  ASSERT_EQ(dependency(), v1::LINEAGE_NODE_STATUS_OK);
  ASSERT_EQ(HashOfEth(), first_hash);
  Must<v1::DeleteDatasetResponse>(R"(dataset: "acme/eth" force: true)");
  EXPECT_THAT(GetEth().result(), Fails(kNotFound, "DATASET_NOT_FOUND"));
  EXPECT_EQ(dependency(), v1::LINEAGE_NODE_STATUS_MISSING);
}

TEST_F(Caching, AWriteWithAnUnknownOutcomeShowsToo) {
  ASSERT_EQ(HashOfEth(), first_hash);
  eu.Fault(R"({"method": "POST", "route": "/datasets", "drop": true, "apply": true})");
  ASSERT_THAT(MoveVersion(), Fails(kUnknown, "OUTCOME_UNKNOWN"));
  EXPECT_EQ(HashOfEth(), second_hash);
}

TEST_F(Caching, SoDoesOneWhoseCallerGaveUpWaiting) {
  eu.Fault(R"({"method": "POST", "route": "/datasets", "delay_ms": 3000})");
  ASSERT_EQ(HashOfEth(), first_hash);
  const auto write = Start<v1::RegisterDatasetResponse>(
      RegisterRequest("acme/eth@1.0.0", RawManifest(7)), {.timeout = Seconds(1)});
  clock.Advance(Seconds(1));
  EXPECT_EQ(HashOfEth(), second_hash);
}

TEST_F(Caching, AWriteShowsUnderEveryCredential) {
  ForwardTokens();
  ASSERT_EQ(HashOfEth(With("alice")), first_hash);
  ASSERT_THAT(MoveVersion(With("bob")), IsOk());
  EXPECT_EQ(HashOfEth(With("alice")), second_hash);
}

// 2. Bounded staleness.

TEST_F(Caching, MaxAgeTakesNothingOlderNotEvenInAnOutage) {
  ASSERT_EQ(HashOfEth(), first_hash);
  eu.Register("acme/eth@1.0.0", RawManifest(7));
  clock.Advance(Seconds(1));
  EXPECT_EQ(HashOfEth({.max_age = Seconds(2)}), first_hash);
  eu.listening = false;
  EXPECT_EQ(GetEth({.max_age = Seconds(1)}).result().status().code(), kUnavailable);
  eu.listening = true;
  clock.Advance(Milliseconds(100));
  EXPECT_EQ(HashOfEth({.max_age = Seconds(1)}), second_hash);
}

TEST_F(Caching, MaxAgeDoesNotJoinAnOlderFetch) {
  HoldNextRead(1500);
  const auto held = Start<v1::GetDatasetResponse>(kEth);
  clock.Advance(Seconds(1));
  eu.Register("acme/eth@1.0.0", RawManifest(7));
  EXPECT_EQ(HashOfEth({.max_age = Seconds(1)}), second_hash);
  Finished(held);
  EXPECT_EQ(HashOfEth({.max_age = Seconds(1)}), second_hash);
}

TEST_F(Caching, ATagMovedOnAmpShowsWithinTheTtl) {
  // The time that a fetch takes counts towards the TTL.
  HoldNextRead(2000);
  const absl::Time start = clock.Now();
  EXPECT_EQ(GetEth()->report().cache, CacheResult::kMiss);
  eu.Register("acme/eth@1.0.0", RawManifest(7));
  clock.Advance(start + Milliseconds(4999) - clock.Now());
  const auto hit = GetEth();
  EXPECT_EQ(hit.last().dataset().manifest_hash(), first_hash);
  EXPECT_EQ(hit->report().cache, CacheResult::kHit);
  EXPECT_EQ(hit->report().age, Milliseconds(4999));
  clock.Advance(Milliseconds(1));
  EXPECT_EQ(HashOfEth(), second_hash);
}

TEST_F(Caching, NoCacheAsksAmpNowAndRenewsTheEntry) {
  HoldNextRead(1000);
  const auto held = Start<v1::GetDatasetResponse>(kEth);
  clock.Advance(Milliseconds(10));
  eu.Register("acme/eth@1.0.0", RawManifest(7));
  const auto fresh = GetEth({.no_cache = true});
  EXPECT_EQ(fresh.last().dataset().manifest_hash(), second_hash);
  EXPECT_EQ(fresh->report().cache, CacheResult::kBypass);
  Finished(held);
  EXPECT_EQ(HashOfEth(), second_hash);
  eu.Register("acme/eth@1.0.0", RawManifest());
  EXPECT_EQ(HashOfEth({.no_cache = true}), first_hash);
}

TEST_F(Caching, AFetchOlderThanTheTtlIsNotJoined) {
  HoldNextRead(20'000);
  Start<v1::GetDatasetResponse>(kEth);
  clock.Advance(Milliseconds(10));
  eu.Register("acme/eth@1.0.0", RawManifest(7));
  clock.Advance(options.cache.ttl);
  EXPECT_EQ(HashOfEth(), second_hash);
}

TEST_F(Caching, NotFoundIsKeptForOneSecond) {
  const std::string request = R"(dataset: "acme/new@1.0.0")";
  ASSERT_THAT(Run<v1::GetDatasetResponse>(request), Fails(kNotFound, "DATASET_NOT_FOUND"));
  eu.Register("acme/new@1.0.0", RawManifest());
  EXPECT_THAT(Run<v1::GetDatasetResponse>(request), Fails(kNotFound, "DATASET_NOT_FOUND"));
  clock.Advance(Seconds(1));
  EXPECT_THAT(Run<v1::GetDatasetResponse>(request), IsOk());
}

TEST_F(Caching, ContentOutlivesTheTtlButNotItsDataset) {
  Must<v1::GetDatasetManifestResponse>(kEth);
  clock.Advance(Minutes(30));
  Must<v1::GetDatasetManifestResponse>(kEth);
  EXPECT_EQ(eu.Requests("GET /manifests/{hash}"), 1);
  eu.Do("DELETE", "/datasets/acme/eth");
  clock.Advance(options.cache.ttl);
  EXPECT_THAT(Run<v1::GetDatasetManifestResponse>(kEth), Fails(kNotFound, "DATASET_NOT_FOUND"));
  EXPECT_THAT(Run<v1::GetManifestResponse>("hash: " + Literal(first_hash)),
              Fails(kNotFound, "MANIFEST_NOT_FOUND"));
}

TEST_F(Caching, ContentWithTheWrongHashIsNotKept) {
  eu.Fault(StrCat(R"({"route": "/manifests/*", "count": 1, "body": )", RawManifest(9), "}"));
  EXPECT_THAT(Run<v1::GetDatasetManifestResponse>(kEth), Fails(kInternal, "UNREADABLE_REPLY"));
  EXPECT_THAT(Must<v1::GetDatasetManifestResponse>(kEth).manifest_json(),
              HasSubstr(R"("start_block":0)"));
}

TEST_F(Caching, JobsAndWorkersAreNeverCached) {
  const std::string job = StrCat("job { id: ", eu.Deploy("acme/eth@1.0.0"), " }");
  for (int round = 1; round <= 2; ++round) {
    EXPECT_EQ(Finished(Start<v1::GetJobResponse>(job))->report().cache, std::nullopt);
    Must<v1::ListWorkersResponse>("");
    EXPECT_EQ(eu.Requests("GET /jobs/{id}"), round);
    EXPECT_EQ(eu.Requests("GET /workers"), round);
  }
}

// 3. One fetch.

TEST_F(Caching, EqualReadsShareOneRequestThoughTheFirstLeaves) {
  HoldNextRead(200);
  std::vector<Pending<v1::GetDatasetResponse>> calls;
  const auto add = [&](int count) {
    while (count-- > 0) calls.push_back(Start<v1::GetDatasetResponse>(kEth));
    clock.Advance(Milliseconds(10));
  };
  add(100);
  calls.front()->Cancel();
  clock.Advance(Milliseconds(10));
  EXPECT_EQ(calls.front()->status().code(), kCancelled);
  add(50);
  for (size_t index = 1; index < calls.size(); ++index) {
    EXPECT_THAT(Finished(calls[index]).result(), IsOk());
  }
  EXPECT_EQ(eu.Requests(kRevisionRoute), 1);
}

TEST_F(Caching, TheFirstCallersDeadlineDoesNotBindTheOthers) {
  HoldNextRead(200);
  const auto hasty = Start<v1::GetDatasetResponse>(kEth, {.timeout = Milliseconds(50)});
  EXPECT_EQ(HashOfEth(), first_hash);
  EXPECT_EQ(hasty->status().code(), kDeadlineExceeded);
  EXPECT_EQ(eu.Requests(kRevisionRoute), 1);
}

TEST_F(Caching, AFetchEndsWithItsLastCallerAndPoisonsNothing) {
  HoldNextRead(200);
  EXPECT_EQ(GetEth({.timeout = Milliseconds(50)})->status().code(), kDeadlineExceeded);
  EXPECT_EQ(eu.in_flight, 0);
  EXPECT_EQ(HashOfEth(), first_hash);
}

}  // namespace
}  // namespace ampgw::test
