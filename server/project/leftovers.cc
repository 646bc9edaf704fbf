#include "server/project/leftovers.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/version.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/project/decide.h"

namespace ampgw::project {
namespace {

// Such as `acme/gas, acme/fees and 2 more`. Only datasets that the caller may read are named.
std::string NamesFor(const call::Caller& caller, const std::set<std::string>& datasets) {
  constexpr size_t kMaxNames = 5;
  std::vector<std::string> names;
  for (const std::string& dataset : datasets) {
    if (names.size() < kMaxNames && caller.MayRead(dataset)) names.push_back(dataset);
  }
  const size_t more = datasets.size() - names.size();
  if (names.empty())
    return absl::StrCat(more, more == 1 ? " dataset" : " datasets", " of other namespaces");
  return absl::StrCat(absl::StrJoin(names, ", "),
                      more == 0 ? "" : absl::StrCat(" and ", more, " more"));
}

std::set<std::string> DeployedReadersOf(const Retirement& retirement, const Usage& usage,
                                        const std::set<std::string>& gone) {
  std::vector<Reader> readers = usage.ReadersOf(retirement.pinned);
  if (retirement.versions.empty()) {
    const std::vector<Reader>& unresolved = usage.ReadersOf(retirement.pinned.At(""));
    readers.insert(readers.end(), unresolved.begin(), unresolved.end());
  }
  const std::vector<std::string>& versions = retirement.versions;
  std::set<std::string> names;
  for (const Reader& reader : readers) {
    const bool harmed = retirement.whole ||
                        std::count(versions.begin(), versions.end(), reader.declared_revision) > 0;
    if (reader.deployed && harmed && !gone.contains(reader.pinned.ToString())) {
      names.insert(reader.pinned.Dataset());
    }
  }
  return names;
}

void AddLeftoversOf(const WantedDataset& wanted, const Observed& observed,
                    const v1::DatasetPlan& plan, std::vector<Retirement>& leftovers) {
  const v1::ListDatasetVersionsResponse& list = observed.VersionsOf(wanted.name);
  std::set<std::string> moved;
  for (const v1::ProjectStep& step : plan.steps()) moved.insert(step.version());
  const std::string version_key = amp::VersionSortKey(wanted.ref.revision);
  const auto is_newer = [&version_key](const std::string& version) {
    return amp::VersionSortKey(version) > version_key;
  };
  // Only by taking the highest version does the project supersede those above its own.
  const bool keeps_newer = !list.versions().empty() &&
                           !moved.contains(list.versions(0).version()) &&
                           list.versions(0).manifest_hash() != plan.manifest_hash();

  for (const std::string& hash : observed.HashesOf(wanted.name)) {
    if (hash == plan.manifest_hash() || (!plan.moves_latest() && hash == list.latest_hash()))
      continue;
    Retirement leftover{wanted.ref.At(hash), observed.VersionsHolding(wanted.ref.At(hash))};
    std::erase_if(leftover.versions, [&moved](const auto& one) { return moved.contains(one); });
    if (keeps_newer && !leftover.versions.empty() && is_newer(leftover.versions.front())) continue;
    const std::vector<v1::Job>& jobs = observed.JobsOf(hash);
    const auto is_own = [&wanted](const v1::Job& job) { return job.dataset() == wanted.name; };
    if (!leftover.versions.empty() || std::any_of(jobs.begin(), jobs.end(), is_own)) {
      leftovers.push_back(std::move(leftover));
    }
  }
}

v1::ProjectLeftover& AddLeftover(const Retirement& retirement, const Observed& observed,
                                 v1::ProjectPlan& plan) {
  v1::ProjectLeftover& leftover = *plan.add_leftovers();
  leftover.set_dataset(retirement.pinned.Dataset());
  leftover.set_manifest_hash(retirement.pinned.revision);
  leftover.mutable_versions()->Add(retirement.versions.begin(), retirement.versions.end());
  if (const v1::Job* job = observed.OwnSyncJob(retirement.pinned)) *leftover.mutable_job() = *job;
  return leftover;
}

void AddRetireStep(v1::ProjectLeftover& leftover) {
  v1::ProjectStep& step = *leftover.mutable_step();
  step.set_dataset(leftover.dataset());
  step.set_action(v1::PROJECT_ACTION_RETIRE);
  step.set_state(v1::PROJECT_STEP_STATE_PENDING);
  step.set_manifest_hash(leftover.manifest_hash());
  step.set_description(leftover.versions().empty()
                           ? absl::StrCat("retire manifest ", ShortHash(leftover.manifest_hash()))
                           : absl::StrCat("retire ", absl::StrJoin(leftover.versions(), ", ")));
}

}  // namespace

absl::Status CheckUnused(const Retirement& retirement, const Observed& observed, const Usage& usage,
                         const call::Caller& caller, const std::set<std::string>& gone) {
  if (!observed.all_jobs.ok()) {
    return call::Error(absl::StatusCode::kPermissionDenied, call::InfoOf(observed.all_jobs),
                       "Amp's token may not list all jobs, so its readers are not known");
  }
  const auto refuse = [](absl::string_view reason, absl::string_view why) {
    return call::Error(absl::StatusCode::kFailedPrecondition, reason, why);
  };
  if (const auto readers = DeployedReadersOf(retirement, usage, gone); !readers.empty()) {
    return refuse(reason::kHasReaders,
                  absl::StrCat("a deployed revision of ", NamesFor(caller, readers), " reads it"));
  }
  if (!retirement.whole) return absl::OkStatus();
  const std::string& hash = retirement.pinned.revision;
  std::set<std::string> sharers;
  for (const v1::Job& job : observed.JobsOf(hash)) sharers.insert(job.dataset());
  if (const auto holders = usage.holders.find(hash); holders != usage.holders.end()) {
    sharers.insert(holders->second.begin(), holders->second.end());
  }
  sharers.erase(retirement.pinned.Dataset());
  if (sharers.empty()) return absl::OkStatus();
  return refuse(
      reason::kManifestInUse,
      absl::StrCat("it shares its manifest, and so its tables, with ", NamesFor(caller, sharers)));
}

std::vector<Retirement> FindLeftovers(const Wanted& wanted, const Observed& observed,
                                      const v1::ProjectPlan& plan) {
  std::vector<Retirement> leftovers;
  for (int index = plan.datasets_size(); index-- > 0;) {
    const WantedDataset& dataset = wanted[index];
    if (!WasPlanned(plan.datasets(index)) || dataset.ref.revision.empty()) continue;
    AddLeftoversOf(dataset, observed, plan.datasets(index), leftovers);
  }
  return leftovers;
}

void PlanLeftovers(std::vector<Retirement> leftovers, const Wanted& wanted,
                   const Observed& observed, const Usage& usage, const call::Caller& caller,
                   bool prune, v1::ProjectPlan& plan) {
  // The project may name an old version of one of its own datasets.
  std::map<std::string, std::string> needed_by;
  for (const WantedDataset& dataset : wanted) {
    for (const auto& [alias, pin] : PinsOf(dataset, observed, plan)) {
      needed_by.emplace(pin.ToString(), dataset.name);
    }
  }
  std::set<std::string> gone;
  const auto why_kept = [&](const Retirement& leftover) {
    const auto needed = needed_by.find(leftover.pinned.ToString());
    if (needed != needed_by.end()) return absl::StrCat(needed->second, " depends on it");
    return std::string(CheckUnused(leftover, observed, usage, caller, gone).message());
  };
  // One pass is enough unless the graph has changed its shape since the leftovers were made.
  for (size_t before = SIZE_MAX; leftovers.size() < before;) {
    before = leftovers.size();
    std::vector<Retirement> kept;
    for (Retirement& leftover : leftovers) {
      if (!why_kept(leftover).empty()) {
        kept.push_back(std::move(leftover));
        continue;
      }
      gone.insert(leftover.pinned.ToString());
      v1::ProjectLeftover& entry = AddLeftover(leftover, observed, plan);
      if (prune) AddRetireStep(entry);
    }
    leftovers = std::move(kept);
  }
  for (const Retirement& leftover : leftovers) {
    AddLeftover(leftover, observed, plan).set_kept_because(why_kept(leftover));
  }
}

}  // namespace ampgw::project
