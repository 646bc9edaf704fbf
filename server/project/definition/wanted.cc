#include "server/project/definition/wanted.h"

#include <map>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "server/amp/rules/manifest_checks.h"
#include "server/amp/rules/names.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/project/definition/checks.h"
#include "server/project/definition/expand.h"
#include "server/project/definition/graph.h"
#include "server/project/definition/limits.h"
#include "server/project/definition/overrides.h"
#include "server/project/definition/text_numbers.h"

namespace ampgw::project {
namespace {

absl::Status ReadWholeManifest(int max_depth, WantedDataset& dataset) {
  const absl::StatusOr<json::Document> manifest =
      json::Document::ParseObject("the manifest", dataset.spec.manifest_json(), max_depth);
  if (!manifest.ok()) return manifest.status();
  if (absl::Status checked = amp::CheckManifest(manifest->root()); !checked.ok()) return checked;
  dataset.content = amp::ReadContent(manifest->root());
  if (manifest->status().ok()) return absl::OkStatus();
  return call::Error(absl::StatusCode::kInvalidArgument, reason::kInvalidDocument,
                     absl::StrCat("the manifest: ", manifest->status().message()));
}

bool ReadQueries(int max_depth, WantedDataset& dataset, Findings& findings) {
  bool valid = true;
  dataset.content.kind = std::string(amp::kDerivedKind);
  for (const v1::ProjectTable& table : dataset.spec.tables()) {
    absl::Status status = amp::CheckTableName(table.name());
    const auto [entry, added] =
        dataset.content.sql_by_table.emplace(table.name(), amp::NormalizeSql(table.sql()));
    if (!added || entry->second.empty()) {
      status.Update(call::InvalidRequest(absl::StrCat("table ", call::Quoted(table.name()),
                                                      added ? " has no SQL" : " is given twice")));
    }
    valid = findings.Check(dataset.At(table.location()), status) && valid;
  }
  if (dataset.spec.functions_json().empty()) return valid;
  const absl::StatusOr<json::Document> functions =
      json::Document::ParseObject("functions", dataset.spec.functions_json(), max_depth);
  const Place place = dataset.At(dataset.spec.json_location());
  if (!findings.Check(place, functions.status())) return false;
  amp::ReadFunctions(functions->root(), dataset.content);
  if (functions->status().ok()) return valid;
  findings.Error(place, reason::kInvalidDocument,
                 absl::StrCat("functions: ", functions->status().message()));
  return false;
}

bool ReadDefinition(int max_depth, WantedDataset& dataset, Findings& findings) {
  const v1::ProjectDataset& spec = dataset.spec;
  const auto refuse = [&](absl::string_view message) {
    return findings.Check(dataset.place(), call::InvalidRequest(message));
  };
  AddShorthandChecks(dataset, findings);
  if (!Expand(max_depth, dataset, findings)) return false;
  if (spec.manifest_json().empty()) {
    if (!ReadQueries(max_depth, dataset, findings)) return false;
    return !spec.tables().empty() || !dataset.content.definition_by_function.empty() ||
           refuse("give it raw or a manifest, or events, or at least one table or function");
  }
  if (!findings.Check(dataset.At(spec.json_location()), ReadWholeManifest(max_depth, dataset))) {
    return false;
  }
  return dataset.content.derived() || spec.dependencies().empty() ||
         refuse("only a derived dataset has dependencies");
}

absl::Status CheckReady(const WantedDataset& dataset) {
  const v1::ProjectReady& ready = dataset.spec.ready();
  if (ready.until_case() == v1::ProjectReady::UNTIL_NOT_SET) {
    return call::InvalidRequest("ready needs a block or a lag");
  }
  if (call::FromProto(ready.lag()) < absl::ZeroDuration()) {
    return call::InvalidRequest("ready: the lag must not be negative");
  }
  if (dataset.sync && ready.block() > dataset.sync->end_block.value_or(ready.block())) {
    return call::InvalidRequest(absl::StrCat("ready: block ", ready.block(),
                                             " is past the end block ", *dataset.sync->end_block));
  }
  return absl::OkStatus();
}

void ReadDeploy(WantedDataset& dataset, Findings& findings) {
  const v1::ProjectDeploy& deploy = dataset.spec.deploy();
  // Of one that is not usable, the other options are still checked.
  if (!deploy.disabled() && (dataset.content.has_tables_to_fill() || !dataset.usable)) {
    const amp::SyncOptions& sync = dataset.sync.emplace(amp::OptionsIn(deploy));
    if (findings.Check(dataset.deploy_place(), amp::CheckEnd(deploy)) && dataset.usable) {
      findings.Check(dataset.deploy_place(), amp::CheckDeployOptions(sync, dataset.AsDataset()));
    }
  }
  if (dataset.spec.has_ready()) {
    findings.Check(dataset.At(dataset.spec.ready().location()), CheckReady(dataset));
  }
}

// The manifest's, replaced by the project's.
std::map<std::string, v1::ProjectDependency> DeclaredDependencies(WantedDataset& dataset,
                                                                  Findings& findings) {
  std::map<std::string, v1::ProjectDependency> by_alias;
  for (const v1::ProjectDependency& dependency : dataset.spec.dependencies()) {
    if (by_alias.emplace(dependency.alias(), dependency).second) continue;
    findings.Error(dataset.At(dependency.location()), reason::kInvalidRequest,
                   absl::StrCat("alias ", call::Quoted(dependency.alias()), " is given twice"));
  }
  for (const auto& [alias, reference] : dataset.content.dependencies) {
    v1::ProjectDependency dependency;
    dependency.set_dataset(reference);
    *dependency.mutable_location() = dataset.spec.json_location();
    by_alias.emplace(alias, std::move(dependency));
  }
  return by_alias;
}

absl::Status FindDependency(const std::string& text, const Wanted& all,
                            const std::map<std::string, size_t>& index_by_name,
                            WantedDependency& dependency) {
  if (!absl::StrContains(text, '/')) {
    const auto found = index_by_name.find(text);
    if (found == index_by_name.end()) {
      return call::Error(absl::StatusCode::kInvalidArgument, finding::kUnknownDependency,
                         absl::StrCat("dependency ", call::Quoted(text),
                                      " is no dataset of this project: write "
                                      "namespace/name@version for one outside it"));
    }
    dependency.index = found->second;
    dependency.ref = all[found->second].ref;
    return absl::OkStatus();
  }
  const auto ref = amp::ParseDataset(text, amp::RevisionRule::kVersionOrHash);
  if (!ref.ok()) return ref.status();
  dependency.ref = *ref;
  // The project's own version may not be published yet.
  const auto found = index_by_name.find(ref->name);
  if (found != index_by_name.end() && all[found->second].ref.ToString() == ref->ToString()) {
    dependency.index = found->second;
  }
  return absl::OkStatus();
}

void ReadDependencies(Wanted& all, Findings& findings) {
  std::map<std::string, size_t> index_by_name;
  for (size_t index = 0; index < all.size(); ++index) index_by_name[all[index].ref.name] = index;
  for (WantedDataset& dataset : all) {
    for (const auto& [alias, declared] : DeclaredDependencies(dataset, findings)) {
      WantedDependency dependency{alias, {}, declared.location()};
      absl::Status status = amp::CheckAlias(alias);
      status.Update(FindDependency(declared.dataset(), all, index_by_name, dependency));
      if (findings.Check(dataset.At(declared.location()), status)) {
        dataset.dependencies.push_back(std::move(dependency));
      } else {
        dataset.usable = false;
      }
    }
  }
}

}  // namespace

v1::Dataset WantedDataset::AsDataset() const {
  v1::Dataset dataset;
  dataset.set_namespace_(ref.ns);
  dataset.set_name(ref.name);
  dataset.set_kind(content.kind);
  if (!content.derived()) dataset.set_start_block(content.start_block);
  for (const auto& [table, sql] : content.sql_by_table) dataset.add_tables(table);
  return dataset;
}

std::set<std::string> NamesOf(const Wanted& wanted) {
  std::set<std::string> names;
  for (const WantedDataset& dataset : wanted) names.insert(dataset.name);
  return names;
}

absl::StatusOr<Wanted> ReadWanted(const v1::Project& project, const std::string& controller,
                                  const std::vector<std::string>& controllers, int max_json_depth,
                                  Findings& findings) {
  if (absl::Status within = CheckLimits(project, max_json_depth); !within.ok()) return within;
  Wanted all;
  GeneratedSize generated;
  for (v1::ProjectDataset& spec : DatasetsFor(project, controller, controllers, findings)) {
    auto ref = amp::ParseDataset(absl::StrCat(project.namespace_(), "/", spec.name()),
                                 amp::RevisionRule::kNone);
    if (spec.name() == kScratchName) {
      ref = call::Error(absl::StatusCode::kInvalidArgument, reason::kInvalidName,
                        absl::StrCat("the name ", kScratchName, " is kept for compiling"));
    }
    if (!findings.Check({"", spec.location()}, ref.status())) continue;
    WantedDataset& dataset = all.emplace_back(WantedDataset{std::move(spec), *ref, ref->Dataset()});
    const std::string& version = dataset.spec.version();
    if (amp::ParseDataset(ref->At(version).ToString(), amp::RevisionRule::kVersion).ok()) {
      dataset.ref.revision = version;
    } else {
      findings.Error(
          dataset.At(dataset.spec.version_location()), reason::kInvalidName,
          absl::StrCat("invalid version ", call::Quoted(version), ": write one such as 1.0.0"));
    }
    dataset.usable = ReadDefinition(max_json_depth, dataset, findings);
    ReadDeploy(dataset, findings);
    if (absl::Status within = generated.Add(dataset.spec); !within.ok()) return within;
  }
  ReadDependencies(all, findings);
  all = InDependencyOrder(std::move(all), findings);
  FindMistakesInChecks(all, findings);
  FindTextComparisons(all, findings);
  return all;
}

}  // namespace ampgw::project
