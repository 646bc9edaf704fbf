// The life of a project. It follows the recording `staged-rollout`.
#include <set>
#include <string>
#include <vector>

#include "tests/e2e/fixture.h"
#include "tests/support/text_format.h"

namespace e2e {
namespace {

// A raw dataset `eth` and a derived one `gas`, both following the chain.
class ChainAndGas {
 public:
  ChainAndGas(const Caller& caller, bool has_block_numbers)
      : caller_(caller), ready_(has_block_numbers ? "block: 8" : "lag { seconds: 600 }") {}

  void Set(const std::string& version, const std::string& manifest) {
    project_ = caller_.Text(
        "project { namespace: '$ns'"
        "  datasets { name: 'eth' version: '$0' manifest_json: '$1' ready { $2 } }"
        "  datasets { name: 'gas' version: '$0' dependencies { alias: 'eth' dataset: 'eth' }"
        "             tables { name: 'gas' sql: 'SELECT block_num, gas_used FROM eth.blocks' } } }",
        version, manifest, ready_);
  }

  v1::ProjectPlan Plan(const std::string& options = "") const {
    return caller_.Ok<v1::PlanProjectRequest>("$0 $1", project_, options).plan();
  }

  // Gives the steps that were done, in order, as `REGISTER eth`.
  std::vector<std::string> Apply(const std::string& options = "") const {
    const auto request = caller_.Make<v1::ApplyProjectRequest>("$0 $1", project_, options);
    std::vector<std::string> done;
    const auto note = [&](const v1::ApplyProjectResponse& response) {
      for (const v1::ProjectStep& step : response.steps()) {
        if (step.state() != v1::PROJECT_STEP_STATE_DONE) continue;
        const std::string& action = v1::ProjectAction_Name(step.action());
        done.push_back(caller_.Text("$0 $1", action.substr(action.rfind('_') + 1),
                                    step.dataset().substr(caller_.ns().size() + 1)));
      }
    };
    Require(caller_.client().Apply(request, note, Caller::Patient()), request);
    return done;
  }

  std::string Latest(const std::string& name) const {
    return caller_.Ok<v1::GetDatasetRequest>("dataset: '$ns/$0'", name).dataset().manifest_hash();
  }

  // Those of the test's namespace, settled ones too.
  std::set<int64_t> Jobs() const {
    std::set<int64_t> ids;
    const auto list = caller_.All<v1::ListJobsRequest>("page_size: 1000 include_settled: true");
    for (const v1::Job& job : list.jobs()) {
      if (job.dataset().starts_with(caller_.ns() + "/")) ids.insert(job.id());
    }
    return ids;
  }

 private:
  const Caller& caller_;
  const std::string ready_;
  std::string project_;
};

std::vector<std::string> FindingReasons(const v1::ProjectPlan& plan) {
  std::vector<std::string> reasons;
  reasons.reserve(plan.findings().size());
  for (const v1::ProjectFinding& finding : plan.findings()) reasons.push_back(finding.reason());
  return reasons;
}

TEST_P(AnyAmp, AProjectIsAppliedChangedTakenBackAndRetired) {
  CleanUpLater("eth");
  CleanUpLater("gas");
  ChainAndGas project(*this, HasBlockNumbers());
  const std::string first = NewManifest();
  const std::string second = NewManifest(5);

  // The first apply.
  project.Set("1.0.0", first);
  const v1::ProjectPlan initial = project.Plan();
  ASSERT_THAT(initial, Has("has_changes: true datasets { dataset: '$ns/eth' }"
                           "datasets { dataset: '$ns/gas' known_at_apply: true }"));
  EXPECT_THAT(project.Apply(Text("fingerprint: '$0'", initial.fingerprint())),
              ElementsAre("REGISTER eth", "REGISTER gas", "DEPLOY eth", "DEPLOY gas", "WAIT eth",
                          "WAIT gas", "PUBLISH eth", "PUBLISH gas"));
  EXPECT_FALSE(project.Plan().has_changes());
  const std::string old_eth = project.Latest("eth");
  const std::string old_gas = project.Latest("gas");
  const std::set<int64_t> old_jobs = project.Jobs();

  v1::PlanProjectRequest exported;
  *exported.mutable_project() = Ok<v1::ExportProjectRequest>("namespace: '$ns'").project();
  EXPECT_EQ(exported.project().datasets_size(), 2);
  const v1::ProjectPlan of_export = client().Call(exported, Patient()).value().plan();
  EXPECT_FALSE(of_export.has_changes() || of_export.has_errors()) << ampgw::AsText(of_export);
  v1::CompileProjectRequest compile;
  *compile.mutable_project() = exported.project();
  EXPECT_EQ(client().Call(compile, Patient()).value().plan().fingerprint(),
            of_export.fingerprint());
  v1::GetProjectChecksRequest checks;
  *checks.mutable_project() = exported.project();
  EXPECT_EQ(client().Call(checks, Patient()).value().datasets(1).manifest_hash(), old_gas);

  // A change upstream needs new versions, and readers see it only once it is published.
  project.Set("1.0.0", second);
  EXPECT_THAT(FindingReasons(project.Plan()), Contains("VERSION_EXISTS").Times(2));
  project.Set("2.0.0", second);
  EXPECT_THAT(project.Plan(),
              Has("datasets { syncs_again: true previous_version: '1.0.0' }"
                  "datasets { syncs_again: true changed_dependencies: '$ns/eth' }"));
  EXPECT_THAT(project.Apply("no_publish: true"),
              ElementsAre("REGISTER eth", "REGISTER gas", "DEPLOY eth", "DEPLOY gas", "WAIT eth",
                          "WAIT gas"));
  EXPECT_EQ(project.Latest("gas"), old_gas);
  const std::set<int64_t> all_jobs = project.Jobs();
  const auto only_publishes = ElementsAre("WAIT eth", "WAIT gas", "PUBLISH eth", "PUBLISH gas");
  EXPECT_THAT(project.Apply(), only_publishes);
  const std::string new_gas = project.Latest("gas");
  EXPECT_NE(new_gas, old_gas);

  // Going back, in both ways, starts no job.
  project.Set("1.0.0", first);
  EXPECT_THAT(FindingReasons(project.Plan()), Contains("LATEST_STAYS").Times(2));
  EXPECT_THAT(project.Apply("replace: true"), only_publishes);
  EXPECT_EQ(project.Latest("gas"), old_gas);
  // No tag holds these manifests now, so they are linked again. Their jobs still run.
  project.Set("2.0.0", second);
  EXPECT_THAT(project.Apply("replace: true"),
              ElementsAre("REGISTER eth", "REGISTER gas", "WAIT eth", "WAIT gas", "PUBLISH eth",
                          "PUBLISH gas"));
  EXPECT_EQ(project.Latest("gas"), new_gas);
  project.Set("2.0.1", first);
  EXPECT_THAT(project.Apply(), only_publishes);
  EXPECT_EQ(project.Latest("eth"), old_eth);
  EXPECT_EQ(project.Latest("gas"), old_gas);
  EXPECT_EQ(project.Jobs(), all_jobs);

  // Retiring: the reader first.
  EXPECT_THAT(Try<v1::RetireDatasetRequest>("dataset: '$ns/eth@2.0.0'"),
              Fails(kFailedPrecondition, "HAS_READERS"));
  const std::string retire = "dataset: '$ns/gas@2.0.0' delete_data: true";
  const auto retired = Ok<v1::RetireDatasetRequest>(retire);
  EXPECT_THAT(retired, Has("manifest_hash: '$0' deleted_versions: '2.0.0'", new_gas));
  EXPECT_EQ(retired.deleted_revision_ids_size(), 1);
  EXPECT_THAT(Ok<v1::RetireDatasetRequest>(retire).deleted_versions(), IsEmpty());
  EXPECT_THAT(project.Apply("prune: true delete_data: true"), Contains("RETIRE eth"));
  EXPECT_THAT(Try<v1::GetDatasetRequest>("dataset: '$ns/eth@2.0.0'").code(), kNotFound);
  EXPECT_EQ(project.Jobs(), old_jobs);
  EXPECT_FALSE(project.Plan("prune: true").has_changes());
}

}  // namespace
}  // namespace e2e
