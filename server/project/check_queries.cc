#include "server/project/check_queries.h"

#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/schema.h"
#include "server/call/error.h"
#include "server/project/definition/checks.h"
#include "server/project/typed_conditions.h"

namespace ampgw::project {
namespace {

struct PlannerAnswer {
  absl::Status status;
};

// The controller plans only a query that could be a table, and refuses most checks in the end. But
// it first finds bad syntax, and what does not exist.
Task<PlannerAnswer> PlanQuery(amp::Upstream upstream, const std::string& sql, const Pins& pins) {
  amp::Queries queries;
  std::map<std::string, std::string> aliases;
  for (const auto& [name, pin] : pins) {
    std::string alias = name;
    // To Amp, `self` would be the one table of this request.
    if (name == kSelf || !amp::CheckAlias(name).ok()) {
      for (alias = absl::StrCat("dataset_", aliases.size()); pins.contains(alias);) alias += "_";
      aliases[name] = alias;
    }
    queries.dependencies[alias] = pin.ToString();
  }
  queries.sql_by_table["checked"] = WithNames(sql, aliases);
  const absl::Status answer = (co_await amp::AnalyzeSchema(upstream, queries)).status();
  if (!amp::IsSqlRefusal(answer) && !absl::IsUnimplemented(answer)) co_await Try(answer);
  co_return PlannerAnswer{answer};
}

// Each gives the mistake, or empty.

Task<std::string> MistakeInConditions(amp::Upstream upstream, const std::string& sql,
                                      const Pins& pins) {
  const std::string selected = WithConditionsSelected(sql);
  if (selected.empty()) co_return "";
  co_return TypeMistakeIn((co_await Try(PlanQuery(upstream, selected, pins))).status);
}

Task<std::string> MistakeInCheck(amp::Upstream upstream, const std::string& sql, Pins pins,
                                 const std::set<std::string>& own) {
  for (const std::string& name : FullNamesIn(sql)) {
    const auto ref = amp::ParseDataset(name, amp::RevisionRule::kLatestByDefault);
    if (!ref.ok()) co_return std::string(ref.status().message());
    if (!upstream.call.view().Shows(ref->ns)) co_return "";
    const auto found = co_await amp::Resolve(upstream, *ref);
    if (absl::IsNotFound(found.status())) {
      co_return own.contains(ref->Dataset()) ? "" : absl::StrCat("there is no ", ref->ToString());
    }
    pins[name] = amp::PinnedRef(*co_await Try(found));
  }
  const absl::Status answer = (co_await Try(PlanQuery(upstream, sql, pins))).status;
  if (call::HasReason(answer, "INVALID_TABLE_SQL")) co_return std::string(answer.message());
  for (const std::string& mistake : {amp::WhatSqlLacks(answer), TypeMistakeIn(answer)}) {
    if (!mistake.empty()) co_return mistake;
  }
  co_return co_await MistakeInConditions(upstream, sql, pins);
}

}  // namespace

Task<std::vector<v1::ProjectFinding>> FindQueryMistakes(amp::Upstream upstream,
                                                        const WantedDataset& dataset, bool is_new,
                                                        Pins pins,
                                                        const std::set<std::string>& own) {
  std::vector<v1::ProjectFinding> errors;
  const auto add = [&](const char* kind, const auto& query, const std::string& mistake) {
    if (mistake.empty()) return;
    errors.push_back(ErrorAt(dataset.At(query.location()), finding::kInvalidSql,
                             absl::StrCat(kind, " ", query.name(), ": ", mistake)));
  };
  for (const v1::ProjectTable& table : dataset.spec.tables()) {
    if (!is_new || dataset.event_tables.contains(table.name())) continue;
    const std::string& sql = dataset.content.sql_by_table.at(table.name());
    add("table", table, co_await Try(MistakeInConditions(upstream, sql, pins)));
  }
  for (const v1::ProjectCheck& check : dataset.spec.checks()) {
    add("check", check, co_await Try(MistakeInCheck(upstream, check.sql(), pins, own)));
  }
  co_return errors;
}

}  // namespace ampgw::project
