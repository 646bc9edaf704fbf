// The input is `amp-project.toml`, then a form feed, then the text of every file that it names.
#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "client/cli/project/reader.h"
#include "client/cli/project/writer.h"
#include "server/project/definition/checks.h"
#include "server/project/definition/wanted.h"
#include "server/project/typed_conditions.h"
#include "tests/fuzz/targets.h"

namespace ampgw::fuzz {
namespace {

cli::ProjectReading ReadProjectInput(const std::string& input) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(input, absl::MaxSplits('\f', 1));
  return *cli::ReadProject([&](const std::string& path) -> absl::StatusOr<std::string> {
    if (path == cli::kProjectFile) return parts.first;
    if (parts.second.empty()) return absl::InvalidArgumentError("no such file");
    return parts.second;
  });
}

using SqlByDataset = std::map<std::string, std::map<std::string, std::string>>;

// Runs the checks that the gateway makes before it asks Amp, and gives the SQL that passes them.
SqlByDataset CheckAsGateway(v1::Project given, const std::string& controller) {
  project::Findings findings;
  given.set_namespace_("acme");
  const auto read =
      project::ReadWanted(given, controller, {controller}, json::kDefaultMaxDepth, findings);
  if (!read.ok()) return {};
  const project::Wanted& wanted = *read;
  v1::ProjectPlan plan;
  std::move(findings).MoveTo(plan);
  for (const v1::ProjectFinding& finding : plan.findings()) {
    Require(!finding.reason().empty() && !finding.message().empty() && IsUtf8(finding.message()));
  }
  SqlByDataset sql;
  for (size_t index = 0; index < wanted.size(); ++index) {
    const project::WantedDataset& dataset = wanted[index];
    Require(dataset.usable || plan.has_errors());
    if (!dataset.usable) continue;
    for (const project::WantedDependency& dependency : dataset.dependencies) {
      if (!dependency.index.has_value()) continue;
      Require(*dependency.index < index && wanted[*dependency.index].group == dataset.group);
    }
    Require(amp::Differences(dataset.content, dataset.content).empty());
    for (const v1::ProjectCheck& check : dataset.spec.checks()) {
      project::WithConditionsSelected(check.sql());
      const std::string named = project::WithNames(check.sql(), {{"self", "acme/a@1.0.0"}});
      Require(project::WithNames(named, {{"self", "acme/b@1.0.0"}}).find("acme/b@1.0.0") ==
                  std::string::npos ||
              absl::StrContains(check.sql(), "acme/b@1.0.0"));
    }
    if (!dataset.spec.tables().empty()) sql[dataset.name] = dataset.content.sql_by_table;
  }
  return sql;
}

}  // namespace

void FuzzProject(const std::string& input) {
  if (!IsUtf8(input)) return;  // Refused when the file is read.
  const cli::ProjectReading reading = ReadProjectInput(input);
  const std::string bytes = reading.project.SerializeAsString();
  Require(cli::v1::Project().ParseFromString(bytes));
  for (const cli::v1::ProjectFinding& mistake : reading.mistakes) {
    Require(!mistake.location().file().empty() && IsUtf8(mistake.message()));
  }
  if (!absl::StrContains(input, '\r')) {
    const std::string windows = absl::StrReplaceAll(input, {{"\n", "\r\n"}});
    Require(ReadProjectInput(windows).project.SerializeAsString() == bytes);
  }
  // Other clients send what `ampgw` would refuse.
  CheckAsGateway(reading.project, "staging");
  const SqlByDataset sql = CheckAsGateway(reading.project, "amp");
  // An export has no events.
  if (!reading.mistakes.empty() ||
      std::ranges::any_of(reading.project.datasets(), &v1::ProjectDataset::has_events)) {
    return;
  }

  const cli::ProjectFiles files = cli::ProjectAsFiles(reading.project);
  for (const auto& [path, text] : files) Require(path[0] != '/' && !absl::StrContains(path, ".."));
  const auto again = cli::ReadProject([&](const std::string& path) { return files.at(path); });
  Require(again->mistakes.empty());
  Require(again->project.datasets_size() == reading.project.datasets_size());
  // An exported project must plan as no change.
  for (const auto& [dataset, tables] : CheckAsGateway(again->project, "amp")) {
    Require(!sql.contains(dataset) || sql.at(dataset) == tables);
  }
}

}  // namespace ampgw::fuzz
