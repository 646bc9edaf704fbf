// What an apply, a prune and a drain ask of Amp grows linearly with the datasets.
#include "tests/core/project_fixture.h"

namespace ampgw::test {
namespace {

class CostTest : public ProjectFixture {
 protected:
  struct Cost {
    double requests = 0;
    double bytes = 0;
  };
  // The index of each dataset's sources, where 0 is the raw one.
  using Shape = std::function<std::set<int>(int index)>;

  std::map<std::string, Cost> CostsOf(int datasets, const Shape& sources_of) {
    eu.Do("POST", "/_sim/reset", "{}");
    eu.Set(R"({"head": 20})");
    project.clear_datasets();
    AddRaw("d0");
    for (int index = 1; index < datasets; ++index) {
      v1::ProjectDataset& dataset = *project.add_datasets();
      dataset.set_name(StrCat("d", index));
      dataset.set_version("1.0.0");
      for (const int source : sources_of(index)) {
        MergeText(StrCat("dependencies { alias: 's", source, "' dataset: 'd", source,
                         "' } tables { name: 't", dataset.tables_size(),
                         "' sql: 'SELECT block_num FROM s", source, source == 0 ? ".blocks" : ".t0",
                         " WHERE block_num < ", 1000 + index, "' }"),
                  dataset);
      }
    }
    std::map<std::string, Cost> costs;
    const auto measure = [&](const std::string& what, const std::function<void()>& work) {
      eu.tamper = [&cost = costs[what]](const ampsim::Request&, ampsim::Reply& reply) {
        ++cost.requests;
        cost.bytes += static_cast<double>(reply.body.size());
      };
      work();
      eu.tamper = nullptr;
    };
    measure("first apply", [&] { MustApply(); });
    Spec("d0").set_manifest_json(RawManifest(5));
    SetVersions("2.0.0");
    measure("second apply", [&] { MustApply(); });
    measure("prune", [&] { MustApply("prune: true delete_data: true"); });
    eu.Do("POST", "/_sim/workers/worker-2/start");
    measure("drain", [&] { Must<v1::DrainWorkerResponse>("node_id: 'worker-1'"); });
    EXPECT_THAT(SyncJobs(), testing::SizeIs(datasets));
    return costs;
  }

  void ExpectLinear(const Shape& shape) {
    const std::map<std::string, Cost> small = CostsOf(20, shape);
    for (const auto& [what, large] : CostsOf(80, shape)) {
      EXPECT_LE(large.requests, 4.6 * small.at(what).requests) << what;
      EXPECT_LE(large.bytes, 4.6 * small.at(what).bytes) << what;
      RecordProperty(what, StrCat(large.requests, " requests, ", large.bytes, " bytes"));
    }
  }
};
INSTANTIATE_TEST_SUITE_P(Amp, CostTest, testing::Values("2026-04", "2026-11"), ReleaseName);

TEST_P(CostTest, OfAWideGraph) {
  ExpectLinear([](int) { return std::set{0}; });
}

TEST_P(CostTest, OfADeepGraph) {
  ExpectLinear([](int index) { return std::set{index - 1}; });
}

TEST_P(CostTest, OfAChainOfDiamonds) {
  ExpectLinear([](int index) {
    return index % 3 == 0 ? std::set{index - 1, index - 2} : std::set{index - index % 3};
  });
}

}  // namespace
}  // namespace ampgw::test
