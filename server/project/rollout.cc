#include "server/project/rollout.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/amp/deployment.h"
#include "server/amp/jobs.h"
#include "server/amp/schema.h"
#include "server/async/when_all.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/project/check_publish.h"
#include "server/project/check_sql.h"
#include "server/project/drift.h"
#include "server/project/remove.h"
#include "server/project/writes.h"

namespace ampgw::project {
namespace {

constexpr size_t kGroupsAtOnce = 64;
// It doubles with each round, up to `progress_interval`.
constexpr absl::Duration kFirstRest = absl::Milliseconds(100);
// For this many last looks, the rest stays that short.
constexpr int kQuickLooks = 50;

// For a dependency whose job is starting, or between attempts, to make its tables.
constexpr absl::Duration kLongestWaitForSource = absl::Minutes(2);
constexpr absl::Duration kSourceRetryInterval = absl::Seconds(5);

// Amp takes such an end from the height that the sources have when the job starts.
bool HasRelativeEnd(const WantedDataset& dataset) {
  return dataset.content.derived() && dataset.sync && dataset.sync->behind_head;
}

Task<void> Rest(const Rpcs& rpcs, int round) {
  const absl::Duration rest =
      std::min(kFirstRest * (1 << std::clamp(round, 0, 20)), rpcs.hub.options().progress_interval);
  return async::Sleep(rpcs.upstream.scheduler(), rpcs.upstream.call.cancellation, rest);
}

}  // namespace

Rollout::Rollout(Rpcs rpcs, const WaitOptions& waiting, Reporter& reporter,
                 const v1::ApplyProjectRequest& request, Planned& planned)
    : rpcs_(std::move(rpcs)),
      waiting_(waiting),
      reporter_(reporter),
      request_(request),
      wanted_(planned.wanted),
      observed_(planned.observed),
      plan_(planned.plan),
      retirements_(planned.retirements),
      failures_(observed_.held, reporter),
      gate_(request, planned) {
  for (int index = 0; index < plan_.datasets_size(); ++index) {
    if (!plan_.datasets(index).steps().empty()) groups_[wanted_[index].group].push_back(index);
  }
}

Task<void> Rollout::Run() {
  const absl::Status outcome = co_await RunPhases();
  for (v1::ProjectStep* step : StepsOf(plan_)) {
    if (!gate_.holds() && (step->state() == v1::PROJECT_STEP_STATE_PENDING ||
                           step->state() == v1::PROJECT_STEP_STATE_RUNNING)) {
      reporter_.Set(*step, v1::PROJECT_STEP_STATE_SKIPPED);
    }
  }
  reporter_.Close();
  co_await Try(rpcs_.upstream.call.cancellation.status());
  co_return outcome;
}

Task<void> Rollout::RunPhases() {
  co_await Try(RegisterAll());
  co_await Try(CheckVersions());
  co_await Try(CheckPublishes());
  std::vector<amp::DatasetRef> manifests;
  for (const auto& [number, group] : groups_) {
    for (const int index : group) {
      manifests.push_back(Pinned(index));
      for (const std::string& hash : ReplacedHashes(plan_.datasets(index)))
        manifests.push_back(Pinned(index).At(hash));
    }
  }
  co_await Try(rpcs_.loader().ReadSources(rpcs_.upstream, std::move(manifests)));
  co_await Try(DeployAll());
  if (request_.no_wait()) co_return failure_;
  std::vector<Task<void>> groups;
  groups.reserve(groups_.size());
  for (const auto& [number, group] : groups_) groups.push_back(WaitAndPublish(group));
  for (const absl::Status& outcome :
       co_await Try(async::WhenAll(std::move(groups), kGroupsAtOnce))) {
    failure_.Update(outcome);
  }
  // An error could lose the checks that were sent just before it. The next call meets it again.
  if (gate_.holds()) co_return absl::OkStatus();
  co_await Try(failure_);
  co_return co_await Prune();
}

Task<void> Rollout::RegisterAll() {
  for (int index = 0; index < plan_.datasets_size(); ++index) {
    v1::ProjectStep* step = Find(index, v1::PROJECT_ACTION_REGISTER);
    if (step == nullptr) continue;
    const absl::Status outcome = co_await RegisterOne(index, *step);
    if (!outcome.ok() && !IsLocalFailure(outcome)) co_return outcome;
    failure_.Update(outcome);
  }
  co_return failure_;
}

Task<void> Rollout::RegisterOne(int index, v1::ProjectStep& step) {
  const WantedDataset& dataset = wanted_[index];
  const Pins pins = PinsOf(dataset, observed_, plan_);
  const auto unknown = [](const auto& pin) { return pin.second.revision.empty(); };
  if (std::any_of(pins.begin(), pins.end(), unknown)) co_return absl::OkStatus();

  reporter_.Set(step, v1::PROJECT_STEP_STATE_RUNNING);
  const absl::StatusOr<std::string> hash =
      co_await Register(rpcs_, dataset.name, dataset, pins, step.manifest_hash());
  if (hash.ok()) {
    rpcs_.loader().NoteContent(*hash, PinnedContent(dataset, pins));
    v1::DatasetPlan& entry = *plan_.mutable_datasets(index);
    entry.set_manifest_hash(*hash);
    for (v1::ProjectStep& one : *entry.mutable_steps()) one.set_manifest_hash(*hash);
    reporter_.Set(step, v1::PROJECT_STEP_STATE_DONE);
    co_return absl::OkStatus();
  }
  const v1::ProjectFinding error =
      (co_await Try(LocateErrors(rpcs_.upstream, dataset, pins, hash.status()))).front();
  co_return Fail(step, dataset.At(error.location()),
                 error.reason() == finding::kInvalidSql
                     ? call::Error(hash.status().code(), error.reason(), error.message())
                     : hash.status());
}

Task<void> Rollout::CheckVersions() {
  const Compiled none;
  for (int index = 0; index < plan_.datasets_size(); ++index) {
    v1::ProjectStep* step = Find(index, v1::PROJECT_ACTION_PUBLISH);
    if (step == nullptr || !plan_.datasets(index).known_at_apply()) continue;
    Findings findings(waiting_.allowed);
    co_await Try(CheckTables(rpcs_.upstream, wanted_, observed_, index, request_.replace(), none,
                             plan_, findings));
    v1::ProjectPlan judged;
    std::move(findings).MoveTo(judged);
    if (!judged.has_errors()) continue;
    const v1::ProjectFinding& error = judged.findings(0);
    failure_.Update(Fail(*step, wanted_[index].At(error.location()),
                         call::Error(absl::StatusCode::kFailedPrecondition, error.reason(),
                                     error.message() + ". No job was started")));
  }
  co_return failure_;
}

Task<void> Rollout::CheckPublishes() {
  for (const auto& [number, group] : groups_) {
    for (const auto& [index, dataset, plan, step] : PublicationsOf(group)) {
      const absl::Status outcome = co_await CheckPublish(rpcs_, dataset, step);
      if (!outcome.ok()) co_return Fail(step, dataset.At(dataset.spec.version_location()), outcome);
    }
  }
  co_return absl::OkStatus();
}

bool Rollout::NeedsSourcesCaughtUp(int index) const {
  return HasRelativeEnd(wanted_[index]) ||
         ReadsRefilledTable(observed_.held, Pinned(index).revision);
}

Task<void> Rollout::DeployAll() {
  for (int index = 0; index < plan_.datasets_size(); ++index) {
    const WantedDataset& dataset = wanted_[index];
    v1::ProjectStep* step = FindStart(index);
    if (step == nullptr || !groups_.contains(dataset.group)) continue;
    const auto is_deferred = [this](const WantedDependency& source) {
      return source.index && deferred_.contains(static_cast<int>(*source.index));
    };
    if (NeedsSourcesCaughtUp(index) ||
        std::any_of(dataset.dependencies.begin(), dataset.dependencies.end(), is_deferred)) {
      deferred_.insert(index);
      continue;
    }
    const absl::Status outcome = co_await DeployOne(index, *step);
    if (outcome.ok()) continue;
    if (!IsLocalFailure(outcome)) co_return outcome;
    failure_.Update(outcome);
    groups_.erase(wanted_[index].group);
  }
  co_return absl::OkStatus();
}

// The deploy's own guard waits a few seconds for the tables of a dependency.
Task<void> Rollout::DeployOne(int index, v1::ProjectStep& step) {
  async::Scheduler& scheduler = rpcs_.upstream.scheduler();
  const absl::Time give_up_at =
      scheduler.Now() + std::min(kLongestWaitForSource, waiting_.stall_timeout);
  reporter_.Set(step, v1::PROJECT_STEP_STATE_RUNNING);
  for (;;) {
    const absl::Status outcome = co_await StartJob(rpcs_, wanted_[index], observed_, step);
    if (outcome.ok()) break;
    std::optional<Source> source;
    if (call::HasReason(outcome, reason::kDependencyNotDeployed)) {
      source = co_await Try(FindLateSource(index));
    }
    if (!source) co_return Fail(step, wanted_[index].deploy_place(), outcome);
    if (source->settled || scheduler.Now() >= give_up_at) {
      co_return co_await FailForJob(step, source->index, outcome);
    }
    co_await Try(async::Sleep(scheduler, rpcs_.upstream.call.cancellation, kSourceRetryInterval));
  }
  if (step.has_job()) *Find(index, v1::PROJECT_ACTION_WAIT)->mutable_job() = step.job();
  reporter_.Set(step, v1::PROJECT_STEP_STATE_DONE);
  co_return absl::OkStatus();
}

Task<std::optional<Rollout::Source>> Rollout::FindLateSource(int index) {
  std::optional<Source> late;
  for (const WantedDependency& dependency : wanted_[index].dependencies) {
    if (!dependency.index || !wanted_[*dependency.index].sync) continue;
    const int source = static_cast<int>(*dependency.index);
    const amp::Deployment deployment =
        (co_await Try(rpcs_.loader().FindDeployments(rpcs_.upstream, std::vector{Pinned(source)})))
            .front();
    // It may have made its tables since the deploy was refused.
    if (!late) late = Source{source, /*settled=*/false};
    if (!deployment.revisions.empty()) continue;
    const v1::Job* job = deployment.job();
    // Only for the report.
    if (job != nullptr)
      (co_await failures_.Read(rpcs_.upstream, wanted_[source].name, *job)).IgnoreError();
    co_return Source{source, job != nullptr && amp::IsSettled(job->status())};
  }
  co_return late;
}

Task<void> Rollout::WaitAndPublish(const Group& group) {
  const std::vector<Publication> publications = PublicationsOf(group);
  for (const auto& [index, dataset, plan, step] : publications) {
    if (!gate_.HasFailed(index)) continue;
    co_return Fail(step, dataset.place(),
                   call::Error(absl::StatusCode::kFailedPrecondition, reason::kCheckFailed,
                               "a check failed, so nothing of its group is published"));
  }
  Group waiting = group;
  std::erase_if(waiting, [this](int one) { return Find(one, v1::PROJECT_ACTION_WAIT) == nullptr; });
  const auto set_all = [&](v1::ProjectStepState state) {
    for (const int index : waiting) {
      if (!deferred_.contains(index)) reporter_.Set(*Find(index, v1::PROJECT_ACTION_WAIT), state);
    }
  };
  set_all(v1::PROJECT_STEP_STATE_RUNNING);
  CatchUp catch_up(rpcs_, waiting_, observed_.held, reporter_, failures_);
  const int rounds = co_await Try(WaitFor(catch_up, waiting));
  // While the last caught up, the first may have fallen behind or failed. A second look at a
  // replaced version also shows whether it is moving.
  const auto replaces = [this](int index) {
    return !ReplacedHashes(plan_.datasets(index)).empty();
  };
  const bool replacing = std::any_of(waiting.begin(), waiting.end(), replaces);
  if (replacing) co_await Try(Rest(rpcs_, std::numeric_limits<int>::max()));
  if (replacing || rounds > 1) co_await Try(WaitFor(catch_up, waiting));
  set_all(v1::PROJECT_STEP_STATE_DONE);
  if (!gate_.LetsPass(group, reporter_, rpcs_.upstream.scheduler().Now()) || request_.no_publish())
    co_return absl::OkStatus();

  for (const auto& [index, dataset, plan, step] : publications) {
    const absl::Status outcome =
        co_await CheckLatest(rpcs_.upstream, dataset, observed_, plan, step);
    if (!outcome.ok()) co_return Fail(step, dataset.At(dataset.spec.version_location()), outcome);
  }
  for (const auto& [index, dataset, plan, step] : publications) {
    co_await Try(PublishOne(catch_up, index, step));
  }
  co_return absl::OkStatus();
}

Task<int> Rollout::WaitFor(CatchUp& catch_up, Group waiting) {
  std::set<int> behind(waiting.begin(), waiting.end());
  for (int round = 1;; ++round) {
    catch_up.BeginRound();
    for (const int index : Group(behind.begin(), behind.end())) {
      if (co_await Try(TakeTurn(catch_up, index, behind))) behind.erase(index);
    }
    if (behind.empty()) co_return round;
    if (gate_.IsOverdue(rpcs_.upstream.scheduler().Now())) {
      co_return absl::AbortedError("the next call goes on waiting");
    }
    co_await Try(Rest(rpcs_, round));
  }
}

Task<bool> Rollout::TakeTurn(CatchUp& catch_up, int index, const std::set<int>& behind) {
  const WantedDataset& dataset = wanted_[index];
  v1::ProjectStep& wait = *Find(index, v1::PROJECT_ACTION_WAIT);
  if (deferred_.contains(index)) {
    const bool needs_caught_up = NeedsSourcesCaughtUp(index);
    const auto& awaited = needs_caught_up ? behind : deferred_;
    for (const WantedDependency& source : dataset.dependencies) {
      if (source.index && awaited.contains(static_cast<int>(*source.index))) co_return false;
    }
    v1::ProjectStep& start = *FindStart(index);
    if (needs_caught_up) {
      const absl::StatusOr<bool> may = co_await catch_up.MayDeploy(dataset, plan_.datasets(index));
      if (!may.ok()) co_return Fail(start, dataset.deploy_place(), may.status());
      if (!*may) co_return false;
    }
    co_await Try(DeployOne(index, start));
    deferred_.erase(index);
    reporter_.Set(wait, v1::PROJECT_STEP_STATE_RUNNING);
  }
  const absl::StatusOr<bool> ready =
      co_await catch_up.IsReady(dataset, plan_.datasets(index), wait, /*last=*/false);
  if (ready.ok() || absl::IsCancelled(ready.status())) co_return ready;
  co_return co_await FailForJob(wait, index, ready.status());
}

// The heights are read last, since the replaced version may pass the new one at any moment.
Task<void> Rollout::PublishOne(CatchUp& catch_up, int index, v1::ProjectStep& step) {
  const WantedDataset& dataset = wanted_[index];
  const v1::DatasetPlan& plan = plan_.datasets(index);
  reporter_.Set(step, v1::PROJECT_STEP_STATE_RUNNING);
  for (int looks = 0;; ++looks) {
    operations::Lock lock = co_await Try(rpcs_.operation.LockDataset(rpcs_.upstream, dataset.ref));
    absl::Status outcome = co_await CheckLatest(rpcs_.upstream, dataset, observed_, plan, step);
    absl::StatusOr<bool> ready = true;
    if (v1::ProjectStep* wait = Find(index, v1::PROJECT_ACTION_WAIT);
        wait != nullptr && outcome.ok()) {
      ready = co_await catch_up.IsReady(dataset, plan, *wait, /*last=*/true);
    } else if (outcome.ok() && !waiting_.allowed.contains(reason::kNotDeployed)) {
      outcome = co_await CheckReplacesNoData(rpcs_, dataset, plan);
    }
    if (!ready.ok()) co_return co_await FailForJob(step, index, ready.status());
    if (outcome.ok() && *ready) outcome = co_await Publish(rpcs_, dataset, step);
    if (!outcome.ok()) co_return Fail(step, dataset.At(dataset.spec.version_location()), outcome);
    if (*ready) break;
    lock.reset();
    co_await Try(Rest(rpcs_, looks - kQuickLooks));
  }
  reporter_.Set(step, v1::PROJECT_STEP_STATE_DONE);
  co_return absl::OkStatus();
}

// Hours may have passed since the plan, so it decides again on what Amp holds now.
Task<void> Rollout::Prune() {
  if (retirements_.empty()) co_return absl::OkStatus();
  rpcs_.loader().Forget();
  co_await Try(ReadForRetiring(rpcs_, retirements_, request_.delete_data()));
  auto decided =
      DecideRetirements(rpcs_.held(), rpcs_.caller(), retirements_, request_.delete_data());

  const auto finish = [this](v1::ProjectStep& step, const absl::Status& outcome) {
    if (outcome.ok()) return reporter_.Set(step, v1::PROJECT_STEP_STATE_DONE);
    failure_.Update(Fail(step, {step.dataset(), v1::SourceLocation::default_instance()}, outcome));
  };
  std::vector<Retirement> going;
  std::vector<v1::ProjectStep*> steps;
  size_t index = 0;
  for (v1::ProjectLeftover& leftover : *plan_.mutable_leftovers()) {
    if (!leftover.has_step()) continue;
    const Retirement& named = retirements_[index];
    absl::StatusOr<Retirement>& now = decided[index++];
    reporter_.Set(*leftover.mutable_step(), v1::PROJECT_STEP_STATE_RUNNING);
    if (const absl::Status refusal = now.ok() ? CheckWithin(*now, named) : now.status();
        !refusal.ok()) {
      finish(*leftover.mutable_step(), CannotRetire(rpcs_.upstream, named.pinned, refusal));
      continue;
    }
    going.push_back(*std::move(now));
    steps.push_back(leftover.mutable_step());
  }
  co_await Try(
      Remove(rpcs_, std::move(going), [&](size_t done, const absl::StatusOr<uint64_t>& files) {
        finish(*steps[done], files.status());
      }));
  co_return failure_;
}

absl::Status Rollout::Fail(v1::ProjectStep& step, const Place& place, const absl::Status& error) {
  *step.mutable_error() = ErrorAt(place, error);
  reporter_.Set(step, v1::PROJECT_STEP_STATE_FAILED);
  return call::Error(error.code(), call::InfoOf(error), Describe(step.error()));
}

Task<void> Rollout::FailForJob(v1::ProjectStep& step, int cause, absl::Status error) {
  const Place place{step.dataset(), wanted_[cause].spec.location()};
  if (!absl::IsFailedPrecondition(error) || IsAboutHeights(error))
    co_return Fail(step, place, error);
  // These name their cause and remedy.
  if (!call::HasReason(error, reason::kEndBeforeStart) &&
      !call::HasReason(error, reason::kNotMaterialized)) {
    v1::DiagnoseSyncRequest request;
    request.set_dataset(Pinned(cause).ToString());
    const auto diagnosis = co_await rpcs_.Run<v1::DiagnoseSyncResponse>(request);
    if (diagnosis.ok()) *step.mutable_diagnosis() = *diagnosis;
  }
  Fail(step, place, error).IgnoreError();
  // The responses just before an error can be lost, so the error itself has the diagnosis.
  co_return call::Error(
      absl::StatusCode::kFailedPrecondition,
      call::ErrorInfo{.reason = reason::kRolloutFailed, .controller = rpcs_.upstream.name()},
      absl::StrCat(wanted_[cause].name, " did not catch up, so nothing of its group is published. ",
                   step.has_diagnosis() ? step.diagnosis().advice() + " " : "", "(",
                   error.message(), ")"));
}

v1::ProjectStep* Rollout::Find(int index, v1::ProjectAction action) {
  for (v1::ProjectStep& step : *plan_.mutable_datasets(index)->mutable_steps()) {
    if (step.action() == action) return &step;
  }
  return nullptr;
}

v1::ProjectStep* Rollout::FindStart(int index) {
  v1::ProjectStep* deploy = Find(index, v1::PROJECT_ACTION_DEPLOY);
  return deploy != nullptr ? deploy : Find(index, v1::PROJECT_ACTION_RESTART);
}

std::vector<Rollout::Publication> Rollout::PublicationsOf(const Group& group) {
  std::vector<Publication> publications;
  for (const int index : group) {
    for (v1::ProjectStep& step : *plan_.mutable_datasets(index)->mutable_steps()) {
      if (step.action() != v1::PROJECT_ACTION_PUBLISH) continue;
      publications.push_back({index, wanted_[index], plan_.datasets(index), step});
    }
  }
  return publications;
}

amp::DatasetRef Rollout::Pinned(int index) const {
  return wanted_[index].ref.At(plan_.datasets(index).manifest_hash());
}

}  // namespace ampgw::project
