#include "tests/simulation/projects.h"

#include <algorithm>
#include <limits>

#include "amp/gateway/v1/project_service.pb.h"
#include "tests/simulation/bounds.h"
#include "tests/simulation/writes.h"
#include "tests/support/manifests.h"

namespace ampgw::simulation {
namespace {

constexpr uint64_t kEndBlock = 60;
constexpr uint64_t kReadyBlock = 40;

// A raw dataset and one that is derived from it. Each major version has other content, and is
// always the same on one controller.
v1::Project ProjectAt(const Installation& amp, uint64_t major) {
  v1::Project project;
  project.set_namespace_("proj");
  v1::ProjectDataset& raw = *project.add_datasets();
  raw.set_name("raw");
  raw.set_manifest_json(test::RawManifest(5 + major));
  v1::ProjectDataset& view = *project.add_datasets();
  view.set_name("view");
  v1::ProjectDependency& source = *view.add_dependencies();
  source.set_alias("src");
  source.set_dataset("raw");
  for (const char* name : kTables) {
    v1::ProjectTable& table = *view.add_tables();
    table.set_name(name);
    table.set_sql(absl::StrCat("SELECT block_num FROM src.", name));
  }
  const uint64_t kind = (major + static_cast<uint64_t>(amp.credentials().auth())) % 4;
  for (v1::ProjectDataset& dataset : *project.mutable_datasets()) {
    dataset.set_version(absl::StrCat(major, ".0.0"));
    if (kind == 0) dataset.mutable_deploy()->set_end_block(kEndBlock);
    if (kind == 1) dataset.mutable_ready()->set_block(kReadyBlock);
  }
  return project;
}

// The lowest and the highest that the tables were between two times: the first block that one of
// them lacks. Amp reports nothing of a table that no job writes.
std::pair<uint64_t, uint64_t> Heights(const Installation& amp, const std::string& hash,
                                      absl::Time from, absl::Time until) {
  if (hash.empty()) return {0, 0};
  const DataHistory& data = amp.history().data.at(hash);
  uint64_t lowest = std::numeric_limits<uint64_t>::max();
  uint64_t highest = 0;
  for (size_t index = data.tables.IndexAt(from); index <= data.tables.IndexAt(until); ++index) {
    uint64_t height = std::numeric_limits<uint64_t>::max();
    for (const TableState& table : data.tables.entries()[index].value) {
      const bool unbroken = table.writer != nullptr && table.first &&
                            *table.first <= data.start_block.value_or(*table.first);
      height = std::min(height, unbroken ? *table.last + 1 : 0);
    }
    lowest = std::min(lowest, height);
    highest = std::max(highest, height);
  }
  return {lowest, highest};
}

// Of a write of `rpc` that reached Amp at `at`, if it published the dataset's version.
void CheckPublication(Cluster& cluster, const Rpc& rpc, const Installation& amp,
                      const v1::ProjectDataset& dataset, absl::Time at) {
  const std::string name = "proj/" + dataset.name();
  const Timeline<Tags>& tags = amp.history().datasets.at(name);
  const Tags& before = tags.At(at - absl::Nanoseconds(1));
  const std::string hash = tags.At(at).Resolve(dataset.version());
  if (hash.empty() || hash == before.Resolve(dataset.version())) return;

  const absl::Time from = amp.EarliestVisible(rpc.began_at);
  uint64_t required = std::max<uint64_t>(1, Heights(amp, before.latest, from, at).first);
  // The gateway's last look at the versions may have been answered from before that one's time.
  if (const absl::Time looked = at - kAtOnce; amp.Lagged(looked)) {
    const std::string& seen = tags.At(amp.EarliestVisible(looked)).latest;
    required = std::clamp<uint64_t>(Heights(amp, seen, from, at).first, 1, required);
  }
  if (dataset.deploy().has_end_block()) required = kEndBlock + 1;
  if (dataset.has_ready()) required = kReadyBlock + 1;
  const uint64_t reached = Heights(amp, hash, from, at).second;
  // Each block is a second after the last, so a watermark stands for one height.
  cluster.checker.Expect(amp.history().hosted.At(at) ? Check("published-has-watermark")
                                                     : Check("published-has-caught-up"),
                         reached >= required, rpc.name, " published ", name, "@", dataset.version(),
                         " at height ", reached, ", not ", required);
  // Amp cannot make a write depend on its database still being the same.
  if (dataset.dependencies().empty() || amp.history().rebuilt_at >= rpc.began_at) return;
  const Tags& source = amp.history().datasets.at(kProjectDatasets[0]).At(at);
  cluster.checker.Expect("dependencies-first", !source.Resolve(dataset.version()).empty(), rpc.name,
                         " published ", name, " before what it reads");
}

}  // namespace

void KeepApplyingProject(Cluster& cluster, const Installation& amp) {
  if (!cluster.busy) return;
  v1::ApplyProjectRequest request;
  request.set_controller(amp.name());
  const Tags& published = amp.history().datasets.at(kProjectDatasets[1]).current();
  const uint64_t major = std::min<uint64_t>(published.versions.size() + 1, 3);
  *request.mutable_project() = ProjectAt(amp, major);
  request.mutable_stall_timeout()->set_seconds(4);
  const auto end = [&cluster, &amp, project = request.project()](const Rpc& done) {
    for (const v1::ProjectDataset& dataset : project.datasets()) {
      CheckDeploysOnce(cluster, done, "proj/" + dataset.name());
      for (const SentWrite& write : cluster.network.WritesOf(done.name)) {
        if (write.accepted()) CheckPublication(cluster, done, amp, dataset, write.arrived_at);
      }
    }
    cluster.Later(cluster.random.Millis(100, 1500),
                  [&cluster, &amp] { KeepApplyingProject(cluster, amp); });
  };
  Rpc& rpc = cluster.Stream<v1::ApplyProjectResponse>(
      cluster.AnyReplica(), User::kAlice, request, {}, [](const v1::ApplyProjectResponse&) {}, end);
  if (cluster.random.Percent(30)) {
    cluster.Later(cluster.random.Millis(0, 2500), [&cluster, &rpc] { cluster.Cancel(rpc); });
  }
}

}  // namespace ampgw::simulation
