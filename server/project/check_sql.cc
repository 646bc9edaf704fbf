#include "server/project/check_sql.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "server/amp/schema.h"
#include "server/call/error.h"
#include "server/diff/schema_diff.h"
#include "server/inventory/sql_use.h"
#include "server/project/versions.h"

namespace ampgw::project {
namespace {

// Past this, finding the table at fault would take too many requests.
constexpr size_t kMaxTablesToLocate = 100;

amp::Queries QueriesOf(const Content& content, const Pins& pins) {
  amp::Queries queries{content.sql_by_table, {}, content.functions_json};
  for (const auto& [alias, pin] : pins) queries.dependencies.emplace(alias, pin.ToString());
  return queries;
}

// The table, and the siblings that Amp needs to plan it.
std::map<std::string, std::string> WithSiblings(const Content& content, const std::string& table) {
  std::map<std::string, std::string> needed = {*content.sql_by_table.find(table)};
  for (std::vector<std::string> open = {table}; !open.empty();) {
    const std::optional<std::set<std::string>> names =
        inventory::TablesNamedIn(content.sql_by_table.at(open.back()), "self");
    open.pop_back();
    for (const auto& sibling : content.sql_by_table) {
      const bool named = !names || names->contains(absl::AsciiStrToLower(sibling.first));
      if (named && needed.insert(sibling).second) {
        open.push_back(sibling.first);
      }
    }
  }
  return needed;
}

Task<diff::Tables> DeclaredTables(amp::Upstream upstream, const std::string& manifest_json) {
  const json::Document manifest =
      co_await Try(upstream.ParseDocument("the manifest", manifest_json));
  co_return amp::DescribeTables(manifest.root());
}

Task<diff::Tables> StoredTables(amp::Upstream upstream, amp::DatasetRef pinned) {
  co_return (co_await Try(amp::DescribeDataset(std::move(upstream), std::move(pinned))))
      ->message.tables();
}

// Amp takes a dependency only by a hash that belongs to it.
bool AwaitsRegistration(const WantedDataset& dataset, const v1::ProjectPlan& plan) {
  return std::any_of(
      dataset.dependencies.begin(), dataset.dependencies.end(), [&plan](const auto& dependency) {
        return dependency.index && HasStep(plan.datasets(static_cast<int>(*dependency.index)),
                                           v1::PROJECT_ACTION_REGISTER);
      });
}

// `failure` names no table.
Task<std::vector<v1::ProjectFinding>> LocateSqlErrors(amp::Upstream upstream,
                                                      const WantedDataset& dataset, Pins pins,
                                                      absl::Status failure) {
  const Content& content = dataset.content;
  std::map<std::string, absl::Status> failures;
  if (content.sql_by_table.size() == 1) {
    failures.emplace(content.sql_by_table.begin()->first, failure);
  } else if (content.sql_by_table.size() <= kMaxTablesToLocate) {
    amp::Queries queries = QueriesOf(content, pins);
    for (const auto& [table, sql] : content.sql_by_table) {
      queries.sql_by_table = WithSiblings(content, table);
      const absl::Status outcome = (co_await amp::AnalyzeSchema(upstream, queries)).status();
      if (amp::IsSqlRefusal(outcome)) failures.emplace(table, outcome);
    }
  }
  std::vector<v1::ProjectFinding> errors;
  for (const auto& [table, error] : failures) {
    const auto needed = WithSiblings(content, table);
    const auto failed = [&failures](const auto& one) { return failures.contains(one.first); };
    if (std::count_if(needed.begin(), needed.end(), failed) > 1) continue;
    const v1::SourceLocation* location = &dataset.spec.json_location();
    for (const v1::ProjectTable& spec : dataset.spec.tables()) {
      if (spec.name() == table) location = &spec.location();
    }
    errors.push_back(ErrorAt(dataset.At(*location), finding::kInvalidSql,
                             absl::StrCat("table ", table, ": ", error.message())));
  }
  if (errors.empty()) {
    errors.push_back(ErrorAt(dataset.place(), finding::kInvalidSql, failure.message()));
  }
  co_return errors;
}

// Gives the tables that Amp infers, if it does.
Task<std::optional<diff::Tables>> AnalyzeNewSql(amp::Upstream upstream,
                                                const WantedDataset& dataset, Pins pins,
                                                Findings& findings) {
  const absl::StatusOr<v1::AnalyzeSchemaResponse> analysis =
      co_await amp::AnalyzeSchema(upstream, QueriesOf(dataset.content, pins));
  if (analysis.ok()) co_return analysis->schemas();
  if (!amp::IsSqlRefusal(analysis.status())) co_return analysis.status();
  // A whole manifest has its schemas, so Amp need not be able to infer them.
  if (dataset.spec.tables().empty() && !absl::IsInvalidArgument(analysis.status())) {
    co_return std::nullopt;
  }
  for (const v1::ProjectFinding& error :
       co_await Try(LocateSqlErrors(upstream, dataset, pins, analysis.status()))) {
    findings.Error(dataset.At(error.location()), error.reason(), error.message());
  }
  co_return std::nullopt;
}

// The tables that the dataset will have. Unset if that is not known yet, or of no use.
Task<std::optional<diff::Tables>> FindTables(amp::Upstream upstream, const Wanted& wanted,
                                             const Observed& observed, int index,
                                             v1::ProjectPlan& plan, Findings& findings) {
  const WantedDataset& dataset = wanted[index];
  v1::DatasetPlan& entry = *plan.mutable_datasets(index);
  const bool is_new = entry.manifest_hash().empty();
  std::optional<diff::Tables> tables;
  if (is_new && dataset.content.derived() && !dataset.content.sql_by_table.empty()) {
    entry.set_known_at_apply(AwaitsRegistration(dataset, plan));
    if (!entry.known_at_apply()) {
      tables =
          co_await Try(AnalyzeNewSql(upstream, dataset, PinsOf(dataset, observed, plan), findings));
    }
  }
  if (!observed.held.At(entry.previous_hash()).content) co_return std::nullopt;
  if (!is_new) {
    tables = co_await Try(StoredTables(upstream, dataset.ref.At(entry.manifest_hash())));
  } else if (dataset.content.sql_by_table.empty()) {
    tables.emplace();
  } else if (dataset.spec.tables().empty()) {
    tables = co_await Try(DeclaredTables(upstream, dataset.spec.manifest_json()));
  }
  co_return tables;
}

}  // namespace

bool IsLocalFailure(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status) ||
         absl::IsNotFound(status) || absl::IsUnimplemented(status) || amp::IsSqlRefusal(status);
}

Task<std::vector<v1::ProjectFinding>> LocateErrors(amp::Upstream upstream,
                                                   const WantedDataset& dataset, Pins pins,
                                                   absl::Status failure) {
  if (dataset.content.derived() && absl::IsInvalidArgument(failure)) {
    co_return co_await LocateSqlErrors(upstream, dataset, pins, failure);
  }
  co_return std::vector{ErrorAt(dataset.At(dataset.spec.json_location()), failure)};
}

Task<void> CheckTables(amp::Upstream upstream, const Wanted& wanted, const Observed& observed,
                       int index, bool replace, const Compiled& compiled, v1::ProjectPlan& plan,
                       Findings& findings) {
  const WantedDataset& dataset = wanted[index];
  v1::DatasetPlan& entry = *plan.mutable_datasets(index);
  std::optional<diff::Tables> tables;
  if (const auto found = compiled.find(index); found != compiled.end()) {
    if (observed.held.At(entry.previous_hash()).content) tables = found->second;
  } else if (!entry.steps().empty()) {
    tables = co_await Try(FindTables(upstream, wanted, observed, index, plan, findings));
  }
  std::optional<v1::SchemaDiff> since_release;
  if (tables.has_value()) {
    *entry.mutable_schema_diff() = diff::DiffSchemas(
        co_await Try(StoredTables(upstream, dataset.ref.At(entry.previous_hash()))), *tables);
    const std::string release =
        observed.held.HashOf(dataset.ref.At(LastRelease(observed.held, entry)));
    if (!release.empty()) {
      since_release =
          diff::DiffSchemas(co_await Try(StoredTables(upstream, dataset.ref.At(release))), *tables);
    }
  } else if (const std::string latest = observed.held.VersionsOf(dataset.name).latest_hash();
             entry.previous_hash().empty() && !entry.manifest_hash().empty() && !latest.empty() &&
             latest != entry.manifest_hash() && !dataset.ref.revision.empty()) {
    // After a revert, this decides which version can bring the content back.
    const diff::Tables served = co_await Try(StoredTables(upstream, dataset.ref.At(latest)));
    since_release = diff::DiffSchemas(
        served, co_await Try(StoredTables(upstream, dataset.ref.At(entry.manifest_hash()))));
  }
  JudgeVersion(dataset, observed.held, since_release, replace, findings, entry);
  co_return absl::OkStatus();
}

}  // namespace ampgw::project
