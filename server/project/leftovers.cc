#include "server/project/leftovers.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/rules/version.h"
#include "server/call/proto_time.h"
#include "server/call/token.h"
#include "server/project/confirmed.h"
#include "server/project/decide.h"

namespace ampgw::project {
namespace {

using inventory::Inventory;

bool HasOwnJobs(const Inventory& held, const amp::DatasetRef& pinned) {
  const auto& jobs = held.At(pinned.revision).jobs;
  return std::any_of(jobs.begin(), jobs.end(),
                     [&](const auto& job) { return job.second.dataset() == pinned.Dataset(); });
}

void AddLeftoversOf(const WantedDataset& wanted, const Inventory& held, const v1::DatasetPlan& plan,
                    std::vector<Retirement>& leftovers) {
  const v1::ListDatasetVersionsResponse& list = held.VersionsOf(wanted.name);
  std::set<std::string> moved;
  for (const v1::ProjectStep& step : plan.steps()) moved.insert(step.version());
  const std::string version_key = amp::VersionSortKey(wanted.ref.revision);
  // Only by taking the highest version does the project supersede those above its own.
  const bool keeps_newer = !list.versions().empty() &&
                           !moved.contains(list.versions(0).version()) &&
                           list.versions(0).manifest_hash() != plan.manifest_hash();
  for (const std::string& hash : held.AllHashesOf(wanted.name)) {
    if (hash == plan.manifest_hash() || (!plan.moves_latest() && hash == list.latest_hash()))
      continue;
    const amp::DatasetRef pinned = wanted.ref.At(hash);
    std::vector<std::string> versions = held.VersionsHolding(pinned);
    std::erase_if(versions, [&moved](const auto& one) { return moved.contains(one); });
    if (keeps_newer && !versions.empty() && amp::VersionSortKey(versions.front()) > version_key)
      continue;
    const inventory::Entry& entry = held.At(hash);
    const bool has_own_data = !entry.tables.empty() && entry.jobs.empty() &&
                              entry.holders.size() == entry.holders.count(wanted.name);
    if (!versions.empty() || HasOwnJobs(held, pinned) || has_own_data) {
      leftovers.push_back({{pinned, std::move(versions)}});
    }
  }
}

// Makes `held` what it will be once the plan's datasets are published.
void AssumePublished(const Wanted& wanted, const Observed& observed, v1::ProjectPlan plan,
                     Inventory& held) {
  for (int index = 0; index < plan.datasets_size(); ++index) {
    v1::DatasetPlan& entry = *plan.mutable_datasets(index);
    if (!HasStep(entry, v1::PROJECT_ACTION_PUBLISH)) continue;
    if (entry.manifest_hash().empty()) {
      entry.set_manifest_hash(absl::BytesToHexString(call::Sha256(entry.dataset())));
      held.Edit(entry.manifest_hash()).content = std::make_shared<const Content>(
          PinnedContent(wanted[index], PinsOf(wanted[index], observed, plan)));
    }
    held.AddLinks(entry.manifest_hash());
    auto list = std::make_shared<inventory::Versions>(held.VersionsOf(entry.dataset()));
    list->set_dev_hash(entry.manifest_hash());
    if (entry.moves_latest()) list->set_latest_hash(entry.manifest_hash());
    for (const v1::ProjectStep& step : entry.steps()) {
      if (step.action() != v1::PROJECT_ACTION_PUBLISH) continue;
      auto& versions = *list->mutable_versions();
      const auto found = std::find_if(versions.begin(), versions.end(), [&](const auto& one) {
        return one.version() == step.version();
      });
      v1::DatasetVersion& version = found == versions.end() ? *versions.Add() : *found;
      version.set_version(step.version());
      version.set_manifest_hash(entry.manifest_hash());
      *version.mutable_updated_at() =
          call::ToProto(absl::FromCivil(absl::CivilYear(9999), absl::UTCTimeZone()));
    }
    held.SetVersions(entry.dataset(), std::move(list));
  }
}

v1::ProjectLeftover Describe(const Retirement& retirement, const Inventory& held) {
  v1::ProjectLeftover leftover;
  leftover.set_dataset(retirement.pinned.Dataset());
  leftover.set_manifest_hash(retirement.pinned.revision);
  leftover.mutable_versions()->Add(retirement.versions.begin(), retirement.versions.end());
  if (const v1::Job* job = held.OwnSyncJob(retirement.pinned)) *leftover.mutable_job() = *job;
  leftover.set_only_data(retirement.versions.empty() && !HasOwnJobs(held, retirement.pinned));
  leftover.mutable_notes()->Add(retirement.notes.begin(), retirement.notes.end());
  return leftover;
}

void AddRetireStep(v1::ProjectLeftover& leftover) {
  v1::ProjectStep& step = *leftover.mutable_step();
  step.set_dataset(leftover.dataset());
  step.set_action(v1::PROJECT_ACTION_RETIRE);
  step.set_state(v1::PROJECT_STEP_STATE_PENDING);
  step.set_manifest_hash(leftover.manifest_hash());
  step.set_description(leftover.versions().empty()
                           ? "retire manifest " + amp::ShortHash(leftover.manifest_hash())
                           : "retire " + absl::StrJoin(leftover.versions(), ", "));
}

}  // namespace

std::vector<Retirement> FindLeftovers(const Wanted& wanted, const Inventory& held,
                                      const v1::ProjectPlan& plan) {
  std::vector<Retirement> leftovers;
  for (int index = plan.datasets_size(); index-- > 0;) {
    const WantedDataset& dataset = wanted[index];
    if (!WasPlanned(plan.datasets(index)) || dataset.ref.revision.empty()) continue;
    AddLeftoversOf(dataset, held, plan.datasets(index), leftovers);
  }
  return leftovers;
}

std::vector<Retirement> PlanLeftovers(std::vector<Retirement> leftovers, const Wanted& wanted,
                                      const Observed& observed, Inventory held,
                                      const call::Caller& caller, const PlanOptions& options,
                                      v1::ProjectPlan& plan) {
  SortReadersFirst(held, leftovers);
  AssumePublished(wanted, observed, plan, held);
  std::map<std::string, int> indexes;
  for (const WantedDataset& dataset : wanted)
    indexes.emplace(dataset.name, static_cast<int>(indexes.size()));
  std::vector<Retirement> planned;
  std::vector<v1::ProjectLeftover> kept;
  for (const Retirement& asked : leftovers) {
    const amp::DatasetRef& pinned = asked.pinned;
    const bool confirmed =
        options.confirmed != nullptr &&
        options.confirmed->Retires(indexes.at(pinned.Dataset()), pinned.revision);
    const bool prune = options.confirmed == nullptr ? options.prune : confirmed;
    // It may be someone's rollout in progress, unless this apply has taken its version.
    const bool candidate = !confirmed && observed.held.VersionsHolding(pinned).empty() &&
                           (HasOwnJobs(held, pinned) || observed.held.IsTagged(pinned));
    const absl::StatusOr<Retirement> decided =
        DecideRetirement(held, caller, asked, options.delete_data);
    if (candidate || !decided.ok()) {
      kept.emplace_back(Describe(asked, held))
          .set_kept_because(candidate
                                ? "it has no version, so retire it by name: " + pinned.ToString()
                                : std::string(decided.status().message()));
      continue;
    }
    v1::ProjectLeftover& leftover = *plan.add_leftovers() = Describe(*decided, held);
    if (prune && (!leftover.only_data() || !decided->tables.empty())) {
      AddRetireStep(leftover);
      *leftover.mutable_deleted_tables() = DescribeTables(held, *decided);
      planned.push_back(*decided);
    }
    held.NoteDeletions(*decided);
  }
  for (v1::ProjectLeftover& leftover : kept) *plan.add_leftovers() = std::move(leftover);
  return planned;
}

}  // namespace ampgw::project
