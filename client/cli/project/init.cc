#include "client/cli/project/init.h"

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/global_options.h"
#include "client/cli/project/planning.h"
#include "client/cli/project/validate.h"
#include "client/cli/project/writer.h"
#include "client/cli/request_builder.h"
#include "client/cli/views/plan_view.h"

namespace ampgw::cli {
namespace {

constexpr char kChain[] = "chain";

constexpr char kOwnTableExample[] = R"(
# A dataset of your own SQL, with a check that must give no rows:
#
# [datasets.gas]
# version = "1.0.0"
# dependencies = { chain = "chain" }
# tables.per_block = { sql = "SELECT block_num, gas_used, gas_limit FROM chain.blocks" }
# checks.within_limit = { sql = "SELECT * FROM self.per_block WHERE gas_used > gas_limit" }
)";

struct Contract {
  std::string abi;
  // The file that was given.
  std::string path;
  // As TOML strings.
  std::vector<std::string> addresses = {};
};

absl::StatusOr<std::map<std::string, Contract>> ReadContracts(Invocation& run) {
  using Pair = std::pair<std::string, std::string>;
  const auto refuse = [](const char* flag, const std::string& why) {
    return About(flag, absl::InvalidArgumentError(why));
  };
  std::map<std::string, Contract> contracts;
  for (const std::string& given : run.lists["--abi"]) {
    const auto [name, path] = Pair(absl::StrSplit(given, absl::MaxSplits('=', 1)));
    if (path.empty()) return refuse("--abi", "expected NAME=FILE, where NAME is the dataset's");
    const auto valid = rules::ParseDataset(absl::StrCat(run.Extra("--namespace"), "/", name),
                                           rules::RevisionRule::kNone);
    if (!valid.ok()) return valid.status();
    if (name == kChain || contracts.contains(name)) {
      return refuse("--abi", absl::StrCat("there is another dataset named ", name));
    }
    absl::StatusOr<std::string> abi = ReadTextFile(path, run.console.in());
    if (!abi.ok()) return About("--abi", abi.status());
    abi = project::OnlyEvents(*abi);
    if (!abi.ok()) return About(path, abi.status());
    contracts[name] = {IndentedJson(*abi), path};
  }
  for (const std::string& given : run.lists["--address"]) {
    const auto [name, addresses] = Pair(absl::StrSplit(given, absl::MaxSplits('=', 1)));
    if (addresses.empty() || !contracts.contains(name)) {
      return refuse("--address", "expected NAME=ADDRESS, where NAME is that of an --abi");
    }
    for (const absl::string_view address : absl::StrSplit(addresses, ','))
      contracts[name].addresses.push_back(TomlString(std::string(address)));
  }
  return contracts;
}

// `in_place` gets the files that are already where the project keeps them.
absl::StatusOr<ProjectFiles> NewProject(Invocation& run, std::vector<std::string>& in_place) {
  int64_t start = 0;
  if (!absl::SimpleAtoi(run.Extra("--start-block", "0"), &start) || start < 0) {
    return absl::InvalidArgumentError("--start-block: expected a block's number, such as 21000000");
  }
  const auto contracts = ReadContracts(run);
  if (!contracts.ok()) return contracts.status();
  ProjectFiles files;
  std::string& toml = files[kProjectFile] = absl::StrCat(
      "namespace = ", TomlString(run.Extra("--namespace")), "\nvars = { start = ", start,
      " }\n\n[datasets.", kChain, "]\nversion = \"1.0.0\"\nraw = { kind = \"evm-rpc\", network = ",
      TomlString(run.Extra("--network", "mainnet")), ", start_block = \"{{ start }}\" }\n");
  for (const auto& [name, contract] : *contracts) {
    const std::string path = absl::StrCat("abi/", name, ".json");
    files[path] = contract.abi;
    std::error_code error;
    if (equivalent(std::filesystem::path(ProjectFolder(run)) / path, contract.path, error))
      in_place.push_back(path);
    const std::string address =
        absl::StrCat("address = [", absl::StrJoin(contract.addresses, ", "), "], ");
    absl::StrAppend(&toml, "\n[datasets.", TomlKey(name),
                    "]\nversion = \"1.0.0\"\nevents = { abi = ", TomlString(path), ", ",
                    contract.addresses.empty() ? "" : address, "from = \"", kChain, "\" }\n");
  }
  toml += kOwnTableExample;
  return files;
}

Lines NewProjectLines(const Invocation& run, const project::Wanted& datasets) {
  Lines rows;
  for (const project::WantedDataset& dataset : datasets) {
    std::vector<std::string> tables;
    tables.reserve(dataset.content.sql_by_table.size());
    for (const auto& [table, sql] : dataset.content.sql_by_table) tables.push_back(table);
    rows.push_back({{"  " + dataset.name, Style::kBold}, absl::StrJoin(tables, ", ")});
  }
  Lines lines = {{absl::StrCat("Wrote a project to ", ProjectFolder(run), ":")}};
  Append(lines, AlignColumns(rows));
  lines.push_back({"To fill and publish its tables, run ampgw apply there."});
  return lines;
}

}  // namespace

absl::Status RunInit(Invocation& run) {
  std::vector<std::string> in_place;
  absl::StatusOr<ProjectFiles> files = NewProject(run, in_place);
  if (!files.ok()) return files.status();
  const auto reading = ReadProject([&](const std::string& path) { return files->at(path); });
  if (!reading.ok()) return reading.status();
  const absl::StatusOr<Validated> validated = Validate(*reading, "");
  if (!validated.ok()) return validated.status();
  const v1::ProjectPlan& plan = validated->plan;
  if (plan.has_errors()) {
    // Its lines are those of a file that nobody has seen.
    return absl::InvalidArgumentError("nothing was written: " + plan.findings(0).message());
  }
  for (const std::string& path : in_place) files->erase(path);
  absl::Status status = WriteProjectFolder(ProjectFolder(run), *files, /*overwrite=*/false, "");
  if (!status.ok()) return status;

  if (run.json) {
    run.console.Print({{ToJson(reading->project)}});
  } else {
    run.console.Print(NewProjectLines(run, validated->datasets));
  }
  for (const v1::ProjectFinding& warning : plan.findings()) run.console.Note(FindingLine(warning));
  for (const v1::ProjectDataset& dataset : reading->project.datasets()) {
    if (!dataset.has_events() || !dataset.events().addresses().empty()) continue;
    run.console.Warn(dataset.name() + " has no --address, so it gets the events of every contract");
  }
  if (!run.extras.contains("--start-block")) {
    run.console.Warn("with no --start-block, Amp reads the whole chain: raise start in the file");
  }
  return absl::OkStatus();
}

}  // namespace ampgw::cli
