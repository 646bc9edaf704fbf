// Lineage is Amp's own in November and computed before, and must look the same.
#include "tests/e2e/fixture.h"

namespace e2e {
namespace {

TEST_P(AnyAmp, LineageGoesUpAndDown) {
  const std::string eth = Register("eth@1.0.0");
  const std::string gas = Derive("gas@1.0.0", "eth@1.0.0");
  Derive("top@1.0.0", "gas@1.0.0", "t");
  const std::string edges = Text(
      "edges { source: '$ns/eth@1.0.0' target: '$ns/gas@1.0.0' alias: 'src'"
      "        resolved_source: '$ns/eth@$0' }"
      "edges { source: '$ns/gas@1.0.0' target: '$ns/top@1.0.0' resolved_source: '$ns/gas@$1' }",
      eth, gas);

  const auto up = Ok<v1::GetDatasetLineageRequest>("dataset: '$ns/top@1.0.0'");
  EXPECT_THAT(up, Has("controller: 'eu' anchor: '$ns/top@1.0.0' depth: 2 $0"
                      "nodes { dataset: '$ns/top@1.0.0' kind: 'manifest' }"
                      "nodes { dataset: '$ns/gas@1.0.0' depth: 1 status: LINEAGE_NODE_STATUS_OK }"
                      "nodes { dataset: '$ns/eth@1.0.0' depth: 2 kind: 'evm-rpc' status_text: 'ok'"
                      "        resolved_hash: '$1' }",
                      edges, eth));
  EXPECT_FALSE(up.truncated());
  EXPECT_THAT(up.cycles(), IsEmpty());

  EXPECT_THAT(Ok<v1::GetDatasetLineageRequest>(
                  "dataset: '$ns/eth@1.0.0' direction: LINEAGE_DIRECTION_DOWNSTREAM"),
              Has("depth: 2 $0 nodes { dataset: '$ns/eth@1.0.0' }"
                  "nodes { dataset: '$ns/gas@1.0.0' } nodes { dataset: '$ns/top@1.0.0' depth: 2 }",
                  edges));
  EXPECT_THAT(
      Ok<v1::GetDatasetLineageRequest>(
          "dataset: '$ns/gas@1.0.0' direction: LINEAGE_DIRECTION_BOTH"),
      Has("depth: 1 $0 nodes { dataset: '$ns/gas@1.0.0' }"
          "nodes { dataset: '$ns/eth@1.0.0' depth: 1 } nodes { dataset: '$ns/top@1.0.0' depth: 1 }",
          edges));
}

TEST_P(AnyAmp, LineageSaysWhenALimitCutIt) {
  Register("eth@1.0.0");
  Derive("gas@1.0.0", "eth@1.0.0");
  Derive("top@1.0.0", "gas@1.0.0", "t");
  for (const char* limit : {"max_depth", "max_nodes"}) {
    const std::string request = "dataset: '$ns/top@1.0.0' $0: $1";
    EXPECT_THAT(Ok<v1::GetDatasetLineageRequest>(request, limit, 1),
                Has("truncated: true depth: 1 edges { source: '$ns/gas@1.0.0' }"
                    "nodes { dataset: '$ns/top@1.0.0' } nodes { dataset: '$ns/gas@1.0.0' }"));
    EXPECT_FALSE(Ok<v1::GetDatasetLineageRequest>(request, limit, 2).truncated()) << limit;
  }
}

TEST_P(AnyAmp, LineageFollowsWritesToOtherDatasets) {
  Register("eth@1.0.0");
  const std::string readers = "dataset: '$ns/eth' direction: LINEAGE_DIRECTION_DOWNSTREAM";
  EXPECT_EQ(Ok<v1::GetDatasetLineageRequest>(readers).nodes_size(), 1);
  Derive("gas@1.0.0", "eth@1.0.0");
  EXPECT_EQ(Ok<v1::GetDatasetLineageRequest>(readers).nodes_size(), 2);

  Ok<v1::GetDatasetLineageRequest>("dataset: '$ns/gas'");
  Ok<v1::DeleteDatasetRequest>("dataset: '$ns/eth' force: true");
  const auto graph = Ok<v1::GetDatasetLineageRequest>("dataset: '$ns/gas'");
  ASSERT_THAT(graph, Has("nodes { status: LINEAGE_NODE_STATUS_OK }"
                         "nodes { dataset: '$ns/eth@1.0.0' status: LINEAGE_NODE_STATUS_MISSING }"
                         "edges { source: '$ns/eth@1.0.0' }"));
  EXPECT_EQ(graph.nodes(1).resolved_hash(), "");
  EXPECT_EQ(graph.edges(0).resolved_source(), "");
}

// No recording shows how a real controller takes a cycle, so none is given one.
TEST_P(SimulatedAmp, LineageNamesACycle) {
  Register("eth@1.0.0");
  Derive("a@1.0.0", "eth@1.0.0");
  Derive("b@1.0.0", "a@1.0.0", "t");
  Ok<v1::RegisterDerivedDatasetRequest>(
      "dataset: '$ns/a@1.0.0' replace: true dependencies { key: 'src' value: '$ns/b@1.0.0' }"
      "tables { key: 't' value: 'SELECT block_num FROM src.t' }");

  EXPECT_THAT(Ok<v1::GetDatasetLineageRequest>("dataset: '$ns/a@1.0.0'"),
              Has("nodes { dataset: '$ns/a@1.0.0' } nodes { dataset: '$ns/b@1.0.0' }"
                  "edges { source: '$ns/a@1.0.0' } edges { source: '$ns/b@1.0.0' }"
                  "cycles: ['$ns/a@1.0.0', '$ns/b@1.0.0']"));
}

}  // namespace
}  // namespace e2e
