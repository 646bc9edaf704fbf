#include "server/project/plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/auth/rights.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/call/token.h"
#include "server/project/check_deploys.h"
#include "server/project/check_sql.h"
#include "server/project/leftovers.h"
#include "server/project/overrides.h"
#include "server/project/versions.h"

namespace ampgw::project {
namespace {

constexpr int kMaxDatasets = 5000;
constexpr int kMaxNamedReaders = 20;
// For all of a plan's datasets, so that it stays within what a client receives.
constexpr size_t kMaxSchemaDiffBytes = size_t{1} << 20;

std::set<std::string> NamesOf(const Wanted& wanted) {
  std::set<std::string> names;
  for (const WantedDataset& dataset : wanted) names.insert(dataset.name);
  return names;
}

Task<void> CheckWithAmp(amp::Upstream upstream, Planned& planned, Findings& findings) {
  auto& [wanted, observed, plan] = planned;
  std::vector<Task<void>> checks;
  checks.push_back(CheckDeploys(upstream, wanted, observed, plan, findings));
  for (int index = 0; index < plan.datasets_size(); ++index) {
    if (plan.datasets(index).steps().empty()) continue;
    checks.push_back(CheckTables(upstream, wanted, observed, index, plan, findings));
  }
  return RunReads(std::move(checks));
}

// Reads only what the plan has a use for.
Task<Usage> ObserveUsage(amp::Upstream upstream, const Planned& planned,
                         const std::vector<Retirement>& leftovers) {
  const auto& datasets = planned.plan.datasets();
  const bool replaces = std::any_of(datasets.begin(), datasets.end(),
                                    [](const auto& one) { return !one.previous_hash().empty(); });
  Usage usage;
  if (!planned.observed.all_jobs.ok() || (!replaces && leftovers.empty())) co_return usage;
  co_await Try(AddDeployedReaders(upstream, planned.observed, usage));
  if (replaces) {
    co_await Try(AddPublishedReaders(upstream, NamesOf(planned.wanted), planned.observed, usage));
  }
  std::vector<Task<void>> reads;
  reads.reserve(leftovers.size());
  for (const Retirement& leftover : leftovers) {
    reads.push_back(AddHolders(upstream, leftover.pinned.revision, usage));
  }
  co_await Try(RunReads(std::move(reads)));
  co_return usage;
}

void NameOutsideReaders(const std::vector<Reader>& readers, const std::set<std::string>& own,
                        const call::Caller& caller, v1::DatasetPlan& plan) {
  // One may have been found through both its job and its version.
  std::map<std::string, amp::DatasetRef> by_pin;
  for (const Reader& reader : readers) {
    if (own.contains(reader.pinned.Dataset())) continue;
    amp::DatasetRef& shown = by_pin.emplace(reader.pinned.ToString(), reader.pinned).first->second;
    if (!reader.version.empty()) shown.revision = reader.version;
  }
  for (const auto& [pin, shown] : by_pin) {
    if (caller.MayRead(shown.ns) && plan.outside_readers_size() < kMaxNamedReaders) {
      plan.add_outside_readers(shown.ToString());
    } else {
      plan.set_unnamed_readers(plan.unnamed_readers() + 1);
    }
  }
}

void ShortenSchemaDiffs(v1::ProjectPlan& plan) {
  size_t bytes = 0;
  for (v1::DatasetPlan& dataset : *plan.mutable_datasets()) {
    bytes += dataset.schema_diff().ByteSizeLong();
    if (bytes <= kMaxSchemaDiffBytes || dataset.schema_diff().changes().empty()) continue;
    dataset.mutable_schema_diff()->clear_changes();
    dataset.mutable_schema_diff()->set_shortened(true);
  }
}

// Descriptions and job states are left out: they change while the steps stay the same.
std::string Fingerprint(const Planned& planned, const PlanOptions& options) {
  const v1::ProjectPlan& plan = planned.plan;
  std::vector<std::string> parts = {plan.controller(), plan.namespace_()};
  for (int index = 0; index < plan.datasets_size(); ++index) {
    const v1::DatasetPlan& entry = plan.datasets(index);
    if (entry.steps().empty()) continue;
    const WantedDataset& dataset = planned.wanted[index];
    v1::ProjectDeploy deploy = dataset.spec.deploy();
    deploy.clear_location();
    v1::ProjectReady ready = dataset.spec.ready();
    ready.clear_location();
    parts.insert(parts.end(), {dataset.ref.ToString(), entry.manifest_hash(), entry.previous_hash(),
                               inventory::Digest(dataset.content), deploy.SerializeAsString(),
                               ready.SerializeAsString()});
    for (const auto& [alias, pin] : PinsOf(dataset, planned.observed, plan)) {
      parts.push_back(absl::StrCat(alias, "=", pin.ToString()));
    }
    for (const v1::ProjectStep& step : entry.steps()) {
      parts.push_back(absl::StrCat(step.action(), " ", step.version(), " ", step.replaced_hash()));
    }
  }
  for (const v1::ProjectLeftover& leftover : plan.leftovers()) {
    if (!leftover.has_step()) continue;
    parts.push_back(absl::StrCat(leftover.dataset(), "@", leftover.manifest_hash(), " ",
                                 absl::StrJoin(leftover.versions(), ","),
                                 options.delete_data ? " with data" : ""));
  }
  constexpr size_t kFingerprintBytes = 12;
  return absl::BytesToHexString(
      call::Sha256(call::SealToken("plan", parts)).substr(0, kFingerprintBytes));
}

void Conclude(const v1::Project& project, const PlanOptions& options, const call::Caller& caller,
              std::vector<Retirement> leftovers, const Usage& usage, Findings findings,
              Planned& planned) {
  auto& [wanted, observed, plan] = planned;
  const std::set<std::string> own = NamesOf(wanted);
  for (int index = 0; index < plan.datasets_size(); ++index) {
    v1::DatasetPlan& entry = *plan.mutable_datasets(index);
    JudgeVersion(wanted[index], observed, options.replace, findings, entry);
    if (entry.previous_hash().empty()) continue;
    NameOutsideReaders(usage.ReadersOf(wanted[index].ref.At(entry.previous_hash())), own, caller,
                       entry);
  }
  ShortenSchemaDiffs(plan);
  PlanLeftovers(std::move(leftovers), wanted, observed, usage, caller, options.prune, plan);

  uint32_t steps = 0;
  for (v1::ProjectStep* step : StepsOf(plan)) step->set_id(++steps);
  plan.set_has_changes(steps > 0);
  // Not an error: a reader's plan is right all the same, and someone else may apply it.
  if (const absl::Status rights = CheckRights(caller, plan); !rights.ok()) {
    findings.Warn({"", project.location()}, reason::kRoleRequired, rights.message());
  }
  std::move(findings).MoveTo(plan);
  plan.set_fingerprint(Fingerprint(planned, options));
}

}  // namespace

Task<Planned> Plan(amp::Upstream upstream, const v1::Project& project, PlanOptions options) {
  if (project.datasets_size() > kMaxDatasets) {
    co_return call::InvalidRequest(
        absl::StrCat("a project can have at most ", kMaxDatasets, " datasets"));
  }
  if (options.delete_data && !options.prune)
    co_return call::InvalidRequest("delete_data needs prune");
  upstream.call.fresh = true;
  upstream.call.for_write = false;
  async::Scheduler& scheduler = upstream.scheduler();
  const call::Caller& caller = upstream.call.caller();
  const std::string controller = upstream.name();
  const int max_depth = upstream.controller->options().max_json_depth;

  // The steps that make no request run off the loop: a project can be megabytes.
  Planned planned;
  Findings findings;
  co_await Try(async::RunOffLoop(scheduler, [&] {
    planned.wanted = ReadWanted(project.namespace_(),
                                DatasetsFor(project, controller, options.controllers, findings),
                                max_depth, findings);
  }));
  planned.observed = co_await Try(Observe(upstream, planned.wanted));
  std::vector<Retirement> leftovers;
  co_await Try(async::RunOffLoop(scheduler, [&] {
    planned.plan = Decide(planned.wanted, planned.observed, caller, options.replace, findings);
    leftovers = FindLeftovers(planned.wanted, planned.observed, planned.plan);
  }));
  planned.plan.set_controller(controller);
  planned.plan.set_namespace_(project.namespace_());

  co_await Try(CheckWithAmp(upstream, planned, findings));
  const Usage usage = co_await Try(ObserveUsage(upstream, planned, leftovers));
  co_await Try(async::RunOffLoop(scheduler, [&] {
    Conclude(project, options, caller, std::move(leftovers), usage, std::move(findings), planned);
  }));
  co_return planned;
}

absl::Status CheckRights(const call::Caller& caller, const v1::ProjectPlan& plan) {
  if (!plan.has_changes()) return absl::OkStatus();
  const bool prunes = !plan.leftovers().empty() && plan.leftovers(0).has_step();
  return auth::RequireRole(caller, plan.namespace_(),
                           prunes ? call::Role::kAdmin : call::Role::kOperator,
                           prunes ? "pruning" : "applying this plan");
}

std::vector<v1::ProjectStep*> StepsOf(v1::ProjectPlan& plan) {
  std::vector<v1::ProjectStep*> steps;
  for (v1::DatasetPlan& dataset : *plan.mutable_datasets()) {
    for (v1::ProjectStep& step : *dataset.mutable_steps()) steps.push_back(&step);
  }
  for (v1::ProjectLeftover& leftover : *plan.mutable_leftovers()) {
    if (leftover.has_step()) steps.push_back(leftover.mutable_step());
  }
  return steps;
}

}  // namespace ampgw::project
