#include "server/project/check_publish.h"

#include "absl/strings/str_cat.h"
#include "server/call/reasons.h"
#include "server/project/decide.h"
#include "server/project/targets.h"

namespace ampgw::project {
namespace {

Task<void> CheckReplaced(Rpcs rpcs, const WantedDataset& dataset, const v1::DatasetPlan& plan,
                         Pins pins, std::string hash, Findings& findings) {
  const inventory::Inventory& held = rpcs.held();
  const Content& content = dataset.content;
  const amp::Shared<Content> old = held.At(hash).content;
  const std::optional<uint64_t> end = dataset.sync ? dataset.sync->end_block : std::nullopt;
  const bool both_raw = old != nullptr && !old->derived() && !content.derived();

  if (SourcesVouchFor(held, dataset, pins, hash) || (both_raw && old->network != content.network) ||
      (old != nullptr && !old->has_tables_to_fill())) {
    co_return absl::OkStatus();
  }
  const std::string name = hash == plan.previous_hash() && !plan.previous_version().empty()
                               ? plan.previous_version()
                               : "manifest " + amp::ShortHash(hash);
  if (both_raw && content.start_block > old->start_block && held.IsDeployed(hash)) {
    findings.Warn(dataset.At(dataset.spec.json_location()), finding::kLaterStart,
                  absl::StrCat("its readers lose blocks ", old->start_block, " to ",
                               content.start_block - 1, ", since it starts later than ", name));
  }

  co_await Try(rpcs.ReadHeights({dataset.ref.At(hash)}));
  const absl::StatusOr<inventory::Heights> heights = held.HeightsOf(hash);
  if (!heights.ok()) {
    if (dataset.spec.has_ready()) co_return absl::OkStatus();
    findings.ErrorUnlessAllowed(
        dataset.place(), reason::kHeightUnknown,
        absl::StrCat("it is not known which block ", name, " serves: ", heights.status().message(),
                     ". Query it, and set ready to that block"));
  } else if (const auto served = inventory::Highest(*heights).block; end && served > end) {
    findings.ErrorUnlessAllowed(
        dataset.deploy_place(), reason::kWouldGoBack,
        absl::StrCat("it ends at block ", *end, ", but ", name, " serves block ", *served,
                     ", so queries would lose rows"));
  }
  co_return absl::OkStatus();
}

void CheckSources(const Wanted& wanted, const Observed& observed, const v1::ProjectPlan& plan,
                  const WantedDataset& dataset, Findings& findings) {
  if (dataset.spec.has_ready() || !dataset.sync || dataset.sync->end_block ||
      dataset.sync->behind_head) {
    return;
  }
  const Pins pins = PinsOf(dataset, observed, plan);
  for (const WantedDependency& source : dataset.dependencies) {
    const std::string& hash = pins.at(source.alias).revision;
    if ((source.index && wanted[*source.index].sync) || observed.held.WriterOf(hash) != nullptr ||
        !observed.held.At(hash).HasActiveTables()) {
      continue;
    }
    findings.ErrorUnlessAllowed(
        dataset.At(source.location), reason::kHeightUnknown,
        absl::StrCat("it is not known which block its source ", source.ref.ToString(),
                     " has, since no job fills it. Query it, and set ready to that block"));
  }
}

}  // namespace

Task<void> CheckHeights(Rpcs rpcs, const Wanted& wanted, const Observed& observed,
                        const v1::ProjectPlan& plan, Findings& findings) {
  for (int index = 0; index < plan.datasets_size(); ++index) {
    const v1::DatasetPlan& entry = plan.datasets(index);
    if (!HasStep(entry, v1::PROJECT_ACTION_WAIT) || !MustCatchUp(observed.held, entry)) continue;
    CheckSources(wanted, observed, plan, wanted[index], findings);
    for (const std::string& hash : ReplacedHashes(entry)) {
      co_await Try(CheckReplaced(rpcs, wanted[index], entry, PinsOf(wanted[index], observed, plan),
                                 hash, findings));
    }
  }
  co_return absl::OkStatus();
}

Task<void> CheckReplacesNoData(Rpcs rpcs, const WantedDataset& dataset,
                               const v1::DatasetPlan& plan) {
  if (!dataset.content.has_tables_to_fill()) co_return absl::OkStatus();
  for (const std::string& hash : ReplacedHashes(plan)) {
    co_await Try(rpcs.loader().Refresh(rpcs.upstream, dataset.ref.At(hash)));
    if (!rpcs.held().IsDeployed(hash)) continue;
    co_return rpcs.upstream.Error(
        absl::StatusCode::kFailedPrecondition, reason::kNotDeployed,
        WithHowToAllow(
            reason::kNotDeployed,
            "the version that it replaces is deployed by now, but no job fills its own tables"));
  }
  co_return absl::OkStatus();
}

}  // namespace ampgw::project
