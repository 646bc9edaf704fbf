// Deploying, restarting and applying on each build of November's Amp.
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

using absl::Seconds;

class NovemberTest : public ProjectFixture {
 protected:
  NovemberTest() {
    eu.Do("POST", "/_sim/workers/worker-2/start");
    eu.Do("POST", "/providers", R"({"name":"backup","kind":"evm-rpc","network":"devnet"})");
  }

  bool hosted() const { return GetParam() == kHosted; }
  absl::StatusOr<v1::DeployDatasetResponse> Deploy(const std::string& options = "") {
    if (HashOf("acme/eth@1.0.0").empty()) eu.Register("acme/eth@1.0.0", RawManifest());
    return Run<v1::DeployDatasetResponse>("dataset: 'acme/eth@1.0.0' " + options);
  }
  // Gives the sync job.
  int64_t Follow(const std::string& options = "") {
    const int64_t job = Deploy(options).value().sync_job().id();
    clock.Advance(Seconds(3));
    return job;
  }
  v1::Job Job(int64_t id) { return Must<v1::GetJobResponse>(Ref(id)).job(); }
  absl::Status Wait(const std::string& rest) {
    return Run<v1::WaitSyncResponse>("dataset: 'acme/eth@1.0.0' " + rest).status();
  }
  // Of the first table.
  int64_t WatermarkOf(const std::string& revision) {
    const json::Document reply = Get(eu.DeployPath(revision));
    const json::Value tables = reply.root()["materialization"]["progress"]["tables"];
    return tables.Members().at(0).value["watermark_timestamp"].Int64();
  }
  static std::string Ref(int64_t id) { return StrCat("job { id: ", id, " } "); }
  int Deploys() const {
    return static_cast<int>(std::count_if(writes.begin(), writes.end(), IsDeploy));
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, NovemberTest,
                         testing::Values("2026-11", kNovemberWithDeployRoute, kHosted,
                                         kNovemberWithoutJobRoutes),
                         ReleaseName);

TEST_P(NovemberTest, ADeployIsSentOnceAndNamesItsComposite) {
  const v1::DeployDatasetResponse first = Deploy("end_block: 500").value();
  const v1::DeployDatasetResponse again = Deploy("end_block: 500").value();
  EXPECT_EQ(Deploys(), 1);
  EXPECT_EQ(again.outcome(), v1::DEPLOY_OUTCOME_ALREADY_RUNNING);
  EXPECT_EQ(again.job().id(), first.job().id());
  EXPECT_EQ(Job(first.job().id()).kind(), "composite");
  EXPECT_EQ(Job(first.job().id()).dataset(), "acme/eth");
  EXPECT_THAT(Wait("until_completed: true"), IsOk());
}

TEST_P(NovemberTest, A404AfterADeployIsNoReasonToDeployElsewhere) {
  on_write = [](const ampsim::Request& request, ampsim::Reply& reply) {
    if (IsDeploy(request)) reply = {ampsim::Reply::Kind::kAnswer, 404, "", "", {}, {}};
  };
  EXPECT_THAT(Deploy(), Fails(kUnimplemented, "UNSUPPORTED_FEATURE"));
  EXPECT_EQ(Deploys(), 1);
}

TEST_P(NovemberTest, ADeployRightAfterTheEndIsNotLostToTheComposite) {
  const int64_t job = Deploy("end_block: 5").value().sync_job().id();
  clock.Advance(absl::Milliseconds(700));
  ASSERT_EQ(Job(job).status(), v1::JOB_STATUS_COMPLETED);
  ASSERT_EQ(Job(job - 1).status(), v1::JOB_STATUS_RUNNING);
  writes.clear();
  EXPECT_EQ(Deploy("end_block: 900").value().outcome(), v1::DEPLOY_OUTCOME_RESTARTED);
  EXPECT_EQ(Job(job).end_block(), 900);
  EXPECT_EQ(writes.size(), 1) << "waiting is enough";
}

TEST_P(NovemberTest, ARestartRetriesAJobInErrorAtOnce) {
  eu.Do("POST", "/_sim/failures", R"({"count": 1})");
  const int64_t job = Follow();
  ASSERT_EQ(Job(job).status(), v1::JOB_STATUS_ERROR);
  Must<v1::RestartJobResponse>(Ref(job));
  clock.Advance(Seconds(1));
  EXPECT_EQ(Job(job).status(), v1::JOB_STATUS_RUNNING);
}

TEST_P(NovemberTest, RestartAndDrainKeepTheProvider) {
  const int64_t job = Follow("provider: 'backup' worker_id: 'worker-1'");
  EXPECT_THAT(Deploy("provider: 'rpc'"), Says("provider is backup, not rpc"));
  EXPECT_EQ(Must<v1::RestartJobResponse>(Ref(job - 1)).job().id(), job);
  clock.Advance(Seconds(1));
  eu.Do("POST", "/_sim/workers/worker-1/kill");
  Must<v1::DrainWorkerResponse>("node_id: 'worker-1'");
  clock.Advance(Seconds(1));
  EXPECT_EQ(Deploys(), 3);
  EXPECT_EQ(Job(job).node_id(), "worker-2");
  EXPECT_EQ(Job(job).status(), v1::JOB_STATUS_RUNNING);
  EXPECT_THAT(Job(job).descriptor_json(), HasSubstr(R"("provider":"backup")"));
}

TEST_P(NovemberTest, ARestartThatCouldNotDeployStopsNothing) {
  const int64_t job = Follow();
  writes.clear();
  eu.Fault(R"({"method": "POST", "status": 404, "body": ""})");
  EXPECT_THAT(Run<v1::RestartJobResponse>(Ref(job)), Fails(kUnimplemented, "UNSUPPORTED_FEATURE"));
  EXPECT_THAT(writes, IsEmpty());
}

TEST_P(NovemberTest, AProjectsRestartThatCouldNotDeployStopsNothing) {
  MustApply();
  Edit("eth", "deploy { provider: 'backup' }");
  writes.clear();
  const Applying apply = StartApply(gateway());
  apply->Pause();
  clock.Advance(Seconds(1));
  eu.Fault(R"({"method": "POST", "status": 404, "body": ""})");
  apply->Resume();
  EXPECT_THAT(Finish(apply), Fails(kUnimplemented, "UNSUPPORTED_FEATURE"));
  EXPECT_THAT(writes, IsEmpty());
}

TEST_P(NovemberTest, AnOptionThatAmpRefusesIsUnsupportedBeforeAnyWrite) {
  Edit("eth", "deploy { concurrency: 4 }");
  if (!hosted()) {
    EXPECT_THAT(ErrorsIn(Plan()), IsEmpty());
    EXPECT_THAT(Job(Follow("concurrency: 4")).descriptor_json(), HasSubstr(R"("max_writers":4)"));
    return;
  }
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("UNSUPPORTED_FEATURE acme/eth"));
  EXPECT_THAT(Deploy("concurrency: 4"), Fails(kUnimplemented, "UNSUPPORTED_FEATURE"));
  eu.Set(R"({"features": {"provider_option": false}})");
  EXPECT_THAT(Deploy("provider: 'rpc'"), Fails(kUnimplemented, "UNSUPPORTED_FEATURE"));
  EXPECT_THAT(writes, IsEmpty());
}

TEST_P(NovemberTest, AJobIsStoppedAndItsEventsAreStreamed) {
  const int64_t job = Follow();
  const auto watch = Start<v1::WatchJobResponse>(Ref(job));
  Must<v1::StopJobResponse>(Ref(job));
  gateway().Finish(*watch.operator->());
  ASSERT_THAT(watch->status(), IsOk());
  std::vector<std::string> events;
  for (const auto& response : watch.responses()) {
    for (const v1::JobEvent& event : response.events()) events.push_back(event.status_text());
  }
  EXPECT_THAT(events, ElementsAre("SCHEDULED", "RUNNING", "STOP_REQUESTED", "STOPPING", "STOPPED"));
  EXPECT_EQ(watch.last().progress().tables_size(), 3);
  EXPECT_THAT(Run<v1::WaitJobResponse>(Ref(job - 1)), IsOk());
}

TEST_P(NovemberTest, ATeamSeesItsOwnCompositeAndNoOther) {
  eu.Register("beta/eth@1.0.0", RawManifest(7));
  const int64_t others = eu.Deploy("beta/eth@1.0.0") - 1;
  const int64_t own = Follow() - 1;
  const CallOptions team = CallerWith(call::Role::kOperator);
  const auto watch = Start<v1::WatchJobsResponse>("kind: 'composite'", team);
  clock.Advance(Seconds(1));
  std::vector<int64_t> seen;
  for (const auto& response : watch.responses()) {
    for (const v1::JobChange& change : response.changes()) seen.push_back(change.job().id());
  }
  const auto list = Must<v1::ListJobsResponse>("", team);
  for (const v1::Job& job : list.jobs()) {
    if (job.kind() == "composite") seen.push_back(job.id());
  }
  EXPECT_THAT(seen, ElementsAre(own, own));
  EXPECT_THAT(Run<v1::StopJobResponse>(Ref(others), team),
              Fails(kPermissionDenied, "ROLE_REQUIRED"));
  EXPECT_THAT(Run<v1::GetJobResponse>(Ref(others), team),
              Fails(kPermissionDenied, "ROLE_REQUIRED"));
  EXPECT_THAT(Run<v1::StopJobResponse>(Ref(own), team), IsOk());
}

TEST_P(NovemberTest, ACompositeThatWasMadeAloneIsNotTakenForItsNeighbours) {
  const int64_t job = Follow("end_block: 5");
  eu.Do("DELETE", StrCat("/jobs/", job - 1));
  const int64_t alone = Deploy("end_block: 9").value().job().id();
  eu.Register("beta/eth@1.0.0", RawManifest(7));
  eu.Deploy("beta/eth@1.0.0");
  ASSERT_GT(alone, job);
  EXPECT_EQ(Job(alone).dataset(), "acme/eth");
}

TEST_P(NovemberTest, ACompositeKeepsItsDatasetAfterThatIsDeleted) {
  const int64_t job = Follow();
  eu.Do("DELETE", "/datasets/acme/eth");
  EXPECT_EQ(Job(job - 1).dataset(), "acme/eth");
}

TEST_P(NovemberTest, AWaitOnAJobInNoDeploymentEndsAndSaysWhy) {
  eu.Set(R"({"features": {"job_status": false, "job_events": true}})");
  const int64_t job = Follow("end_block: 5");
  eu.Do("DELETE", StrCat("/jobs/", job - 1));
  EXPECT_THAT(Wait("until_completed: true"), Fails(kFailedPrecondition, "NOT_MATERIALIZED"));
  EXPECT_EQ(Must<v1::DiagnoseSyncResponse>("dataset: 'acme/eth'").verdict(),
            v1::SYNC_VERDICT_COMPLETED);
}

TEST_P(NovemberTest, ARestartMendsAJobInNoDeployment) {
  eu.Set(R"({"features": {"job_status": false, "job_stop": true}})");
  const int64_t job = Follow();
  eu.Transition(job - 1, "STOPPED");
  eu.Do("DELETE", StrCat("/jobs/", job - 1));
  EXPECT_THAT(Must<v1::DiagnoseSyncResponse>("dataset: 'acme/eth'").commands(),
              ElementsAre(HasSubstr("jobs restart")));
  Must<v1::RestartJobResponse>(Ref(job));
  EXPECT_THAT(Wait("until_lag { seconds: 3600 }"), IsOk());
}

TEST_P(NovemberTest, ATokenThatIsDeniedMissingRoutesStillApplies) {
  options.controllers[0].token = "t";
  eu.Set(R"({"features": {"job_status": false}, "scoped_tokens": {"t": ["acme"]}})");
  ASSERT_THAT(Apply(), IsOk());
  ChangeUpstream();
  EXPECT_THAT(Apply(), IsOk());
}

TEST_P(NovemberTest, AWaitForABlockNeedsARouteThatHasBlockNumbers) {
  Follow();
  if (hosted()) {
    EXPECT_THAT(Wait("until_block: 9"),
                AllOf(Fails(kUnimplemented, "UNSUPPORTED_FEATURE"), Says("no block numbers")));
    eu.Set(R"({"features": {"stats": true}})");
    clock.Advance(absl::Minutes(5));
  }
  EXPECT_THAT(Wait("until_block: 1000"), IsOk());
  EXPECT_THAT(Wait("until_block: 1001 stall_timeout { seconds: 5 }"),
              Fails(kFailedPrecondition, "STALLED"));
}

TEST_P(NovemberTest, LagAndStallsFollowTheData) {
  eu.Set(R"({"blocks_per_second": 20})");
  Deploy().value();
  const absl::Time start = clock.Now();
  // The first blocks are over 15 minutes old.
  EXPECT_THAT(Wait("until_lag { seconds: 120 } stall_timeout { seconds: 10 }"), IsOk());
  EXPECT_GT(clock.Now() - start, Seconds(40));
  eu.Set(R"({"blocks_per_second": 0})");
  EXPECT_THAT(Wait("until_lag { seconds: 1 } stall_timeout { seconds: 10 }"),
              Fails(kFailedPrecondition, "STALLED"));
}

TEST_P(NovemberTest, TheDiagnosisTellsAdvancingFromBlocked) {
  eu.Set(R"({"blocks_per_second": 20})");
  MustApply();
  const auto verdict = [this](const std::string& name) {
    return Must<v1::DiagnoseSyncResponse>(StrCat("dataset: 'acme/", name, "'")).verdict();
  };
  EXPECT_EQ(verdict("eth"), v1::SYNC_VERDICT_ADVANCING);
  eu.Set(R"({"blocks_per_second": 1000})");
  clock.Advance(Seconds(5));
  Must<v1::StopJobResponse>(Ref(JobOf("acme/eth@1.0.0")));
  clock.Advance(Seconds(2));
  EXPECT_EQ(verdict("gas"), v1::SYNC_VERDICT_BLOCKED_ON_DEPENDENCY);
  // One that is still behind its stopped source is not blocked.
  eu.Set(R"({"blocks_per_second": 20})");
  eu.Register("acme/late@1.0.0", DerivedManifest("acme/eth@1.0.0", "logs"));
  eu.Deploy("acme/late@1.0.0");
  clock.Advance(Seconds(2));
  EXPECT_EQ(verdict("late"), v1::SYNC_VERDICT_ADVANCING);
}

TEST_P(NovemberTest, ANewVersionIsPublishedOnlyOnceItHasCaughtUp) {
  MustApply();
  clock.Advance(Seconds(5));
  const int64_t served = WatermarkOf("acme/fees@1.0.0");
  eu.Set(R"({"blocks_per_second": 20})");
  ChangeUpstream();
  MustApply("prune: true delete_data: true");
  for (const char* name : {"eth", "gas", "fees"}) {
    EXPECT_GE(WatermarkOf(StrCat("acme/", name, "@latest")), served) << name;
  }
  EXPECT_FALSE(Plan().has_changes());
  EXPECT_EQ(Get("/jobs?status=all").root()["jobs"].Items().size(), 9) << "old composites are gone";
}

TEST_P(NovemberTest, AProjectRestartsAJobForANewProviderAndWaitsForItsEnd) {
  MustApply();
  Edit("eth", "deploy { provider: 'backup' end_block: 1000 }");
  EXPECT_THAT(ActionsIn(Plan()), ElementsAre("eth: restart wait"));
  MustApply();
  EXPECT_THAT(Job(JobOf("acme/eth@1.0.0")).descriptor_json(), HasSubstr(R"("provider":"backup")"));
  EXPECT_FALSE(Plan().has_changes());
  const v1::Project exported = Must<v1::ExportProjectResponse>("namespace: 'acme'").project();
  EXPECT_EQ(exported.datasets(0).deploy().provider(), "backup");
}

TEST_P(NovemberTest, ReadyAtABlockIsAnErrorWhereAmpHasNoBlockNumbers) {
  MustApply();
  ChangeUpstream();
  Edit("eth", "ready { block: 50 }");
  EXPECT_EQ(ErrorsIn(Plan()), hosted() ? std::vector<std::string>{"UNSUPPORTED_FEATURE acme/eth"}
                                       : std::vector<std::string>{});
}

TEST_P(NovemberTest, NoHashIsUsedUnderANameThatLacksIt) {
  eu.Fault(R"({"method": "GET", "route": "/manifests/*", "status": 404, "body": ""})");
  const std::string sorted = absl::StrReplaceAll(
      RawManifest(), {{R"("blocks":{)", R"("blocks":{"sorted_by":["block_num"],)"}});
  const std::string hash = Must<v1::RegisterDatasetResponse>(
                               "dataset: 'acme/eth@1.0.0' manifest_json: " + Literal(sorted))
                               .dataset()
                               .manifest_hash();
  EXPECT_THAT(Must<v1::GetManifestResponse>("hash: '" + hash + "'").manifest_json(),
              HasSubstr("sorted_by"));
  EXPECT_THAT(eu.Do("GET", "/_sim/requests"), Not(HasSubstr("/datasets/_/_")));
}

class OlderReleaseTest : public ProjectFixture {};
INSTANTIATE_TEST_SUITE_P(Amp, OlderReleaseTest, testing::Values("2026-03", "2026-04"), ReleaseName);

TEST_P(OlderReleaseTest, AProviderIsRefusedSinceAmpWouldIgnoreIt) {
  Edit("eth", "deploy { provider: 'rpc' }");
  EXPECT_THAT(ErrorsIn(Plan()), ElementsAre("UNSUPPORTED_FEATURE acme/eth"));
  eu.Register("acme/eth@1.0.0", RawManifest());
  EXPECT_THAT(Run<v1::DeployDatasetResponse>("dataset: 'acme/eth@1.0.0' provider: 'rpc'"),
              Fails(kUnimplemented, "UNSUPPORTED_FEATURE"));
  EXPECT_THAT(writes, IsEmpty());
}

TEST_P(OlderReleaseTest, AJobIsRestartedAfterAnUpgradeThatNothingAnnounced) {
  MustApply();
  eu.Set(R"({"api": "2026-11"})");
  eu.Register("acme/more@1.0.0", RawManifest(3));
  Must<v1::DeployDatasetResponse>("dataset: 'acme/more@1.0.0'");
  Must<v1::RestartJobResponse>(StrCat("job { id: ", JobOf("acme/eth@1.0.0"), " }"));
  clock.Advance(Seconds(1));
  EXPECT_THAT(SyncJobs(),
              ElementsAre("eth RUNNING", "gas RUNNING", "fees RUNNING", "more RUNNING"));
}

}  // namespace
}  // namespace ampgw::test
