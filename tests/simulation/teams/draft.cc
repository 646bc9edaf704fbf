#include "tests/simulation/teams/draft.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tests/support/manifests.h"

namespace ampgw::simulation::teams {
namespace {

constexpr int kRaw = 0;
constexpr int kView = 1;

// Its table `logs` reads only `logs`, so that nothing in the SQL names `blocks`.
void WriteSql(Random& random, v1::ProjectDataset& dataset) {
  const std::string filter = absl::StrCat(" WHERE block_num >= ", random.Below(4));
  dataset.clear_tables();
  for (const char* name : {"logs", "transactions"}) {
    v1::ProjectTable& table = *dataset.add_tables();
    table.set_name(name);
    const char* columns = random.Percent(15) ? "block_num, block_num AS copy" : "block_num";
    table.set_sql(absl::StrCat("SELECT ", columns, " FROM src.logs", filter));
    if (random.Percent(85)) break;
  }
}

void AddDerived(Random& random, const std::string& name, const std::string& source,
                v1::Project& project) {
  v1::ProjectDataset& dataset = *project.add_datasets();
  dataset.set_name(name);
  dataset.set_version("1.0.0");
  v1::ProjectDependency& dependency = *dataset.add_dependencies();
  dependency.set_alias("src");
  dependency.set_dataset(source);
  WriteSql(random, dataset);
}

void ChooseOptions(Random& random, v1::ProjectDataset& dataset) {
  dataset.clear_deploy();
  dataset.clear_ready();
  const uint64_t kind = random.Below(100);
  if (kind < 14) {
    dataset.mutable_deploy()->set_end_block(random.Between(1, 3) * kFirstHead / 3);
  } else if (kind < 26) {
    dataset.mutable_deploy()->set_latest(true);
  } else if (kind < 30) {
    dataset.mutable_deploy()->set_behind_head(20);
  } else if (kind < 35) {
    dataset.mutable_deploy()->set_disabled(true);
  }
  if (random.Percent(20)) dataset.mutable_ready()->set_block(random.Between(10, 90));
}

// Of the dataset at `first`, and of those after it, which read it.
void RaiseVersions(const Holdings& holdings, int first, bool major, v1::Project& project) {
  for (int index = first; index < project.datasets_size(); ++index) {
    v1::ProjectDataset& dataset = *project.mutable_datasets(index);
    dataset.set_version(NextVersion(holdings, project.namespace_() + "/" + dataset.name(), major));
  }
}

void ReadFrom(const std::string& source, v1::Project& project) {
  project.mutable_datasets(kView)->mutable_dependencies(0)->set_dataset(source);
}

}  // namespace

std::string StockManifest(Random& random) { return test::RawManifest(random.Below(7)); }

std::string NextVersion(const Holdings& holdings, const std::string& dataset, bool major) {
  std::pair highest(1, -1);
  if (holdings.datasets.contains(dataset)) {
    for (const auto& [version, hash] : holdings.datasets.at(dataset).versions) {
      const std::vector<std::string> parts = absl::StrSplit(version, '.');
      highest = std::max(highest, std::pair(std::stoi(parts[0]), std::stoi(parts[1])));
    }
  }
  return major ? absl::StrCat(highest.first + 1, ".0.0")
               : absl::StrCat(highest.first, ".", highest.second + 1, ".0");
}

v1::Project FirstDraft(Random& random, const std::string& ns) {
  v1::Project project;
  project.set_namespace_(ns);
  v1::ProjectDataset& raw = *project.add_datasets();
  raw.set_name("eth");
  raw.set_version("1.0.0");
  raw.set_manifest_json(StockManifest(random));
  if (random.Percent(75)) AddDerived(random, "view", "eth", project);
  if (project.datasets_size() > kView && random.Percent(40))
    AddDerived(random, "top", "view", project);
  if (random.Percent(30)) ChooseOptions(random, random.Pick(*project.mutable_datasets()));
  return project;
}

void Edit(Random& random, const Holdings& holdings, const std::string& source,
          v1::Project& project) {
  const bool has_view = project.datasets_size() > kView;
  v1::ProjectDataset& raw = *project.mutable_datasets(kRaw);
  int changed = static_cast<int>(random.Below(project.datasets_size()));
  const uint64_t kind = random.Below(100);
  if (kind < 12) {
    changed = kRaw;
    raw.set_name(raw.name() == "eth" ? "chain" : "eth");
    if (has_view) ReadFrom(raw.name(), project);
  } else if (kind < 20) {
    // It restarts the job, and needs no new version.
    return raw.mutable_deploy()->set_concurrency(random.Between(1, 2));
  } else if (kind < 32 && has_view) {
    changed = kView;
    std::vector<std::string> sources = {raw.name()};
    for (const auto& [name, tags] : holdings.datasets) {
      for (const auto& [version, hash] : tags.versions) {
        if (NamespaceOf(name) == source && !holdings.contents->at(hash).derived()) {
          sources.push_back(absl::StrCat(name, "@", version));
        }
      }
    }
    ReadFrom(random.Pick(sources), project);
  } else {
    if (changed == kRaw || random.Percent(30)) {
      if (changed != kRaw) WriteSql(random, *project.mutable_datasets(changed));
      raw.set_manifest_json(StockManifest(random));
      ChooseOptions(random, *project.mutable_datasets(std::exchange(changed, kRaw)));
    } else {
      WriteSql(random, *project.mutable_datasets(changed));
      ChooseOptions(random, *project.mutable_datasets(changed));
    }
  }
  RaiseVersions(holdings, changed, random.Percent(40), project);
}

void Repair(Random& random, const Holdings& holdings, v1::Project& project) {
  for (v1::ProjectDataset& dataset : *project.mutable_datasets()) {
    dataset.clear_deploy();
    dataset.clear_ready();
  }
  project.mutable_datasets(kRaw)->set_manifest_json(StockManifest(random));
  if (project.datasets_size() > kView) ReadFrom(project.datasets(kRaw).name(), project);
  RaiseVersions(holdings, kRaw, /*major=*/true, project);
}

}  // namespace ampgw::simulation::teams
