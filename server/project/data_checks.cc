#include "server/project/data_checks.h"

#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/rules/sql_words.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/project/decide.h"
#include "server/project/definition/checks.h"

namespace ampgw::project {
namespace {

// Each further call plans again, so groups that catch up soon after each other share one.
constexpr absl::Duration kLongestHold = absl::Seconds(10);

std::string ReadOf(const std::string& table) { return "read_" + table; }

// `read` has the tables to read once, or is null.
v1::DatasetChecks MakeChecks(const std::string& controller, const WantedDataset& dataset,
                             const std::string& hash, const Pins& pins, const Content* read,
                             const std::set<std::string>& skipped) {
  std::map<std::string, std::string> names;
  for (const auto& [alias, pin] : pins) names[alias] = pin.ToString();
  const std::string self = names[kSelf] = dataset.ref.At(hash).ToString();
  v1::DatasetChecks checks;
  checks.set_dataset(dataset.name);
  checks.set_manifest_hash(hash);
  const auto add = [&](const std::string& name, const std::string& sql,
                       const v1::SourceLocation& location, bool only_reads) {
    if (skipped.contains(name) || skipped.contains(absl::StrCat(dataset.ref.name, ".", name)))
      return;
    v1::CheckQuery& query = *checks.add_queries();
    query.set_name(name);
    query.set_sql(sql);
    query.set_only_reads(only_reads);
    *query.mutable_location() = location;
  };
  if (read != nullptr) {
    for (const auto& [table, sql] : read->sql_by_table) {
      add(ReadOf(table),
          absl::StrCat("SELECT * FROM ", amp::QuotedName(self), ".", amp::QuotedName(table),
                       " LIMIT 1"),
          dataset.spec.location(), /*only_reads=*/true);
    }
  }
  for (const v1::ProjectCheck& check : dataset.spec.checks()) {
    add(check.name(), WithNames(check.sql(), names), check.location(), /*only_reads=*/false);
  }
  std::vector<std::string> parts = {controller, self};
  for (const v1::CheckQuery& query : checks.queries()) {
    if (!query.only_reads()) parts.push_back(query.sql());
  }
  checks.set_id(FingerprintOf(parts));
  return checks;
}

}  // namespace

CheckGate::CheckGate(const v1::ApplyProjectRequest& request, const Planned& planned)
    : request_(request),
      planned_(planned),
      skipped_(request.skip_checks().begin(), request.skip_checks().end()),
      passed_(request.passed_checks().begin(), request.passed_checks().end()),
      failed_(request.failed_checks().begin(), request.failed_checks().end()) {}

absl::Status CheckGate::CheckRequest() const {
  std::set<std::string> unknown = skipped_;
  for (const WantedDataset& dataset : planned_.wanted) {
    const auto know = [&](const std::string& name) {
      unknown.erase(name);
      unknown.erase(absl::StrCat(dataset.ref.name, ".", name));
    };
    for (const v1::ProjectCheck& check : dataset.spec.checks()) know(check.name());
    for (const auto& [table, sql] : dataset.content.sql_by_table) know(ReadOf(table));
  }
  if (!unknown.empty()) {
    return call::InvalidRequest(
        absl::StrCat("there is no check ", call::Quoted(*unknown.begin()),
                     " to skip: write DATASET.CHECK, as the plan names them"));
  }
  if (request_.runs_checks() || request_.no_wait() || request_.no_publish())
    return absl::OkStatus();
  std::vector<std::string> open;
  for (int index = 0; index < planned_.plan.datasets_size(); ++index) {
    const v1::DatasetChecks checks = ChecksOf(index);
    if (passed_.contains(checks.id()) || failed_.contains(checks.id())) continue;
    for (const v1::CheckQuery& query : checks.queries())
      open.push_back(absl::StrCat(planned_.wanted[index].ref.name, ".", query.name()));
  }
  if (open.empty()) return absl::OkStatus();
  return call::Error(absl::StatusCode::kFailedPrecondition, reason::kChecksNotRun,
                     absl::StrCat("nothing was changed, since these checks must run before "
                                  "publishing, or be skipped by name: ",
                                  absl::StrJoin(open, ", ")));
}

v1::DatasetChecks CheckGate::ChecksOf(int index) const {
  const WantedDataset& dataset = planned_.wanted[index];
  const v1::DatasetPlan& plan = planned_.plan.datasets(index);
  if (!HasStep(plan, v1::PROJECT_ACTION_PUBLISH)) return {};
  const bool reads = request_.runs_checks() && HasStep(plan, v1::PROJECT_ACTION_WAIT);
  return MakeChecks(planned_.plan.controller(), dataset, plan.manifest_hash(),
                    PinsOf(dataset, planned_.observed, planned_.plan),
                    reads ? &dataset.content : nullptr, skipped_);
}

bool CheckGate::HasFailed(int index) const {
  return !failed_.empty() && failed_.contains(ChecksOf(index).id());
}

bool CheckGate::LetsPass(const std::vector<int>& group, Reporter& reporter, absl::Time now) {
  if (request_.no_publish() && !request_.runs_checks()) return true;
  bool passes = true;
  for (const int index : group) {
    v1::DatasetChecks checks = ChecksOf(index);
    if (checks.queries().empty() || passed_.contains(checks.id())) continue;
    reporter.Report(std::move(checks));
    passes = false;
  }
  if (!passes && !holding_since_) holding_since_ = now;
  return passes;
}

bool CheckGate::IsOverdue(absl::Time now) const {
  return holding_since_ && now - *holding_since_ >= kLongestHold;
}

Task<v1::GetProjectChecksResponse> PublishedChecks(amp::Upstream upstream,
                                                   const v1::Project& project) {
  upstream = upstream.Fresh();
  const std::string controller = upstream.name();
  const int max_depth = upstream.controller->options().max_json_depth;
  absl::StatusOr<Wanted> read;
  v1::ProjectPlan judged;
  co_await Try(async::RunOffLoop(upstream.scheduler(), [&] {
    Findings findings;
    read = ReadWanted(project, controller, {}, max_depth, findings);
    std::move(findings).MoveTo(judged);
  }));
  const Wanted wanted = co_await Try(std::move(read));
  co_await Try(CheckForErrors(judged));

  inventory::Loader loader;
  const inventory::Inventory& held = loader.held();
  std::vector<amp::DatasetRef> latest;
  for (const WantedDataset& dataset : wanted) latest.push_back(dataset.ref);
  co_await Try(loader.ReadDatasets(upstream, latest));
  for (amp::DatasetRef& one : latest) one.revision = held.VersionsOf(one.Dataset()).latest_hash();
  std::erase_if(latest, [](const amp::DatasetRef& one) { return one.revision.empty(); });
  co_await Try(loader.ReadSources(upstream, latest));

  v1::GetProjectChecksResponse response;
  response.set_controller(controller);
  co_await Try(async::RunOffLoop(upstream.scheduler(), [&] {
    for (const WantedDataset& dataset : wanted) {
      const std::string& hash = held.VersionsOf(dataset.name).latest_hash();
      const amp::Shared<Content>& content = held.At(hash).content;
      if (content == nullptr) {
        response.add_unpublished(dataset.name);
        continue;
      }
      *response.add_datasets() = MakeChecks(controller, dataset, hash, held.SourcesOf(hash),
                                            dataset.sync ? content.get() : nullptr, {});
    }
  }));
  co_return response;
}

}  // namespace ampgw::project
