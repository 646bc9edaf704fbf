#include "client/cli/project/reader.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/cli/project/dataset_reader.h"

namespace ampgw::cli {
namespace {

class ProjectReader {
 public:
  ProjectReader(const ProjectFileSource& source, const ProjectSettings& settings,
                ProjectReading& reading)
      : settings_(settings), reading_(reading), check_(reading), files_(source, check_) {}

  void Read(const std::string& text) {
    const std::optional<toml::table> root = check_.Parse(WithUnixLineEnds(text));
    if (!root) return;
    const TomlEntry top{"", "", *root, LocationAt(kProjectFile, 1)};
    std::map<std::string, TomlEntry> keys;
    for (const TomlEntry& entry :
         check_.Entries(top, {"namespace", "vars", "datasets", "controllers"})) {
      keys.emplace(entry.key, entry);
    }
    if (keys.contains("vars")) shared_ = ReadVariables(keys.at("vars"));
    if (keys.contains("controllers")) ListControllers(keys.at("controllers"));
    for (const auto& [name, value] : settings_.variables) check_.Declare(name);

    UseVariablesOf(settings_.controller);
    if (keys.contains("namespace")) {
      ReadNamespace(keys.at("namespace"));
    } else {
      check_.Mistake(top.location, "MISSING_KEY",
                     "there is no namespace: write namespace = \"NAME\" above the first table");
    }
    if (keys.contains("datasets")) {
      for (const TomlEntry& one : check_.Entries(keys.at("datasets")))
        *reading_.project.add_datasets() = ReadOne(one, /*is_override=*/false);
    }
    for (const auto& [name, controller] : controllers_) ReadOverrides(name, controller);
    if (!settings_.namespace_.empty()) MoveOwnReferences();
    if (check_.mistakes() == 0) FindUnusedVariables();
  }

 private:
  struct Controller {
    v1::SourceLocation location;
    VariableValues variables = {};
    std::vector<TomlEntry> datasets = {};
  };

  VariableValues ReadVariables(const TomlEntry& table) {
    VariableValues values;
    for (const TomlEntry& entry : check_.Entries(table)) {
      if (!IsVariableName(entry.key)) {
        check_.Mistake(entry.location, "INVALID_VALUE",
                       entry.path + ": a variable's name has letters, digits and _");
      } else if (entry.value.is_string()) {
        values[entry.key] = entry.value.as_string()->get();
      } else if (entry.value.is_number() || entry.value.is_boolean()) {
        values[entry.key] = check_.Json(entry);
      } else {
        check_.WrongType(entry, "a string, a number, true or false");
      }
      check_.Declare(entry.key);
    }
    return values;
  }

  void ListControllers(const TomlEntry& table) {
    for (const TomlEntry& one : check_.Entries(table)) {
      Controller& controller = controllers_[one.key] = {one.location};
      reading_.controllers.push_back(one.key);
      for (const TomlEntry& entry : check_.Entries(one, {"datasets", "vars"})) {
        if (entry.key == "vars") controller.variables = ReadVariables(entry);
        if (entry.key == "datasets") controller.datasets = check_.Entries(entry);
      }
      if (!controller.variables.empty()) reading_.varies_by_controller = true;
    }
  }

  // A misspelt one would leave the shared value in force.
  void FindUnusedVariables() {
    const auto is_stray = [this](const std::string& name) {
      return !shared_.contains(name) && !check_.HasUsed(name);
    };
    for (const auto& [controller, one] : controllers_) {
      for (const auto& [name, value] : one.variables) {
        if (!is_stray(name)) continue;
        check_.Mistake(one.location, "UNKNOWN_VARIABLE",
                       absl::StrCat("controllers.", controller, ".vars.", name,
                                    " is not in vars, and nothing uses it"));
      }
    }
    for (const auto& [name, value] : settings_.variables) {
      if (!is_stray(name)) continue;
      check_.Mistake(LocationAt(kProjectFile, 0), "UNKNOWN_VARIABLE",
                     absl::StrCat("--var ", name, " is not in vars, and nothing uses it"));
    }
  }

  void UseVariablesOf(const std::string& name) {
    VariableValues values = settings_.variables;
    if (const auto own = controllers_.find(name); own != controllers_.end()) {
      values.insert(own->second.variables.begin(), own->second.variables.end());
    }
    values.insert(shared_.begin(), shared_.end());
    if (name.empty()) {
      for (const auto& [other, one] : controllers_)
        values.insert(one.variables.begin(), one.variables.end());
    }
    check_.set_variables(std::move(values));
  }

  // The gateway refuses a call with a bad one before it plans, and so gives no line. Whether
  // letters beyond ASCII will do is left to Amp.
  void ReadNamespace(const TomlEntry& entry) {
    written_namespace_ = check_.Text(entry, "acme").value_or("");
    const bool moved = !settings_.namespace_.empty();
    const std::string& name = moved ? settings_.namespace_ : written_namespace_;
    const auto allowed = [](unsigned char letter) {
      return absl::ascii_islower(letter) || absl::ascii_isdigit(letter) || letter == '_' ||
             !absl::ascii_isascii(letter);
    };
    if (!std::all_of(name.begin(), name.end(), allowed)) {
      return check_.Mistake(entry.location, "INVALID_VALUE",
                            absl::StrCat(moved ? "--namespace" : "namespace",
                                         " may hold only lower-case letters, digits and _"));
    }
    reading_.project.set_namespace_(name);
    *reading_.project.mutable_location() = entry.location;
  }

  v1::ProjectDataset ReadOne(const TomlEntry& table, bool is_override) {
    const std::string& ns = reading_.project.namespace_();
    check_.set_dataset(ns.empty() ? "" : absl::StrCat(ns, "/", table.key));
    v1::ProjectDataset dataset = ReadDataset(table, is_override, check_, files_);
    check_.set_dataset("");
    return dataset;
  }

  void ReadOverrides(const std::string& name, const Controller& controller) {
    v1::Project& project = reading_.project;
    const auto add = [&]() -> v1::ProjectDataset& {
      project.add_overrides()->set_controller(name);
      return *project.mutable_overrides()->rbegin()->mutable_dataset();
    };
    if (!controller.datasets.empty()) UseVariablesOf(name);
    for (const TomlEntry& one : controller.datasets) add() = ReadOne(one, /*is_override=*/true);
    if (!controller.datasets.empty() || controller.variables.empty() || project.datasets().empty())
      return;
    // It changes nothing, but the gateway then warns of a controller that it does not know.
    v1::ProjectDataset& nothing = add();
    nothing.set_name(project.datasets(0).name());
    *nothing.mutable_location() = controller.location;
  }

  // A dependency may name a dataset of the project in full, and must then move with it.
  void MoveOwnReferences() {
    v1::Project& project = reading_.project;
    std::vector<v1::ProjectDataset*> all;
    for (v1::ProjectDataset& one : *project.mutable_datasets()) all.push_back(&one);
    for (v1::ProjectOverride& one : *project.mutable_overrides())
      all.push_back(one.mutable_dataset());
    std::map<std::string, std::string> moved;
    for (const v1::ProjectDataset* one : all) {
      const std::string rest = absl::StrCat("/", one->name(), "@", one->version());
      moved[written_namespace_ + rest] = project.namespace_() + rest;
    }
    const auto move = [&moved](std::string* reference) {
      if (const auto to = moved.find(*reference); to != moved.end()) *reference = to->second;
    };
    for (v1::ProjectDataset* one : all) {
      for (auto& dependency : *one->mutable_dependencies()) move(dependency.mutable_dataset());
      if (one->has_events()) move(one->mutable_events()->mutable_source());
    }
  }

  const ProjectSettings& settings_;
  ProjectReading& reading_;
  TomlChecker check_;
  NamedFiles files_;
  std::string written_namespace_;
  VariableValues shared_;
  std::map<std::string, Controller> controllers_;
};

}  // namespace

absl::StatusOr<ProjectReading> ReadProject(const ProjectFileSource& source,
                                           const ProjectSettings& settings) {
  const absl::StatusOr<std::string> text = source(kProjectFile);
  if (!text.ok()) return text.status();
  ProjectReading reading;
  ProjectReader(source, settings, reading).Read(*text);
  return reading;
}

v1::ProjectPlan WithReading(v1::ProjectPlan plan, const ProjectReading& reading) {
  if (reading.mistakes.empty() && reading.warnings.empty()) return plan;
  std::vector<v1::ProjectFinding> findings = reading.mistakes;
  findings.insert(findings.end(), reading.warnings.begin(), reading.warnings.end());
  for (const v1::ProjectFinding& finding : plan.findings()) {
    const std::string& reason = finding.reason();
    const bool about_a_gap = reason == "INVALID_REQUEST" || reason == "INVALID_NAME" ||
                             reason == "INVALID_DOCUMENT" || reason == "UNKNOWN_DEPENDENCY";
    // With a part missing, the content only seems to have changed.
    if (!reading.incomplete.empty() && (reason == "VERSION_EXISTS" || reason == "BREAKING_CHANGE"))
      continue;
    if (!about_a_gap ||
        !reading.incomplete.contains({finding.location().file(), finding.location().line()})) {
      findings.push_back(finding);
    }
  }
  const auto order = [](const v1::ProjectFinding& one) {
    return std::tuple(-one.severity(), one.location().file(), one.location().line());
  };
  std::stable_sort(findings.begin(), findings.end(),
                   [&](const auto& a, const auto& b) { return order(a) < order(b); });
  if (!reading.mistakes.empty()) {
    const std::string controller = plan.controller();
    plan.Clear();
    plan.set_controller(controller);
    plan.set_namespace_(reading.project.namespace_());
    plan.set_has_errors(true);
  }
  plan.mutable_findings()->Assign(findings.begin(), findings.end());
  return plan;
}

}  // namespace ampgw::cli
