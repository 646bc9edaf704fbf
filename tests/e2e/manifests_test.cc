// ManifestService.
#include "absl/strings/escaping.h"
#include "server/call/token.h"
#include "tests/e2e/fixture.h"

namespace e2e {
namespace {

TEST_P(AnyAmp, ManifestComesBackAsTheBytesOfItsHash) {
  const std::string manifest = NewManifest();
  const auto stored = Ok<v1::RegisterManifestRequest>("manifest_json: '$0'", manifest);
  EXPECT_EQ(stored.controller(), "eu");
  const auto fetched = Ok<v1::GetManifestRequest>("hash: '$0'", stored.hash());
  EXPECT_THAT(fetched, Has("controller: 'eu' hash: '$0'", stored.hash()));
  EXPECT_EQ(absl::BytesToHexString(ampgw::call::Sha256(fetched.manifest_json())), stored.hash());

  EXPECT_EQ(Register("eth@1.0.0", fetched.manifest_json()), stored.hash());
  const auto named = Ok<v1::GetDatasetManifestRequest>("dataset: '$ns/eth'");
  EXPECT_THAT(named, Has("controller: 'eu' manifest_hash: '$0'", stored.hash()));
  EXPECT_EQ(named.manifest_json(), fetched.manifest_json());
}

TEST_P(AnyAmp, ManifestKnowsItsDatasets) {
  const std::string manifest = NewManifest();
  const std::string hash = Ok<v1::RegisterManifestRequest>("manifest_json: '$0'", manifest).hash();
  EXPECT_THAT(Ok<v1::ListManifestDatasetsRequest>("hash: '$0'", hash).datasets(), IsEmpty());
  EXPECT_THAT(All<v1::ListManifestsRequest>().manifests(), Contains(Has("hash: '$0'", hash)));

  for (const char* name : {"b@1.0.0", "a@1.10.0", "a@1.9.0", "draft"}) Register(name, manifest);
  EXPECT_THAT(All<v1::ListManifestDatasetsRequest>("hash: '$0' page_size: 2", hash),
              Has("datasets { controller: 'eu' namespace: '$ns' name: 'a' version: '1.9.0' }"
                  "datasets { name: 'a' version: '1.10.0' } datasets { name: 'b' }"));
  EXPECT_THAT(All<v1::ListManifestsRequest>("page_size: 20").manifests(),
              Contains(Has("controller: 'eu' hash: '$0' kind: 'evm-rpc' dataset_count: 3", hash)));

  const auto not_found = Fails(kNotFound, "MANIFEST_NOT_FOUND");
  EXPECT_THAT(Try<v1::GetManifestRequest>("hash: '$0'", kUnknownHash), not_found);
  EXPECT_THAT(Try<v1::ListManifestDatasetsRequest>("hash: '$0'", kUnknownHash), not_found);
}

TEST_P(AnyAmp, ManifestIsDeletedWhereAmpCan) {
  const std::string request = Text(
      "hash: '$0'", Ok<v1::RegisterManifestRequest>("manifest_json: '$0'", NewManifest()).hash());
  Ok<v1::GetManifestRequest>(request);
  if (!Since(kNovember)) {
    EXPECT_THAT(Try<v1::DeleteManifestRequest>(request),
                Fails(kUnimplemented, "UNSUPPORTED_FEATURE", "deleting manifests"));
    return;
  }
  Ok<v1::DeleteManifestRequest>(request);
  EXPECT_THAT(Try<v1::GetManifestRequest>(request), Fails(kNotFound, "MANIFEST_NOT_FOUND"));
  EXPECT_THAT(Try<v1::DeleteManifestRequest>("hash: '$0'", Register("eth@1.0.0")),
              Fails(kFailedPrecondition, "MANIFEST_LINKED"));
}

TEST_P(SimulatedAmp, PruneSaysHowManyManifestsRemain) {
  Register("eth@1.0.0");
  Ok<v1::RegisterManifestRequest>("manifest_json: '$0'", NewManifest());
  ASSERT_EQ(Ok<v1::ListManifestsRequest>().manifests_size(), 2);

  const int deleted = Since(kNovember) ? 1 : 0;
  const auto pruned = Ok<v1::PruneManifestsRequest>();
  EXPECT_THAT(pruned, Has("controller: 'eu' remaining_count: $0", 1 - deleted));
  EXPECT_EQ(pruned.deleted_count(), deleted);
  EXPECT_EQ(Ok<v1::ListManifestsRequest>().manifests_size(), 2 - deleted);
}

}  // namespace
}  // namespace e2e
