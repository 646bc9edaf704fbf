// DeployDataset: its options, its outcomes and its guards.
#include "tests/e2e/fixture.h"

namespace e2e {
namespace {

// A job that starts here runs, but never has a block to extract.
constexpr uint64_t kFutureBlock = 4'000'000'000;

TEST_P(AnyAmp, DeployCreatesAJobAndLaterRestartsIt) {
  const std::string hash = Register("eth@1.0.0");
  const auto first = Deploy("eth@latest", "end_block: 5");
  const int64_t id = first.sync_job().id();
  EXPECT_THAT(first, Has("outcome: DEPLOY_OUTCOME_CREATED manifest_hash: '$0'"
                         "job { controller: 'eu' } sync_job { controller: 'eu' }",
                         hash));
  EXPECT_EQ(GetJob(first.job().id()).kind(), Since(kNovember) ? "composite" : "materialize-raw");
  EXPECT_THAT(Settled(id),
              Has("status: JOB_STATUS_COMPLETED kind: 'materialize-raw' dataset: '$ns/eth'"
                  "manifest_hash: '$0' end_block: 5",
                  hash));

  for (const char* end : {"behind_head: 2", "latest: true"}) {
    EXPECT_THAT(Deploy("eth@" + hash, end),
                Has("outcome: DEPLOY_OUTCOME_RESTARTED job { id: $0 } sync_job { id: $1 }",
                    first.job().id(), id));
    EXPECT_THAT(Settled(id), Has("status: JOB_STATUS_COMPLETED $0", end));
  }
}

TEST_P(AnyAmp, DeployResolvesTheRevisionUncached) {
  const std::string old_hash = Register("eth@1.0.0");
  const std::string hash = Register("other@1.0.0");
  Ok<v1::DescribeDatasetRequest>("dataset: '$ns/eth'");
  amp().Send(
      "POST", "/datasets",
      Text(R"({"namespace": "$ns", "name": "eth", "version": "2.0.0", "manifest": "$0"})", hash));
  ASSERT_EQ(Ok<v1::DescribeDatasetRequest>("dataset: '$ns/eth'").manifest_hash(), old_hash);

  EXPECT_EQ(Deploy("eth@latest", "end_block: 5").manifest_hash(), hash);
}

TEST_P(AnyAmp, RepeatedDeployComparesItsOptions) {
  Register("eth@1.0.0", NewManifest(kFutureBlock));
  const std::string options = "concurrency: 3 verify: 'ethereum' ";
  if (GetParam() == kHosted) {
    EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/eth@1.0.0' " + options),
                Fails(kUnimplemented, "UNSUPPORTED_FEATURE", "concurrency"));
    Deploy("eth@1.0.0", "verify: 'ethereum'");
    EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/eth@1.0.0'"),
                Fails(kFailedPrecondition, "ACTIVE_JOB_CONFLICT", "verify"));
    return;
  }
  const auto first = Deploy("eth@1.0.0", options);
  const v1::Job job = GetJob(first.sync_job().id());
  EXPECT_THAT(job.descriptor_json(), HasSubstr(R"("max_writers":3)"));
  EXPECT_THAT(job.descriptor_json(),
              HasSubstr(Since(kNovember) ? R"("verify":"ethereum")" : R"("verify":true)"));
  EXPECT_EQ(job.end_case(), v1::Job::END_NOT_SET);

  for (const std::string& same :
       {options, options + Text("worker_id: '$0'", job.node_id()),
        options + Text("worker_id: '$0*'", job.node_id()),
        options + "retry_strategy { strategy: RETRY_MODE_UNLESS_STOPPED }"}) {
    EXPECT_THAT(Deploy("eth@1.0.0", same),
                Has("outcome: DEPLOY_OUTCOME_ALREADY_RUNNING job { id: $0 } sync_job { id: $1 }"
                    "resume_token: '$2'",
                    first.job().id(), job.id(), first.resume_token()));
  }
  for (const auto& [other, difference] :
       std::map<std::string, std::string>{{"verify: 'ethereum'", "concurrency is 3, not 1"},
                                          {"concurrency: 3", "verify"},
                                          {options + "latest: true", "the end"},
                                          {options + "worker_id: 'e2e-ghost'", "the worker"}}) {
    EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/eth@1.0.0' " + other),
                Fails(kFailedPrecondition, "ACTIVE_JOB_CONFLICT", difference));
  }
}

TEST_P(AnyAmp, RetryStrategyIsPassedOnOrRefused) {
  Register("eth@1.0.0", NewManifest(kFutureBlock));
  const std::string request =
      "dataset: '$ns/eth@1.0.0' retry_strategy { strategy: RETRY_MODE_BOUNDED max_attempts: $0"
      "  backoff { kind: BACKOFF_KIND_EXPONENTIAL_WITH_JITTER multiplier: 1.5 max_delay_secs: 60 "
      "}}";
  if (!Since(kApril)) {
    EXPECT_THAT(Try<v1::DeployDatasetRequest>(request, 3),
                Fails(kUnimplemented, "UNSUPPORTED_FEATURE", "retry_strategy"));
    EXPECT_THAT(Ok<v1::ListDatasetJobsRequest>("dataset: '$ns/eth'").jobs(), IsEmpty());
    return;
  }
  const v1::Job job = GetJob(Ok<v1::DeployDatasetRequest>(request, 3).sync_job().id());
  for (const char* part : {R"("strategy":"bounded")", R"("max_attempts":3)", R"("multiplier":1.5)",
                           R"("kind":"exponential_with_jitter")", R"("max_delay_secs":60)"}) {
    EXPECT_THAT(job.descriptor_json(), HasSubstr(part));
  }
  EXPECT_EQ(Ok<v1::DeployDatasetRequest>(request, 3).outcome(), v1::DEPLOY_OUTCOME_ALREADY_RUNNING);
  EXPECT_THAT(Try<v1::DeployDatasetRequest>(request, 4),
              Fails(kFailedPrecondition, "ACTIVE_JOB_CONFLICT", "retry_strategy"));
}

TEST_P(AnyAmp, DeployRefusesOptionsThatAmpWouldIgnoreOrFailOn) {
  Register("eth@1.0.0", NewManifest(5));
  Derive("gas@1.0.0", "eth@1.0.0");
  for (const auto& [options, cause] : std::map<std::string, std::string>{
           {"end_block: 4", "start block 5"},
           {"end_block: 9223372036854775808", "end_block"},
           {"latest: false", "latest"},
           {"concurrency: 0", "concurrency"},
           {"concurrency: 65536", "concurrency"},
           {"verify: 'solana'", "verify"},
           {"retry_strategy {}", "strategy"},
           {"retry_strategy { strategy: RETRY_MODE_BOUNDED }", "max_attempts"}}) {
    EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/eth@1.0.0' " + options),
                Fails(kInvalidArgument, "INVALID_REQUEST", cause));
  }
  EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/eth@1.0.0' verify: 'yes'"),
              Fails(kInvalidArgument, Since(kNovember) ? "INVALID_BODY" : "INVALID_REQUEST"));
  EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/gas@1.0.0' concurrency: 2"),
              Fails(kInvalidArgument, "INVALID_REQUEST", "raw datasets"));
  EXPECT_THAT(Ok<v1::ListDatasetJobsRequest>("dataset: '$ns/eth'").jobs(), IsEmpty());
}

TEST_P(AnyAmp, DeployNeedsALiveMatchingWorker) {
  Register("eth@1.0.0");
  // Amp answers 400 to the first and 500 to the second.
  for (const char* worker : {"e2e-ghost", "e2e-ghost*"}) {
    EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/eth@1.0.0' worker_id: '$0'", worker),
                Fails(kFailedPrecondition, "NO_LIVE_WORKER", worker));
  }
}

TEST_P(AnyAmp, DerivedDeployWaitsForADependencyThatIsStarting) {
  Register("eth@1.0.0");
  Derive("gas@1.0.0", "eth@1.0.0");
  EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/gas@1.0.0' end_block: 8"),
              Fails(kFailedPrecondition, "DEPENDENCY_NOT_DEPLOYED", ns() + "/eth@1.0.0"));

  Deploy("eth@1.0.0", "end_block: 8");
  EXPECT_EQ(Sync("gas@1.0.0").kind(), "materialize-derived");
}

TEST_P(AnyAmp, DependencysTablesOutliveItsJob) {
  Register("eth@1.0.0");
  Derive("gas@1.0.0", "eth@1.0.0");
  Ok<v1::DeleteJobRequest>("job { id: $0 }", Sync("eth@1.0.0").id());
  EXPECT_EQ(Sync("gas@1.0.0").dataset(), ns() + "/gas");
}

TEST_P(AnyAmp, ForceSkipsTheDependencyCheck) {
  Register("eth@1.0.0");
  Derive("gas@1.0.0", "eth@1.0.0");
  const v1::Job job = Settled(Deploy("gas@1.0.0", "end_block: 8 force: true").sync_job().id());
  EXPECT_EQ(job.status(), v1::JOB_STATUS_FATAL);
  EXPECT_THAT(job.error().summary(), HasSubstr("has not been synced"));
}

TEST_P(AnyAmp, ManifestThatIsSyncingUnderAnotherNameNeedsTakeOver) {
  const std::string manifest = NewManifest();
  Register("eth@1.0.0", manifest);
  Register("copy@1.0.0", manifest);
  const int64_t first = Follow("eth@1.0.0");
  EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/copy@1.0.0'"),
              Fails(kFailedPrecondition, "MANIFEST_IN_USE", Text("job $0", first)));

  const auto second = Deploy("copy@1.0.0", "take_over: true");
  EXPECT_EQ(second.outcome(), v1::DEPLOY_OUTCOME_CREATED);
  Ok<v1::WaitSyncRequest>("sync_job { id: $0 } $1", second.sync_job().id(), UntilBlock8());
  EXPECT_THAT(Ok<v1::GetJobProgressRequest>("job { id: $0 }", first).progress().tables(),
              IsEmpty());
}

TEST_P(AnyAmp, DeployRestartsAFailedJob) {
  const v1::Job job = DeployWithoutProvider("eth@1.0.0");
  EXPECT_THAT(Deploy("eth@1.0.0", "end_block: 8"),
              Has("outcome: DEPLOY_OUTCOME_RESTARTED sync_job { id: $0 }", job.id()));
}

TEST_P(SimulatedAmp, JobThatIsStillStoppingNeedsForce) {
  GoManual();
  Register("eth@1.0.0");
  const int64_t id = Deploy("eth@1.0.0").sync_job().id();
  for (const char* status : {"STOP_REQUESTED", "STOPPING"}) {
    Transition(id, Text(R"({"status": "$0"})", status));
    EXPECT_THAT(Try<v1::DeployDatasetRequest>("dataset: '$ns/eth@1.0.0'"),
                Fails(kFailedPrecondition, "JOB_STOPPING", status));
  }
  EXPECT_EQ(Deploy("eth@1.0.0", "force: true").outcome(), v1::DEPLOY_OUTCOME_RESTARTED);
}

TEST_P(SimulatedAmp, AcceptedDeployIsOkEvenIfItsSyncJobCannotBeFound) {
  Register("eth@1.0.0");
  amp().Send("POST", "/_sim/faults", R"({"route": "/datasets/**/jobs", "skip": 1, "status": 500})");
  const auto deployed = Deploy("eth@1.0.0");
  EXPECT_EQ(deployed.outcome(), v1::DEPLOY_OUTCOME_CREATED);
  EXPECT_FALSE(deployed.has_sync_job());
  EXPECT_EQ(GetJob(deployed.job().id()).dataset(), ns() + "/eth");
}

}  // namespace
}  // namespace e2e
