// Random projects, changed and applied under random faults. A failure names its seed.
#include <random>
#include <set>

#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

constexpr int kSeeds = 8;
constexpr int kHead = 60;

class ProjectFaultsTest : public ProjectFixture {
 protected:
  ProjectFaultsTest() {
    eu.tamper = [this, record = eu.tamper](const ampsim::Request& request, ampsim::Reply& reply) {
      record(request, reply);
      if (!lossy_ || losses_() % 40 != 0) return;
      if (losses_() % 2 == 0) reply.kind = ampsim::Reply::Kind::kDrop;
      reply.status = 502;
      reply.body.clear();
    };
    on_write = [this](const ampsim::Request& write, ampsim::Reply&) { CheckTag(TaggedBy(write)); };
  }

  void RunSeed(int seed) {
    random_.seed(seed);
    losses_.seed(seed);
    eu.Do("POST", "/_sim/reset", "{}");
    eu.Set(StrCat(R"({"blocks_per_second": 10, "retry_sweep_seconds": 1, "head": )", kHead, "}"));
    MakeGraph();
    std::vector<v1::Project> history;
    for (int major = 1; major <= 3; ++major) {
      if (major == 3 && Below(2) == 0) {
        project = history.front();
      } else if (major > 1) {
        ChangeOne(major);
      }
      SetVersions(StrCat(major, ".0.0"));
      history.push_back(project);
      NoteRequiredHeights();
      const std::string fields = Below(3) == 0 ? "prune: true delete_data: true" : "";
      if (major == 2 && seed % 2 == 0) ApplyWhileJobsFail(fields);
      for (int attempt = 0; attempt < 3; ++attempt) ApplyUnderFaults(fields);
      ASSERT_THAT(Apply(fields), IsOk());
      CheckSettled(fields);
    }
  }

  int tags_checked = 0;
  std::set<std::string> endings;

 private:
  int Below(int limit) { return static_cast<int>(random_() % limit); }

  void MakeGraph() {
    project.clear_datasets();
    for (int index = 0, count = 2 + Below(4); index < count; ++index) {
      const std::string name = StrCat("d", index);
      if (index == 0 || Below(4) == 0) {
        AddRaw(name, index);
        if (Below(3) == 0) Edit(name, "deploy { end_block: 40 }");
        continue;
      }
      const v1::ProjectDataset& source = project.datasets(Below(index));
      AddDerived(name, source.name(), source.tables().empty() ? "blocks" : "t");
      // Equal SQL over one source would be one manifest.
      Spec(name).mutable_tables(0)->mutable_sql()->append(StrCat(" WHERE block_num > ", index));
      if (Below(4) == 0) Edit(name, "ready { block: 30 }");
    }
  }

  void ChangeOne(int major) {
    const int index = Below(project.datasets_size());
    v1::ProjectDataset& dataset = *project.mutable_datasets(index);
    if (dataset.tables().empty()) {
      dataset.set_manifest_json(RawManifest(6 * major + index));
    } else {
      dataset.mutable_tables(0)->mutable_sql()->append("0");
    }
  }

  void NoteRequiredHeights() {
    for (const v1::ProjectDataset& dataset : project.datasets()) {
      const std::string name = "acme/" + dataset.name();
      int64_t& height = required_[name];
      height = HashOf(name + "@latest").empty() ? 0 : HeightOf(name + "@latest");
      if (dataset.deploy().has_end_block()) height = 40;
      if (dataset.has_ready()) height = 30;
    }
  }

  // When any version is tagged, it has caught up, and the version of what it reads is there.
  void CheckTag(const std::string& tag) {
    if (tag.empty()) return;
    ++tags_checked;
    const std::string name = tag.substr(0, tag.find('@'));
    EXPECT_GE(HeightOf(tag), required_.at(name)) << tag;
    const v1::ProjectDataset& dataset = Spec(name.substr(name.find('/') + 1));
    for (const v1::ProjectDependency& source : dataset.dependencies()) {
      const std::string hash = HashOf(StrCat("acme/", source.dataset(), "@", dataset.version()));
      EXPECT_THAT(eu.Do("GET", Path(tag) + "/manifest"), HasSubstr(StrCat("@", hash, "\""))) << tag;
    }
  }

  void ApplyWhileJobsFail(const std::string& fields) {
    eu.Do("POST", "/_sim/failures", R"({"status": "FATAL"})");
    EXPECT_THAT(Apply(fields), Fails(kFailedPrecondition, "ROLLOUT_FAILED"));
    eu.Do("DELETE", "/_sim/failures");
  }

  void ApplyUnderFaults(const std::string& fields) {
    lossy_ = Below(2) == 0;
    if (Below(3) == 0) {
      eu.Do("POST", "/_sim/failures",
            StrCat(R"({"count": 1, "status": ")", Below(2) == 0 ? "FATAL" : "ERROR",
                   R"(", "at_block": )", Below(kHead), "}"));
    }
    std::unique_ptr<CoreGateway> replica = NewReplica();
    std::vector<Applying> applies = {StartApply(*replica, fields)};
    const auto all_done = [&applies] {
      return std::all_of(applies.begin(), applies.end(),
                         [](const auto& one) { return one->done(); });
    };
    for (int event = 0; event < 3 && !all_done(); ++event) {
      clock.RunUntil(all_done, absl::Milliseconds(Below(2) == 0 ? Below(200) : Below(6000)));
      switch (Below(5)) {
        case 0:
          applies.push_back(StartApply(*replica, fields));
          break;
        case 1:
          applies.front()->Cancel();
          break;
        case 2:
          eu.listening = !eu.listening;
          break;
        default:
          break;
      }
    }
    lossy_ = false;
    eu.listening = true;
    replica.reset();
    eu.Do("DELETE", "/_sim/failures");
    for (const Applying& apply : applies) endings.insert(call::InfoOf(apply->status()).reason);
  }

  void CheckSettled(const std::string& fields) {
    EXPECT_FALSE(Plan(fields).has_changes());
    std::set<std::string> manifests;
    for (const std::string& job : SyncJobs(/*detailed=*/true)) {
      const std::string hash = job.substr(job.find(' ', job.find(' ') + 1) + 1, 64);
      EXPECT_TRUE(manifests.insert(hash).second) << job;
    }
    if (!fields.empty()) EXPECT_EQ(std::ssize(manifests), project.datasets_size());
  }

  // Apart, so that the number of requests does not change what else happens.
  std::mt19937 random_;
  std::mt19937 losses_;
  bool lossy_ = false;
  // By `namespace/name`, for the versions that are being rolled out.
  std::map<std::string, int64_t> required_;
};
INSTANTIATE_TEST_SUITE_P(Amp, ProjectFaultsTest, testing::ValuesIn(kAllReleases), ReleaseName);

TEST_P(ProjectFaultsTest, NoVersionIsPublishedBeforeItHasCaughtUp) {
  for (int seed = 1; seed <= kSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(StrCat("seed ", seed));
    RunSeed(seed);
  }
  EXPECT_GE(tags_checked, kSeeds * 6);
  EXPECT_THAT(endings, testing::IsSupersetOf({"OK", "CANCELLED", "OUTCOME_UNKNOWN"}));
}

}  // namespace
}  // namespace ampgw::test
