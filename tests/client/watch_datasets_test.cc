#include "absl/strings/str_cat.h"
#include "tests/client/support.h"

namespace ampgw::cli {
namespace {

constexpr char kCaughtUp[] = "controllers { controller: 'eu' caught_up: true }";

// The fields of a dataset with one version, which was set at `second`.
std::string OneVersion(const std::string& name, const std::string& hash, int second) {
  return absl::StrCat("controller: 'eu' namespace: 'acme' name: '", name,
                      "' versions { version: '1.0.0' manifest_hash: '", hash,
                      "' updated_at { seconds: ", second, " } } latest: '1.0.0' latest_hash: '",
                      hash, "'");
}

std::string SnapshotRow(const std::string& name, const std::string& hash, int second = 1) {
  return absl::StrCat("changes { dataset { ", OneVersion(name, hash, second), " } } ");
}

class CatalogWatches : public Ampgw {
 protected:
  void Connection(const std::vector<std::string>& texts, const absl::Status& end) {
    std::vector<const char*> responses;
    responses.reserve(texts.size());
    for (const std::string& text : texts) responses.push_back(text.c_str());
    Stream<v1::WatchDatasetsResponse>(responses, end);
  }

  const absl::Status lost_ = Error(absl::StatusCode::kUnavailable, "DRAINING");
};

TEST_F(CatalogWatches, AReconnectYieldsOnlyWhatDiffers) {
  Connection({absl::StrCat(SnapshotRow("gone", "a"), SnapshotRow("moved", "a"),
                           SnapshotRow("same", "a"), kCaughtUp)},
             lost_);
  // A snapshot that breaks off proves no deletion.
  Connection({SnapshotRow("fresh", "c") + "controllers { controller: 'eu' }"}, lost_);
  Connection({absl::StrCat(SnapshotRow("fresh", "c"), SnapshotRow("moved", "b", 2),
                           "controllers { controller: 'eu' }"),
              SnapshotRow("same", "a") + kCaughtUp},
             absl::OkStatus());
  const std::string table = "tables { name: 't' columns { name: 'n' ";
  Reply<v1::DescribeDatasetResponse>(table + "type: 'Int32' type_json: '32' } }");
  Reply<v1::DescribeDatasetResponse>(table + "type: 'Int64' type_json: '64' } }");
  EXPECT_EQ(Run("datasets watch"), ExitCode::kSuccess);
  EXPECT_EQ(out_,
            "eu  acme/gone  1 version, latest is 1.0.0 (a)\n"
            "eu  acme/moved  1 version, latest is 1.0.0 (a)\n"
            "eu  acme/same  1 version, latest is 1.0.0 (a)\n"
            "eu  acme/fresh  added 1.0.0 (c)\n"
            "eu  acme/fresh  latest is 1.0.0 (c)\n"
            "eu  acme/moved  moved 1.0.0 from a to b\n"
            "    column retyped: t.n, was Int32 not null, is Int64 not null (breaking)\n"
            "eu  acme/moved  latest is 1.0.0 (b), was 1.0.0 (a)\n"
            "eu  acme/gone  deleted\n");
  EXPECT_THAT(Sent<v1::DescribeDatasetRequest>(),
              ElementsAre(HasSubstr("acme/moved@a"), HasSubstr("acme/moved@b")));
}

TEST_F(CatalogWatches, AReplicaThatIsBehindUndoesNothing) {
  Connection({SnapshotRow("eth", "b", 2) + kCaughtUp}, lost_);
  const std::string late_move = absl::StrCat("changes { dataset { ", OneVersion("eth", "b", 2),
                                             " } events { version: '1.0.0' } } ", kCaughtUp);
  Connection({SnapshotRow("eth", "a", 1) + kCaughtUp, late_move}, absl::OkStatus());
  Reply<v1::ListDatasetVersionsResponse>(OneVersion("eth", "b", 2));
  EXPECT_EQ(Run("datasets watch acme/eth"), ExitCode::kSuccess);
  EXPECT_EQ(out_, "eu  acme/eth  1 version, latest is 1.0.0 (b)\n");
  EXPECT_THAT(Sent<v1::WatchDatasetsRequest>(), testing::Each(R"(datasets: "acme/eth")"));
}

}  // namespace
}  // namespace ampgw::cli
