// The catalog's stream.
#include "tests/e2e/fixture.h"

namespace e2e {
namespace {

TEST_P(AnyAmp, WatchDatasetsGivesASnapshotThenEachChange) {
  const std::string first = Register("eth@1.0.0");
  std::string second;
  std::vector<v1::DatasetChange> changes;
  const auto watcher = [&](const v1::WatchDatasetsResponse& response) {
    for (const v1::DatasetChange& change : response.changes()) {
      changes.push_back(change);
      if (change.deleted() || change.dataset().latest() != "2.0.0") continue;
      EXPECT_EQ(Ok<v1::GetDatasetRequest>("dataset: '$ns/eth'").dataset().manifest_hash(), second);
      Ok<v1::DeleteDatasetRequest>("dataset: '$ns/eth'");
    }
    if (second.empty() && response.controllers(0).caught_up()) second = Register("eth@2.0.0");
    return changes.empty() || !changes.back().deleted();
  };
  const auto request = Make<v1::WatchDatasetsRequest>("namespace: '$ns'");
  Require(client().Watch(request, watcher, Patient()), request);

  ASSERT_GE(changes.size(), 3);
  EXPECT_THAT(changes[0], Has("dataset { controller: 'eu' name: 'eth' latest: '1.0.0' "
                              "versions { version: '1.0.0' manifest_hash: '$0' } }",
                              first));
  EXPECT_THAT(changes[0].events(), IsEmpty());
  const v1::DatasetEvent& latest = *changes[changes.size() - 2].events().rbegin();
  EXPECT_THAT(latest, Has("kind: DATASET_EVENT_KIND_LATEST_MOVED version: '2.0.0' "
                          "previous_manifest_hash: '$0' manifest_hash: '$1' schema_diff {}",
                          first, second));
  EXPECT_EQ(latest.schema_diff().error(), "");
}

}  // namespace
}  // namespace e2e
