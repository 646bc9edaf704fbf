#include "server/project/confirmed.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/amp/rules/version.h"
#include "server/project/decide.h"

namespace ampgw::project {
namespace {

// Its fields are the goal's fingerprint, and the number of steps. A step's key is its id.
constexpr char kPlanKey[] = "plan";
// A step's fields. Its terms follow them.
enum Field : size_t { kDone, kAction, kDataset, kSubject, kTerms };

// What the project and the options ask for. No step of the apply changes it.
std::string GoalOf(const Planned& planned, const PlanOptions& options) {
  std::vector<std::string> parts = {
      planned.plan.controller(), absl::StrCat(options.replace, options.prune, options.delete_data)};
  parts.insert(parts.end(), options.allowed.begin(), options.allowed.end());
  for (const WantedDataset& dataset : planned.wanted) {
    parts.push_back(FingerprintOf(dataset));
    const Pins pins = PinsOf(dataset, planned.observed, planned.plan);
    for (const WantedDependency& source : dataset.dependencies) {
      parts.push_back((source.index ? source.ref : pins.at(source.alias)).ToString());
    }
  }
  return FingerprintOf(parts);
}

// A step, with what its checkpoint says of it.
struct Described {
  v1::ProjectStep* step;
  int dataset;
  std::string subject;
  std::set<std::string> terms;
};

std::set<std::string> TermsOf(const v1::DatasetPlan& dataset, const v1::ProjectStep& step) {
  std::set<std::string> terms;
  if (step.action() != v1::PROJECT_ACTION_PUBLISH) return terms;
  if (!step.replaced_hash().empty()) terms.insert("r" + amp::ShortHash(step.replaced_hash()));
  if (dataset.moves_latest()) terms.insert("l" + amp::ShortHash(dataset.previous_hash()));
  return terms;
}

std::set<std::string> TermsOf(const Retirement& retirement) {
  std::set<std::string> terms;
  for (const std::string& version : retirement.versions) terms.insert("v" + version);
  for (const v1::Revision& table : retirement.tables) terms.insert(absl::StrCat("t", table.id()));
  if (const v1::Job* job = retirement.sync_job()) terms.insert(absl::StrCat("j", job->id()));
  if (retirement.heir) terms.insert("h");
  return terms;
}

std::vector<Described> Describe(Planned& planned) {
  std::vector<Described> all;
  std::map<std::string, int> indexes;
  for (int index = 0; index < planned.plan.datasets_size(); ++index) {
    v1::DatasetPlan& dataset = *planned.plan.mutable_datasets(index);
    indexes[dataset.dataset()] = index;
    for (v1::ProjectStep& step : *dataset.mutable_steps()) {
      all.push_back({&step, index, step.version(), TermsOf(dataset, step)});
    }
  }
  auto retirement = planned.retirements.begin();
  for (v1::ProjectLeftover& leftover : *planned.plan.mutable_leftovers()) {
    if (!leftover.has_step()) continue;
    all.push_back({leftover.mutable_step(), indexes.at(leftover.dataset()),
                   leftover.manifest_hash(), TermsOf(*retirement++)});
  }
  return all;
}

v1::ProjectStep StepOf(const v1::DatasetPlan& dataset, v1::ProjectAction action,
                       const std::string& subject) {
  v1::ProjectStep step;
  step.set_dataset(dataset.dataset());
  step.set_action(action);
  step.set_state(v1::PROJECT_STEP_STATE_PENDING);
  const bool retires = action == v1::PROJECT_ACTION_RETIRE;
  step.set_manifest_hash(retires ? subject : dataset.manifest_hash());
  if (!retires) step.set_version(subject);
  const std::string name =
      absl::AsciiStrToLower(absl::StripPrefix(v1::ProjectAction_Name(action), "PROJECT_ACTION_"));
  step.set_description(absl::StrCat(name, subject.empty() ? "" : " ",
                                    retires ? "manifest " + amp::ShortHash(subject) : subject));
  return step;
}

// Why a retirement that the new plan lacks has not been carried out. Empty if it has.
std::string WhyNotRetired(const Planned& planned, const amp::DatasetRef& pinned,
                          const std::set<std::string>& terms) {
  for (const v1::ProjectLeftover& leftover : planned.plan.leftovers()) {
    if (leftover.dataset() == pinned.Dataset() && leftover.manifest_hash() == pinned.revision)
      return leftover.kept_because();
  }
  const inventory::Inventory& held = planned.observed.held;
  const auto is_named = [&terms](const std::string& one) { return terms.contains("v" + one); };
  return std::ranges::any_of(held.VersionsHolding(pinned), is_named) ||
                 held.OwnSyncJob(pinned) != nullptr
             ? "it is no longer superseded"
             : "";
}

}  // namespace

void Confirm(Planned& planned, const PlanOptions& options, Checkpoints& checkpoints) {
  const auto all = Describe(planned);
  checkpoints.Set(kPlanKey, {GoalOf(planned, options), absl::StrCat(all.size())});
  for (const auto& [step, dataset, subject, terms] : all) {
    Checkpoints::Fields fields = {"", absl::StrCat(step->action()), absl::StrCat(dataset), subject};
    fields.insert(fields.end(), terms.begin(), terms.end());
    checkpoints.Set(absl::StrCat(step->id()), std::move(fields));
  }
}

bool IsOpen(const Checkpoints& checkpoints, const v1::ProjectStep& step) {
  const Checkpoints::Fields* fields = checkpoints.Find(absl::StrCat(step.id()));
  return fields != nullptr && !fields->empty() && (*fields)[kDone].empty();
}

std::string NoteDone(Checkpoints& checkpoints, const v1::ProjectStep& step) {
  std::string key = absl::StrCat(step.id());
  Checkpoints::Fields fields = *checkpoints.Find(key);
  fields[kDone] = "1";
  checkpoints.Set(key, std::move(fields));
  return key;
}

absl::StatusOr<Confirmed> Confirmed::From(const Checkpoints& checkpoints) {
  const Checkpoints::Fields* plan = checkpoints.Find(kPlanKey);
  uint32_t count = 0;
  if (plan == nullptr || plan->size() != 2 || !absl::SimpleAtoi(plan->back(), &count)) {
    return DamagedCheckpoints();
  }
  Confirmed confirmed;
  confirmed.goal_ = plan->front();
  for (uint32_t id = 1; id <= count; ++id) {
    const Checkpoints::Fields* fields = checkpoints.Find(absl::StrCat(id));
    int action = 0;
    int dataset = 0;
    if (fields == nullptr || fields->size() < kTerms ||
        !absl::SimpleAtoi((*fields)[kAction], &action) || !v1::ProjectAction_IsValid(action) ||
        !absl::SimpleAtoi((*fields)[kDataset], &dataset) || dataset < 0) {
      return DamagedCheckpoints();
    }
    confirmed.steps_.emplace(dataset, Step{id,
                                           static_cast<v1::ProjectAction>(action),
                                           !(*fields)[kDone].empty(),
                                           (*fields)[kSubject],
                                           {fields->begin() + kTerms, fields->end()}});
  }
  return confirmed;
}

const Confirmed::Step* Confirmed::Find(int dataset, v1::ProjectAction action,
                                       const std::string& subject) const {
  for (auto [at, end] = steps_.equal_range(dataset); at != end; ++at) {
    if (at->second.action == action && at->second.subject == subject) return &at->second;
  }
  return nullptr;
}

void Confirmed::KeepOpenSteps(const Wanted& wanted, v1::ProjectPlan& plan) const {
  for (int index = 0; index < plan.datasets_size(); ++index) {
    v1::DatasetPlan& dataset = *plan.mutable_datasets(index);
    if (!WasPlanned(dataset)) continue;
    const auto is_open = [&](v1::ProjectAction action) {
      const Step* step = Find(index, action);
      return step != nullptr && !step->done;
    };
    std::set<v1::ProjectAction> needed;
    for (const auto start : {v1::PROJECT_ACTION_DEPLOY, v1::PROJECT_ACTION_RESTART}) {
      if (is_open(start) && wanted[index].sync) needed = {start, v1::PROJECT_ACTION_WAIT};
    }
    // Nothing is published without a look at its data, even if an earlier one was enough.
    if (is_open(v1::PROJECT_ACTION_WAIT) ||
        (HasStep(dataset, v1::PROJECT_ACTION_WAIT) && HasStep(dataset, v1::PROJECT_ACTION_PUBLISH)))
      needed.insert(v1::PROJECT_ACTION_WAIT);

    // Someone may have moved `dev` since. Unless nothing else shows the hash, that is left alone.
    if (HasStep(dataset, v1::PROJECT_ACTION_REGISTER) &&
        (is_open(v1::PROJECT_ACTION_REGISTER) || dataset.manifest_hash().empty()))
      needed.insert(v1::PROJECT_ACTION_REGISTER);

    std::vector<v1::ProjectStep> steps;
    for (v1::ProjectStep& step : *dataset.mutable_steps()) {
      if (needed.erase(step.action()) > 0 || step.action() == v1::PROJECT_ACTION_PUBLISH) {
        steps.push_back(std::move(step));
      }
    }
    for (const v1::ProjectAction action : needed) steps.push_back(StepOf(dataset, action, ""));
    std::ranges::stable_sort(steps, {}, &v1::ProjectStep::action);
    dataset.mutable_steps()->Assign(steps.begin(), steps.end());
  }
}

bool Confirmed::Retires(int dataset, const std::string& hash) const {
  const Step* step = Find(dataset, v1::PROJECT_ACTION_RETIRE, hash);
  return step != nullptr && !step->done;
}

absl::StatusOr<std::vector<v1::ProjectStep>> Confirmed::Adopt(Planned& planned,
                                                              const PlanOptions& options) const {
  if (GoalOf(planned, options) != goal_) {
    return absl::FailedPreconditionError(
        "the request, its controller, or a dependency outside the project has changed");
  }
  std::set<uint32_t> adopted;
  for (const auto& [step, dataset, subject, terms] : Describe(planned)) {
    const Step* old = Find(dataset, step->action(), subject);
    const bool repeats =
        old != nullptr && old->done && step->action() == v1::PROJECT_ACTION_REGISTER;
    if (step->action() != v1::PROJECT_ACTION_WAIT && !repeats &&
        (old == nullptr || old->done || !std::ranges::includes(old->terms, terms))) {
      return absl::FailedPreconditionError(
          absl::StrCat(step->dataset(), " has changed, and its step \"", step->description(),
                       "\" is not the one that was planned"));
    }
    step->set_id(old == nullptr || repeats ? 0 : old->id);
    adopted.insert(step->id());
  }

  std::vector<v1::ProjectStep> done;
  for (const auto& [index, old] : steps_) {
    if (old.done || adopted.contains(old.id)) continue;
    if (index >= planned.plan.datasets_size())
      return absl::FailedPreconditionError("it has other datasets");
    if (old.action == v1::PROJECT_ACTION_RETIRE) {
      const amp::DatasetRef pinned = planned.wanted[index].ref.At(old.subject);
      if (const std::string why = WhyNotRetired(planned, pinned, old.terms); !why.empty()) {
        return absl::FailedPreconditionError(
            absl::StrCat(pinned.ToString(), " cannot be retired: ", why));
      }
    }
    done.push_back(StepOf(planned.plan.datasets(index), old.action, old.subject));
    done.back().set_id(old.id);
  }
  return done;
}

}  // namespace ampgw::project
