#include "server/project/definition/overrides.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/project/definition/expand.h"

namespace ampgw::project {
namespace {

v1::ProjectDataset WithLocations(v1::ProjectDataset dataset) {
  // A location may be copied to thousands of parts.
  if (dataset.location().file().size() > kMaxFileNameBytes) dataset.clear_location();
  const auto fill = [&dataset](v1::SourceLocation* location) {
    if (location->ByteSizeLong() == 0 || location->file().size() > kMaxFileNameBytes) {
      *location = dataset.location();
    }
  };
  fill(dataset.mutable_version_location());
  fill(dataset.mutable_json_location());
  for (v1::ProjectTable& table : *dataset.mutable_tables()) fill(table.mutable_location());
  for (auto& dependency : *dataset.mutable_dependencies()) fill(dependency.mutable_location());
  for (v1::ProjectCheck& check : *dataset.mutable_checks()) fill(check.mutable_location());
  if (dataset.has_raw()) fill(dataset.mutable_raw()->mutable_location());
  if (dataset.has_events()) {
    fill(dataset.mutable_events()->mutable_location());
    if (!dataset.events().abi_json().empty())
      fill(dataset.mutable_events()->mutable_abi_location());
  }
  if (dataset.has_deploy()) fill(dataset.mutable_deploy()->mutable_location());
  if (dataset.has_ready()) fill(dataset.mutable_ready()->mutable_location());
  return dataset;
}

template <typename Items, typename KeyOf>
void ReplaceByKey(const Items& replacements, KeyOf key_of, Items& items) {
  std::set<std::string> replaced;
  for (const auto& item : replacements) replaced.insert(std::invoke(key_of, item));
  const auto is_replaced = [&](const auto& item) {
    return replaced.contains(std::invoke(key_of, item));
  };
  items.erase(std::remove_if(items.begin(), items.end(), is_replaced), items.end());
  items.MergeFrom(replacements);
}

// Each field that `change` has replaces that of `message`: a list or a location too, as a whole.
void ReplaceFields(const google::protobuf::Message& change, google::protobuf::Message& message) {
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  change.GetReflection()->ListFields(change, &fields);
  for (const auto* field : fields) message.GetReflection()->ClearField(&message, field);
  message.MergeFrom(change);
}

void OverrideTables(v1::ProjectDataset change, v1::ProjectDataset& dataset) {
  std::map<std::string, const v1::ProjectTable*> by_name;
  for (const v1::ProjectTable& table : dataset.tables()) by_name[table.name()] = &table;
  for (v1::ProjectTable& table : *change.mutable_tables()) {
    const auto base = by_name.find(table.name());
    // One that sets nothing is a mistake, which must show.
    if (base == by_name.end() || (table.sql().empty() && !OnlyDescribes(table))) continue;
    v1::ProjectTable merged = *base->second;
    if (table.sql().empty()) table.clear_location();
    ReplaceFields(table, merged);
    table = std::move(merged);
    by_name.erase(base);
  }
  ReplaceByKey(change.tables(), &v1::ProjectTable::name, *dataset.mutable_tables());
}

void Override(const v1::ProjectDataset& change, v1::ProjectDataset& dataset) {
  if (!change.version().empty()) {
    dataset.set_version(change.version());
    *dataset.mutable_version_location() = change.version_location();
  }
  if (change.has_raw()) dataset.clear_manifest_json();
  if (!change.manifest_json().empty()) {
    dataset.set_manifest_json(change.manifest_json());
    dataset.clear_raw();
  }
  if (change.has_raw()) ReplaceFields(change.raw(), *dataset.mutable_raw());
  if (change.has_events()) ReplaceFields(change.events(), *dataset.mutable_events());
  if (!change.functions_json().empty()) dataset.set_functions_json(change.functions_json());
  if (!change.manifest_json().empty() || !change.functions_json().empty()) {
    *dataset.mutable_json_location() = change.json_location();
  }
  OverrideTables(change, dataset);
  ReplaceByKey(change.checks(), &v1::ProjectCheck::name, *dataset.mutable_checks());
  ReplaceByKey(change.dependencies(), &v1::ProjectDependency::alias,
               *dataset.mutable_dependencies());
  if (change.has_deploy()) {
    v1::ProjectDeploy& deploy = *dataset.mutable_deploy();
    deploy.clear_disabled();
    ReplaceFields(change.deploy(), deploy);
  }
  if (change.has_ready()) *dataset.mutable_ready() = change.ready();
}

}  // namespace

std::vector<v1::ProjectDataset> DatasetsFor(const v1::Project& project,
                                            const std::string& controller,
                                            const std::vector<std::string>& controllers,
                                            Findings& findings) {
  std::map<std::string, v1::ProjectDataset> by_name;
  for (const v1::ProjectDataset& dataset : project.datasets()) {
    if (by_name.emplace(dataset.name(), WithLocations(dataset)).second) continue;
    findings.Error({"", dataset.location()}, reason::kInvalidRequest,
                   absl::StrCat("dataset ", call::Quoted(dataset.name()), " is given twice"));
  }
  std::set<std::string> reported;
  std::set<std::string> overridden;
  for (const v1::ProjectOverride& one : project.overrides()) {
    const Place place{"", one.dataset().location()};
    const auto found = by_name.find(one.dataset().name());
    if (found == by_name.end()) {
      findings.Error(place, reason::kDatasetNotFound,
                     absl::StrCat("an override names ", call::Quoted(one.dataset().name()),
                                  ", which is no dataset of this project"));
    } else if (one.controller() == controller) {
      if (overridden.insert(found->first).second) {
        Override(WithLocations(one.dataset()), found->second);
      } else {
        findings.Error(place, reason::kInvalidRequest,
                       absl::StrCat("the override of ", call::Quoted(found->first), " for ",
                                    controller, " is given twice"));
      }
    } else if (std::count(controllers.begin(), controllers.end(), one.controller()) == 0 &&
               reported.insert(one.controller()).second) {
      // Not an error: each environment may have a gateway of its own.
      findings.Warn(place, reason::kUnknownController,
                    absl::StrCat("the overrides for ", call::Quoted(one.controller()),
                                 " are not used: this gateway offers no such controller"));
    }
  }
  std::vector<v1::ProjectDataset> datasets;
  datasets.reserve(by_name.size());
  for (auto& [name, dataset] : by_name) datasets.push_back(std::move(dataset));
  return datasets;
}

}  // namespace ampgw::project
