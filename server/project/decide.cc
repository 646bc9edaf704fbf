#include "server/project/decide.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/latest.h"
#include "server/amp/rules/version.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"
#include "server/diagnosis/actions.h"
#include "server/operations/rights.h"
#include "server/project/drift.h"

namespace ampgw::project {
namespace {

constexpr size_t kMaxExplanations = 10;

// Plans one dataset, after its dependencies.
class DatasetDecision {
 public:
  DatasetDecision(const WantedDataset& wanted, const Observed& observed, Pins pins,
                  const std::set<std::string>& started, Findings& findings, v1::DatasetPlan& plan)
      : wanted_(wanted),
        observed_(observed),
        held_(observed.held),
        versions_(observed.held.VersionsOf(wanted.name)),
        pins_(std::move(pins)),
        started_(started),
        findings_(findings),
        plan_(plan) {}

  void Run(const call::Caller& caller, bool replace) {
    plan_.set_manifest_hash(Match());
    const std::vector<std::string> tags = TagsToSet(replace);
    // A job alone does not show that the manifest still belongs to the dataset.
    if (hash().empty() || !held_.IsTagged(pinned())) {
      AddStep(v1::PROJECT_ACTION_REGISTER, "register the manifest");
    }
    if (wanted_.sync) {
      AddJobSteps(caller, !tags.empty());
    } else if (!tags.empty() && wanted_.content.has_tables_to_fill() &&
               plan_.previous_hash() != hash() && held_.IsDeployed(plan_.previous_hash())) {
      AddUndeployedSteps();
    }
    for (const std::string& version : tags) AddPublish(version);
    for (const v1::ProjectCheck& check : wanted_.spec.checks()) {
      if (!tags.empty()) plan_.add_checks(check.name());
    }
    WarnOfLostTables();
    Explain();
  }

 private:
  const std::string& hash() const { return plan_.manifest_hash(); }
  amp::DatasetRef pinned() const { return wanted_.ref.At(hash()); }
  bool IsTarget(const std::string& other) const { return !other.empty() && other == hash(); }

  // A dependency that is declared by version is the same if that version holds the same hash.
  bool ReadsPin(const Content& stored, const std::string& alias) const {
    const auto declared = stored.dependencies.find(alias);
    if (declared == stored.dependencies.end()) return false;
    const auto ref = amp::ParseDataset(declared->second, amp::RevisionRule::kRequired);
    const amp::DatasetRef& pin = pins_.at(alias);
    return ref.ok() && ref->Dataset() == pin.Dataset() && !pin.revision.empty() &&
           held_.HashOf(*ref) == pin.revision;
  }

  bool HasWantedContent(const std::string& candidate) const {
    const amp::Shared<Content>& stored = held_.At(candidate).content;
    return stored != nullptr && stored->dependencies.size() == pins_.size() &&
           std::all_of(pins_.begin(), pins_.end(),
                       [&](const auto& pin) { return ReadsPin(*stored, pin.first); }) &&
           amp::Differences(*stored, wanted_.content).empty();
  }

  // Whether it names a dependency by a version that has moved. Its tables may then have been
  // computed from what that version held before.
  bool PinsMovedVersion(const std::string& candidate) const {
    const auto& dependencies = held_.At(candidate).content->dependencies;
    return std::any_of(dependencies.begin(), dependencies.end(), [this](const auto& dependency) {
      const auto ref = amp::ParseDataset(dependency.second, amp::RevisionRule::kRequired);
      const v1::DatasetVersion* version = ref.ok() ? held_.FindVersion(*ref) : nullptr;
      return version != nullptr &&
             call::FromProto(version->updated_at()) != call::FromProto(version->created_at());
    });
  }

  // The stored manifest to use, or empty if a new one is needed.
  std::string Match() const {
    std::vector<std::string> matches = held_.HashesOf(wanted_.name);
    matches.insert(matches.begin(), held_.HashOf(wanted_.ref));
    std::erase_if(matches, [this](const std::string& one) { return !HasWantedContent(one); });
    if (matches.empty()) return "";
    if (!PinsMovedVersion(matches.front())) return matches.front();
    // An apply that replaces versions was cut between a dependency's tag and this dataset's.
    for (const std::string& match : matches) {
      const bool deployed = held_.OwnSyncJob(wanted_.ref.At(match)) != nullptr;
      if (deployed && !PinsMovedVersion(match)) return match;
    }
    return matches.front();
  }

  // Also notes which published version gives way.
  std::vector<std::string> TagsToSet(bool replace) {
    const std::string& version = wanted_.ref.revision;
    if (version.empty()) return {};
    std::vector<std::string> tags;
    if (const std::string held = held_.HashOf(wanted_.ref); !IsTarget(held)) {
      tags.push_back(version);
      if (!held.empty()) SetPrevious(version, held);
    }
    if (IsTarget(versions_.latest_hash())) return tags;
    if (tags.empty() || !amp::MovesLatest(versions_, version, hash())) {
      // Registering the highest version always moves it.
      const std::string& highest = versions_.versions(0).version();
      if (highest != version && !replace) return tags;
      tags.push_back(highest);
    }
    plan_.set_moves_latest(true);
    if (!versions_.latest_hash().empty()) SetPrevious(versions_.latest(), versions_.latest_hash());
    return tags;
  }

  void SetPrevious(const std::string& version, const std::string& previous_hash) {
    plan_.set_previous_version(version);
    plan_.set_previous_hash(previous_hash);
  }

  v1::ProjectStep& AddStep(v1::ProjectAction action, std::string description) {
    v1::ProjectStep& step = *plan_.add_steps();
    step.set_dataset(wanted_.name);
    step.set_action(action);
    step.set_state(v1::PROJECT_STEP_STATE_PENDING);
    step.set_description(std::move(description));
    step.set_manifest_hash(hash());
    return step;
  }

  // The project deploys nothing, but readers have data now.
  void AddUndeployedSteps() {
    const v1::Job* job = held_.WriterOf(hash());
    if (job != nullptr && (amp::IsMeantToRun(*job) || job->status() == v1::JOB_STATUS_COMPLETED)) {
      AddStep(v1::PROJECT_ACTION_WAIT, "wait " + Goal());
      return;
    }
    findings_.ErrorUnlessAllowed(
        wanted_.deploy_place(), reason::kNotDeployed,
        absl::StrCat(
            "it replaces ", PreviousName(),
            ", which is deployed, but no job will fill its own tables, so queries would fail"));
  }

  void AddJobSteps(const call::Caller& caller, bool publishes) {
    const v1::Job* job = held_.OwnSyncJob(pinned());
    const auto is_refilled = [this](const std::string& source) {
      return started_.contains(source);
    };
    JobDecision decision =
        DecideJob(*wanted_.sync, job, !publishes, observed_.dead_workers,
                  job == nullptr ? "" : WhyStartAgain(held_, *job, observed_.at, is_refilled));
    if (decision.action == v1::PROJECT_ACTION_DEPLOY) {
      if (const v1::Job* other = FindSharedJob(held_, wanted_, hash())) {
        findings_.Warn(wanted_.place(), finding::kSharedTables, DescribeSharedJob(*other, caller));
        decision = {};
        job = caller.view().Shows(other->dataset()) ? other : nullptr;
      }
    }
    const int first = plan_.steps_size();
    if (decision.action != v1::PROJECT_ACTION_UNSPECIFIED) {
      AddStep(decision.action,
              absl::StrCat(decision.action == v1::PROJECT_ACTION_RESTART ? "restart" : "deploy",
                           decision.why.empty() ? "" : ": ", decision.why));
      plan_.set_syncs_again(job == nullptr && !held_.At(hash()).HasActiveTables() &&
                            !plan_.previous_hash().empty());
    } else if (job != nullptr && job->status() == v1::JOB_STATUS_ERROR) {
      findings_.Warn(wanted_.place(), finding::kJobFailing,
                     absl::StrCat("job ", job->id(), " is in ERROR, and Amp is retrying it"));
    }
    if (publishes || StartsJob(plan_)) AddStep(v1::PROJECT_ACTION_WAIT, "wait " + Goal());
    for (int index = first; job != nullptr && index < plan_.steps_size(); ++index) {
      *plan_.mutable_steps(index)->mutable_job() = amp::RefOf(*job);
    }
  }

  void WarnOfLostTables() {
    const std::string lost = LostTables(held_, hash(), observed_.at);
    if (lost.empty()) return;
    if (!StartsJob(plan_)) {
      return findings_.Warn(wanted_.place(), finding::kTableMissing,
                            lost +
                                ", so queries fail, and this project does not start the job that "
                                "fills it. See ampgw status");
    }
    for (const std::string& table : inventory::MissingTables(held_, hash())) {
      std::string message = absl::StrCat(
          "table ", table,
          " will be filled from its first block, and queries get only part of it meanwhile");
      if (const v1::Revision* old =
              inventory::FindRevision(held_.At(hash()), table, /*active=*/false)) {
        absl::StrAppend(&message, ". To keep its data, first run: ",
                        advice::CommandFor(diagnosis::OnRevision(v1::ACTION_KIND_ACTIVATE_REVISION,
                                                                 *old, pinned())));
      }
      findings_.Warn(wanted_.place(), finding::kTableRefilled, message);
    }
  }

  std::string Goal() const {
    const v1::ProjectReady& ready = wanted_.spec.ready();
    const amp::SyncOptions sync = wanted_.sync.value_or(amp::SyncOptions());
    std::vector<std::string> parts;
    if (ready.has_lag()) {
      parts.push_back("for a lag of " + absl::FormatDuration(call::FromProto(ready.lag())));
    } else if (ready.has_block() || sync.end_block) {
      parts.push_back(
          absl::StrCat("for block ", ready.has_block() ? ready.block() : *sync.end_block));
    } else if (sync.behind_head) {
      parts.emplace_back("until the job completes");
    }
    std::vector<std::string> others;
    if (held_.WriterOf(plan_.previous_hash()) != nullptr) others.push_back(PreviousName());
    if (!pins_.empty() && !sync.end_block && !sync.behind_head) others.emplace_back("its sources");
    if (!others.empty())
      parts.push_back("until it has caught up with " + absl::StrJoin(others, " and "));
    return parts.empty() ? "until it has data" : absl::StrJoin(parts, ", and ");
  }

  std::string PreviousName() const {
    return plan_.previous_version().empty() ? "latest" : plan_.previous_version();
  }

  void AddPublish(const std::string& version) {
    std::string held = held_.HashOf(wanted_.ref.At(version));
    if (IsTarget(held)) held.clear();
    v1::ProjectStep& step =
        AddStep(v1::PROJECT_ACTION_PUBLISH,
                absl::StrCat("publish ", version, held.empty() ? "" : " in place of manifest ",
                             amp::ShortHash(held)));
    step.set_version(version);
    step.set_replaced_hash(std::move(held));
  }

  std::vector<std::string> ChangesFrom(const Content& previous) {
    std::vector<std::string> changes;
    for (const auto& [alias, pin] : pins_) {
      if (ReadsPin(previous, alias)) continue;
      const bool added = !previous.dependencies.contains(alias);
      if (!added) plan_.add_changed_dependencies(pin.Dataset());
      changes.push_back(
          absl::StrCat("its dependency ", pin.Dataset(), added ? " is new" : " changes"));
    }
    for (const auto& [alias, reference] : previous.dependencies) {
      if (!pins_.contains(alias)) changes.push_back(absl::StrCat("alias ", alias, " is removed"));
    }
    for (std::string& one : amp::Differences(previous, wanted_.content))
      changes.push_back(std::move(one));
    if (const size_t count = changes.size(); count > kMaxExplanations) {
      changes.resize(kMaxExplanations);
      changes.push_back(absl::StrCat("and ", count - kMaxExplanations, " more changes"));
    }
    return changes;
  }

  void Explain() {
    if (const amp::Shared<Content>& previous = held_.At(plan_.previous_hash()).content) {
      for (std::string& one : ChangesFrom(*previous)) plan_.add_explanations(std::move(one));
    } else if (versions_.versions().empty()) {
      plan_.add_explanations("it has no version yet");
    }
    if (plan_.syncs_again()) {
      plan_.add_explanations(
          "all of its tables sync again, since tables belong to the manifest's hash");
    } else if (plan_.steps().empty() && !IsTarget(versions_.latest_hash())) {
      plan_.add_explanations("it is published, but latest serves another manifest");
    } else if (plan_.steps().empty()) {
      plan_.add_explanations(wanted_.sync ? "its content and its job are as the project says"
                                          : "its content is as the project says");
    } else if (!hash().empty() && HasStep(plan_, v1::PROJECT_ACTION_PUBLISH)) {
      plan_.add_explanations(absl::StrCat("manifest ", amp::ShortHash(hash()),
                                          " has this content, and keeps its data"));
    }
    const amp::Shared<Content>& stored = held_.At(hash()).content;
    if (stored == nullptr) return;
    for (const auto& [path, value] : wanted_.content.unknown_settings) {
      if (stored->unknown_settings.contains(path)) continue;
      findings_.Warn(wanted_.At(wanted_.spec.json_location()), finding::kUnknownKey,
                     absl::StrCat("the manifest that Amp holds has no key ", path,
                                  ", which does not count as a change"));
    }
  }

  const WantedDataset& wanted_;
  const Observed& observed_;
  const inventory::Inventory& held_;
  const v1::ListDatasetVersionsResponse& versions_;
  const Pins pins_;
  // The manifests whose jobs the plan starts so far.
  const std::set<std::string>& started_;
  Findings& findings_;
  v1::DatasetPlan& plan_;
};

}  // namespace

v1::ProjectPlan Decide(const Wanted& wanted, const Observed& observed, const call::Caller& caller,
                       bool replace, Findings& findings) {
  v1::ProjectPlan plan;
  std::set<std::string> started;
  for (const WantedDataset& dataset : wanted) {
    v1::DatasetPlan& entry = *plan.add_datasets();
    entry.set_dataset(dataset.name);
    entry.set_version(dataset.ref.revision);
    entry.set_group(dataset.group);
    bool usable = dataset.usable;
    for (const WantedDependency& dependency : dataset.dependencies) {
      if (!dependency.index) {
        const absl::Status& found = observed.outside.at(dependency.ref.ToString()).status();
        usable = findings.Check(dataset.At(dependency.location), found) && usable;
        continue;
      }
      const std::string& name = wanted[*dependency.index].name;
      const auto& listed = entry.dependencies();
      if (std::count(listed.begin(), listed.end(), name) == 0) entry.add_dependencies(name);
      usable = usable && WasPlanned(plan.datasets(static_cast<int>(*dependency.index)));
    }
    if (!usable) {
      entry.add_explanations("it cannot be planned: it or a dependency has an error");
      continue;
    }
    DatasetDecision(dataset, observed, PinsOf(dataset, observed, plan), started, findings, entry)
        .Run(caller, replace);
    if (StartsJob(entry)) started.insert(entry.manifest_hash());
  }
  return plan;
}

JobDecision DecideJob(const amp::SyncOptions& sync, const v1::Job* job, bool published,
                      const std::set<std::string>& dead_workers,
                      const std::string& why_start_again) {
  if (job == nullptr) return {v1::PROJECT_ACTION_DEPLOY, ""};
  const std::string state = absl::StrCat("job ", job->id(), " is ", job->status_text());
  const JobDecision leave{v1::PROJECT_ACTION_UNSPECIFIED, state};
  if (job->status() == v1::JOB_STATUS_COMPLETED) {
    if (!why_start_again.empty()) return {v1::PROJECT_ACTION_DEPLOY, why_start_again};
    // The other options made no difference to the data.
    const amp::SyncOptions ended = amp::EndOf(*job);
    const bool enough = sync.end_block ? ended.end_block >= sync.end_block
                                       : sync.behind_head && ended.behind_head == sync.behind_head;
    return enough ? leave : JobDecision{v1::PROJECT_ACTION_DEPLOY, state + " with another end"};
  }
  if (amp::IsSettled(job->status())) return {v1::PROJECT_ACTION_DEPLOY, state};
  if (amp::IsStopping(*job)) return {v1::PROJECT_ACTION_RESTART, state};
  const bool failing = job->status() == v1::JOB_STATUS_ERROR;
  if (dead_workers.contains(job->node_id())) {
    return {failing ? v1::PROJECT_ACTION_DEPLOY : v1::PROJECT_ACTION_RESTART,
            absl::StrCat("job ", job->id(), " is on the dead worker ", job->node_id())};
  }
  const std::string difference = amp::OptionsDifference(sync, *job);
  if (!difference.empty()) {
    return {failing ? v1::PROJECT_ACTION_DEPLOY : v1::PROJECT_ACTION_RESTART,
            absl::StrCat("job ", job->id(), " has other options (", difference, ")")};
  }
  if (!why_start_again.empty())
    return {failing ? v1::PROJECT_ACTION_DEPLOY : v1::PROJECT_ACTION_RESTART, why_start_again};
  return failing && !published ? JobDecision{v1::PROJECT_ACTION_DEPLOY, state} : leave;
}

const v1::Job* FindSharedJob(const inventory::Inventory& held, const WantedDataset& dataset,
                             const std::string& hash) {
  for (const auto& [id, job] : held.At(hash).jobs) {
    if (!amp::IsSyncJob(job) || job.dataset() == dataset.name) continue;
    const bool enough =
        DecideJob(*dataset.sync, &job, true).action == v1::PROJECT_ACTION_UNSPECIFIED &&
        inventory::MissingTables(held, hash).empty();
    if (!amp::IsSettled(job.status()) || (enough && &job == held.WriterOf(hash))) return &job;
  }
  return nullptr;
}

std::string DescribeSharedJob(const v1::Job& job, const call::Caller& caller) {
  return absl::StrCat(operations::JobShownIn(caller.view(), job),
                      " fills its tables, since the two have the same manifest");
}

Pins PinsOf(const WantedDataset& dataset, const Observed& observed, const v1::ProjectPlan& plan) {
  Pins pins;
  for (const WantedDependency& dependency : dataset.dependencies) {
    std::string hash;
    if (dependency.index) {
      hash = plan.datasets(static_cast<int>(*dependency.index)).manifest_hash();
    } else if (const auto& found = observed.outside.at(dependency.ref.ToString()); found.ok()) {
      hash = (*found)->manifest_hash();
    }
    pins.emplace(dependency.alias, dependency.ref.At(hash));
  }
  return pins;
}

Content PinnedContent(const WantedDataset& dataset, const Pins& pins) {
  Content content = dataset.content;
  for (const auto& [alias, pin] : pins) content.dependencies[alias] = pin.ToString();
  return content;
}

bool WasPlanned(const v1::DatasetPlan& dataset) {
  return !dataset.manifest_hash().empty() || !dataset.steps().empty();
}

bool HasStep(const v1::DatasetPlan& dataset, v1::ProjectAction action) {
  return std::any_of(dataset.steps().begin(), dataset.steps().end(),
                     [action](const v1::ProjectStep& step) { return step.action() == action; });
}

bool StartsJob(const v1::DatasetPlan& dataset) {
  return HasStep(dataset, v1::PROJECT_ACTION_DEPLOY) ||
         HasStep(dataset, v1::PROJECT_ACTION_RESTART);
}

bool PublishesNewData(const v1::DatasetPlan& dataset) {
  return dataset.moves_latest() || !ReplacedHashes(dataset).empty();
}

bool MustCatchUp(const inventory::Inventory& held, const v1::DatasetPlan& dataset) {
  const amp::DatasetRef pinned = inventory::RefTo(dataset.dataset(), dataset.manifest_hash());
  return PublishesNewData(dataset) ||
         (HasStep(dataset, v1::PROJECT_ACTION_PUBLISH) && held.VersionsHolding(pinned).empty());
}

std::set<std::string> ReplacedHashes(const v1::DatasetPlan& dataset) {
  std::set<std::string> hashes = {dataset.previous_hash()};
  for (const v1::ProjectStep& step : dataset.steps()) hashes.insert(step.replaced_hash());
  hashes.erase("");
  hashes.erase(dataset.manifest_hash());
  return hashes;
}

}  // namespace ampgw::project
