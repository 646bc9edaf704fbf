// The input is a contract's ABI, or a file that holds one.
#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/rules/names.h"
#include "server/project/definition/abi.h"
#include "server/project/definition/events.h"
#include "tests/fuzz/targets.h"

namespace ampgw::fuzz {
namespace {

std::optional<std::map<std::string, std::string>> TablesOfAbi(const std::string& abi) {
  v1::ProjectEvents events;
  events.set_abi_json(abi);
  project::Findings findings;
  auto tables = project::EventTables(events, "chain", "acme/token", findings);
  v1::ProjectPlan plan;
  std::move(findings).MoveTo(plan);
  Require(plan.has_errors() != tables.has_value());
  for (const v1::ProjectFinding& finding : plan.findings()) Require(IsUtf8(finding.message()));
  return tables;
}

// Nothing of the ABI ends a quote, starts a comment or looks like a variable.
void CheckEventSql(const std::string& sql) {
  const auto is_plain = [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); };
  Require(std::ranges::all_of(sql, is_plain) && sql.find_first_of(";-/*\\{") == std::string::npos);
  Require(std::ranges::count(sql, '\'') % 2 == 0 && std::ranges::count(sql, '"') % 2 == 0);
  Require(std::ranges::count(sql, '(') == std::ranges::count(sql, ')'));
  Require(absl::StrContains(sql, "FROM \"chain\".logs\n"));
}

}  // namespace

void FuzzAbi(const std::string& input) {
  const auto tables = TablesOfAbi(input);
  const auto only_events = project::OnlyEvents(input);
  if (!only_events.ok()) return Require(!tables.has_value());
  Require(project::OnlyEvents(*only_events) == only_events);
  Require(TablesOfAbi(*only_events) == tables);
  if (!tables.has_value()) return;
  for (const auto& [name, sql] : *tables) {
    Require(amp::CheckTableName(name).ok());
    CheckEventSql(sql);
  }

  const auto events = project::ParseAbi(input);
  const auto append = [](std::string* out, const auto& event) { *out += project::JsonOf(event); };
  const std::string reversed = absl::StrJoin(events->rbegin(), events->rend(), ",", append);
  Require(TablesOfAbi(absl::StrCat("[", reversed, "]")) == tables);
}

}  // namespace ampgw::fuzz
