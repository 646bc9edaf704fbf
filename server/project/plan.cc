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
#include "server/inventory/readers.h"
#include "server/project/check_deploys.h"
#include "server/project/check_publish.h"
#include "server/project/check_sharing.h"
#include "server/project/check_sql.h"
#include "server/project/compile.h"
#include "server/project/confirmed.h"
#include "server/project/drift.h"
#include "server/project/leftovers.h"
#include "server/project/remove.h"

namespace ampgw::project {
namespace {

constexpr int kMaxNamedReaders = 20;
// For all of a plan's datasets, so that it stays within what a client receives.
constexpr size_t kMaxSchemaDiffBytes = size_t{1} << 20;

Task<void> CheckWithAmp(Rpcs rpcs, const PlanOptions& options, Planned& planned,
                        Findings& findings) {
  auto& [wanted, observed, plan, retirements] = planned;
  Compiled compiled;
  if (options.compile) compiled = co_await Try(Compile(rpcs, wanted, observed, plan, findings));
  std::vector<Task<void>> checks;
  checks.push_back(CheckDeploys(rpcs.loader(), rpcs.upstream, wanted, observed, plan, findings));
  checks.push_back(CheckHeights(rpcs, wanted, observed, plan, findings));
  for (int index = 0; index < plan.datasets_size(); ++index) {
    checks.push_back(CheckTables(rpcs.upstream, wanted, observed, index, options.replace, compiled,
                                 plan, findings));
  }
  co_return co_await inventory::RunReads(std::move(checks));
}

void NameOutsideReaders(const inventory::Inventory& held, const std::set<std::string>& own,
                        const call::Caller& caller, v1::DatasetPlan& plan) {
  std::map<std::string, amp::DatasetRef> outside;
  for (const inventory::Link& link : held.LinksTo(plan.previous_hash())) {
    if (link.source.Dataset() != plan.dataset()) continue;
    for (const inventory::Reader& reader : inventory::UsersOf(held, link.reader)) {
      if (!own.contains(reader.name.Dataset()))
        outside.emplace(reader.name.ToString(), reader.name);
    }
  }
  for (const auto& [name, reader] : outside) {
    if (caller.view().Shows(reader.ns) && plan.outside_readers_size() < kMaxNamedReaders) {
      plan.add_outside_readers(name);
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

// Its reference, and then what it is to be.
std::vector<std::string> PartsOf(const WantedDataset& dataset) {
  v1::ProjectDeploy deploy = dataset.spec.deploy();
  deploy.clear_location();
  v1::ProjectReady ready = dataset.spec.ready();
  ready.clear_location();
  std::vector<std::string> parts = {dataset.ref.ToString(), amp::Digest(dataset.content),
                                    deploy.SerializeAsString(), ready.SerializeAsString()};
  for (const v1::ProjectCheck& check : dataset.spec.checks())
    parts.insert(parts.end(), {check.name(), check.sql()});
  return parts;
}

// Descriptions and job states are left out: they change while the steps stay the same.
std::string Fingerprint(const Planned& planned, const PlanOptions& options) {
  const v1::ProjectPlan& plan = planned.plan;
  std::vector<std::string> parts = {plan.controller(), plan.namespace_()};
  for (int index = 0; index < plan.datasets_size(); ++index) {
    const v1::DatasetPlan& entry = plan.datasets(index);
    if (entry.steps().empty()) continue;
    const WantedDataset& dataset = planned.wanted[index];
    const std::vector<std::string> own = PartsOf(dataset);
    parts.insert(parts.end(), {own[0], entry.manifest_hash(), entry.previous_hash()});
    parts.insert(parts.end(), own.begin() + 1, own.end());
    for (const auto& [alias, pin] : PinsOf(dataset, planned.observed, plan)) {
      parts.push_back(absl::StrCat(alias, "=", pin.ToString()));
    }
    for (const v1::ProjectStep& step : entry.steps()) {
      parts.push_back(absl::StrCat(step.action(), " ", step.version(), " ", step.replaced_hash()));
    }
  }
  for (const Retirement& retirement : planned.retirements) parts.push_back(Summary(retirement));
  if (options.delete_data && !planned.retirements.empty()) parts.emplace_back("with data");
  if (plan.has_changes()) parts.insert(parts.end(), options.allowed.begin(), options.allowed.end());
  return FingerprintOf(parts);
}

void Conclude(const v1::Project& project, const PlanOptions& options, const call::Caller& caller,
              std::vector<Retirement> leftovers, const inventory::Inventory& held,
              Findings findings, Planned& planned) {
  auto& [wanted, observed, plan, retirements] = planned;
  const std::set<std::string> own = NamesOf(wanted);
  for (v1::DatasetPlan& entry : *plan.mutable_datasets())
    NameOutsideReaders(held, own, caller, entry);
  for (std::string& other : OtherDatasets(observed.held, plan.namespace_(), own)) {
    plan.add_other_datasets(std::move(other));
  }
  CheckSharing(held, caller, wanted, observed, plan, findings);
  ShortenSchemaDiffs(plan);
  if (!leftovers.empty()) {
    retirements =
        PlanLeftovers(std::move(leftovers), wanted, observed, held, caller, options, plan);
  }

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

Task<Planned> Plan(Rpcs rpcs, const v1::Project& project, PlanOptions options) {
  if (options.delete_data && !options.prune)
    co_return call::InvalidRequest("delete_data needs prune");
  co_await Try(CheckAllowed(options.allowed));
  amp::Upstream& upstream = rpcs.upstream;
  upstream.call.fresh = true;
  upstream.call.for_write = false;
  async::Scheduler& scheduler = upstream.scheduler();
  const call::Caller& caller = upstream.call.caller();
  const std::string controller = upstream.name();
  const int max_depth = upstream.controller->options().max_json_depth;

  // The steps that make no request run off the loop: a project can be megabytes.
  Planned planned;
  // An apply that goes on has passed that test.
  Findings findings(options.allowed, options.strict && options.confirmed == nullptr);
  absl::StatusOr<Wanted> read;
  co_await Try(async::RunOffLoop(scheduler, [&] {
    read = ReadWanted(project, controller, options.controllers, max_depth, findings);
  }));
  planned.wanted = co_await Try(std::move(read));
  planned.observed = co_await Try(Observe(rpcs.loader(), upstream, planned.wanted));
  std::vector<Retirement> leftovers;
  co_await Try(async::RunOffLoop(scheduler, [&] {
    planned.plan = Decide(planned.wanted, planned.observed, caller, options.replace, findings);
    if (options.confirmed != nullptr)
      options.confirmed->KeepOpenSteps(planned.wanted, planned.plan);
    leftovers = FindLeftovers(planned.wanted, planned.observed.held, planned.plan);
  }));
  planned.plan.set_controller(controller);
  planned.plan.set_namespace_(project.namespace_());

  co_await Try(CheckWithAmp(rpcs, options, planned, findings));
  const auto& datasets = planned.plan.datasets();
  if (!leftovers.empty() || std::any_of(datasets.begin(), datasets.end(), PublishesNewData) ||
      std::any_of(datasets.begin(), datasets.end(), StartsJob)) {
    // The rest of the catalog is only shown: a prune reads it again before it removes anything.
    upstream.call.fresh = false;
    co_await Try(ReadForRetiring(rpcs, leftovers, options.delete_data));
  }
  if (options.delete_data) co_await Try(ReadSizes(rpcs, leftovers));
  co_await Try(async::RunOffLoop(scheduler, [&] {
    Conclude(project, options, caller, std::move(leftovers), rpcs.held(), std::move(findings),
             planned);
  }));
  co_return planned;
}

absl::Status CheckForErrors(const v1::ProjectPlan& plan) {
  if (!plan.has_errors()) return absl::OkStatus();
  const auto errors =
      std::count_if(plan.findings().begin(), plan.findings().end(),
                    [](const auto& one) { return one.severity() == v1::FINDING_SEVERITY_ERROR; });
  return call::Error(absl::StatusCode::kFailedPrecondition, reason::kProjectInvalid,
                     absl::StrCat("the plan has ", errors, errors == 1 ? " error" : " errors",
                                  ", so nothing was changed: ", Describe(plan.findings(0))));
}

absl::Status CheckRights(const call::Caller& caller, const v1::ProjectPlan& plan) {
  if (!plan.has_changes()) return absl::OkStatus();
  const bool prunes = std::any_of(plan.leftovers().begin(), plan.leftovers().end(),
                                  std::mem_fn(&v1::ProjectLeftover::has_step));
  return auth::RequireRole(caller, plan.namespace_(),
                           prunes ? call::Role::kAdmin : call::Role::kOperator,
                           prunes ? "pruning" : "applying this plan");
}

std::string FingerprintOf(const std::vector<std::string>& parts) {
  constexpr size_t kFingerprintBytes = 12;
  return absl::BytesToHexString(
      call::Sha256(call::SealToken("plan", parts)).substr(0, kFingerprintBytes));
}

std::string FingerprintOf(const WantedDataset& dataset) { return FingerprintOf(PartsOf(dataset)); }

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
