// Restarting, draining and previewing.
#include "tests/e2e/fixture.h"

namespace e2e {
namespace {

TEST_P(AnyAmp, RestartedJobRunsAgainUnderItsId) {
  Register("eth@1.0.0");
  const int64_t id = Follow("eth@1.0.0");
  const auto restarted = Ok<v1::RestartJobRequest>("job { id: $0 }", id);
  EXPECT_EQ(restarted.job().id(), id);
  EXPECT_EQ(restarted.node_id(), restarted.previous_node_id());
  AwaitStatus(id, v1::JOB_STATUS_RUNNING);
  EXPECT_THAT(StatusesOf(All<v1::ListJobEventsRequest>("job { id: $0 }", id).events()),
              testing::Contains("STOPPED"));
}

TEST_P(SimulatedAmp, DrainMovesADeadWorkersJob) {
  Register("eth@1.0.0");
  const int64_t id = Follow("eth@1.0.0");
  amp().Send("POST", "/_sim/workers/worker-2/start", "{}");
  amp().Send("POST", "/_sim/workers/worker-1/kill", "{}");
  EXPECT_THAT(Ok<v1::DrainWorkerRequest>("node_id: 'worker-1'"),
              Has("jobs { outcome: DRAIN_OUTCOME_MOVED node_id: 'worker-2' }"));
  AwaitStatus(id, v1::JOB_STATUS_RUNNING);
}

TEST_P(AnyAmp, PreviewNamesTheReaderAndDeletesNothing) {
  Register("eth@1.0.0");
  Derive("gas@1.0.0", "eth@1.0.0");
  EXPECT_THAT(Ok<v1::DeleteDatasetRequest>("dataset: '$ns/eth' validate_only: true"),
              Has("impact { effects { kind: EFFECT_KIND_READER_BROKEN } }"));
  Ok<v1::GetDatasetRequest>("dataset: '$ns/eth@1.0.0'");
}

}  // namespace
}  // namespace e2e
