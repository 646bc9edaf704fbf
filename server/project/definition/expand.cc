#include "server/project/definition/expand.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/rules/manifest_checks.h"
#include "server/amp/rules/raw_tables.h"
#include "server/call/error.h"
#include "server/json/writer.h"
#include "server/project/definition/events.h"
#include "server/project/definition/raw.h"

namespace ampgw::project {
namespace {

// Gives the alias of the events' source, and declares it if need be.
absl::StatusOr<std::string> DeclareSource(v1::ProjectDataset& spec) {
  const std::string& source = spec.events().source();
  if (source.empty()) {
    return call::InvalidRequest(
        "events needs the raw dataset that it reads, as in from = \"chain\"");
  }
  const auto find = [&spec](const std::string& alias) {
    return std::ranges::find(spec.dependencies(), alias, &v1::ProjectDependency::alias);
  };
  const size_t name = source.find('/') + 1;
  const std::string alias = source.substr(name, source.find('@', name) - name);
  const auto declared = find(alias);
  if (declared != spec.dependencies().end() && (alias == source || declared->dataset() == source)) {
    return alias;
  }
  if (declared != spec.dependencies().end() || alias == "self" || !amp::CheckAlias(alias).ok()) {
    return call::InvalidRequest(absl::StrCat("events cannot read ", call::Quoted(source),
                                             " under the alias ", call::Quoted(alias),
                                             ": give it another in dependencies, and name that"));
  }
  v1::ProjectDependency& dependency = *spec.add_dependencies();
  dependency.set_alias(alias);
  dependency.set_dataset(source);
  *dependency.mutable_location() = spec.events().location();
  return alias;
}

// Gives the names of the tables that it has added.
std::optional<std::set<std::string>> AddEventTables(WantedDataset& dataset, Findings& findings) {
  v1::ProjectDataset& spec = dataset.spec;
  const Place place = dataset.At(spec.events().location());
  const absl::StatusOr<std::string> alias = DeclareSource(spec);
  if (!findings.Check(place, alias.status()) || !findings.Check(place, amp::CheckAlias(*alias))) {
    return std::nullopt;
  }
  auto tables = EventTables(spec.events(), *alias, dataset.name, findings, &dataset.event_tables);
  if (!tables) return std::nullopt;
  for (const v1::ProjectTable& table : spec.tables()) {
    if (OnlyDescribes(table) || !tables->contains(table.name())) continue;
    findings.Check(dataset.At(table.location()),
                   call::InvalidRequest(
                       absl::StrCat("events makes a table ", table.name(),
                                    " too: give yours another name, or add the event to exclude")));
    return std::nullopt;
  }
  std::set<std::string> names;
  for (auto& [name, sql] : *tables) {
    v1::ProjectTable& table = *spec.add_tables();
    table.set_name(name);
    table.set_sql(std::move(sql));
    *table.mutable_location() = spec.events().location();
    names.insert(name);
  }
  return names;
}

class Expansion {
 public:
  Expansion(int max_json_depth, WantedDataset& dataset, Findings& findings)
      : max_depth_(max_json_depth), dataset_(dataset), spec_(dataset.spec), findings_(findings) {}

  bool Run() {
    const bool whole = spec_.has_raw() || !spec_.manifest_json().empty();
    const bool has_sql = !std::ranges::all_of(spec_.tables(), OnlyDescribes);
    if (spec_.has_raw() && !spec_.manifest_json().empty()) {
      return Refuse(spec_.location(), "give it raw or a manifest, but not both");
    }
    if (whole && (has_sql || spec_.has_events() || !spec_.functions_json().empty())) {
      return Refuse(
          spec_.location(),
          absl::StrCat("give it ", spec_.has_raw() ? "raw" : "a manifest", ", or ",
                       spec_.has_events() ? "events, " : "", "tables and functions, but not both"));
    }
    if (!ReadOptions() || !(whole ? MakeManifest() : MakeTables())) return false;
    auto& tables = *spec_.mutable_tables();
    tables.erase(std::remove_if(tables.begin(), tables.end(), OnlyDescribes), tables.end());
    return true;
  }

 private:
  bool Refuse(const v1::SourceLocation& location, absl::string_view message) {
    return findings_.Check(dataset_.At(location), call::InvalidRequest(message));
  }

  bool ReadOptions() {
    for (const v1::ProjectTable& table : spec_.tables()) {
      if (table.options_json().empty()) continue;
      const Place place = dataset_.At(table.location());
      auto keys = json::Document::ParseObject("options", table.options_json(), max_depth_);
      if (!findings_.Check(place, keys.ok() ? amp::CheckTableOptions(keys->root()) : keys.status()))
        return false;
      options_.emplace(table.name(), documents_.emplace_back(*std::move(keys)).root());
    }
    return true;
  }

  bool DescribesOnly(const std::set<std::string>& made) {
    return std::ranges::all_of(spec_.tables(), [&](const v1::ProjectTable& table) {
      return !OnlyDescribes(table) || made.contains(table.name()) ||
             Refuse(table.location(),
                    absl::StrCat("table ", call::Quoted(table.name()), " has no SQL",
                                 made.empty() ? "" : ", and is not one of ",
                                 absl::StrJoin(made, ", ")));
    });
  }

  bool MakeManifest() {
    if (!spec_.has_raw()) {
      return options_.empty() ||
             Refuse(spec_.location(), "write the options of its tables into its manifest");
    }
    absl::StatusOr<std::string> manifest = RawManifest(spec_.raw(), options_);
    if (!findings_.Check(dataset_.At(spec_.raw().location()), manifest.status())) return false;
    spec_.set_manifest_json(*std::move(manifest));
    *spec_.mutable_json_location() = spec_.raw().location();
    return DescribesOnly(*amp::TablesOfKind(spec_.raw().kind()));
  }

  bool MakeTables() {
    std::optional<std::set<std::string>> made = std::set<std::string>();
    if (spec_.has_events()) made = AddEventTables(dataset_, findings_);
    if (!made || !DescribesOnly(*made)) return false;
    json::Object all;
    for (const auto& [table, keys] : options_) {
      amp::ReadTableOptions(table, keys, dataset_.content);
      all.Raw(table, keys.Json());
    }
    if (!options_.empty()) dataset_.table_options_json = all.Json();
    return true;
  }

  const int max_depth_;
  WantedDataset& dataset_;
  v1::ProjectDataset& spec_;
  Findings& findings_;
  std::vector<json::Document> documents_;
  // By table.
  std::map<std::string, json::Value> options_;
};

}  // namespace

bool OnlyDescribes(const v1::ProjectTable& table) {
  return table.sql().empty() &&
         !(table.options_json().empty() && table.unique().empty() && table.not_null().empty());
}

bool Expand(int max_json_depth, WantedDataset& dataset, Findings& findings) {
  return Expansion(max_json_depth, dataset, findings).Run();
}

}  // namespace ampgw::project
