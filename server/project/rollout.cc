#include "server/project/rollout.h"

#include <algorithm>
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
#include "server/project/check_sql.h"
#include "server/project/retire.h"
#include "server/project/writes.h"

namespace ampgw::project {
namespace {

// Limits the groups, and the datasets of each. The product is the default of `max_queued`.
constexpr size_t kWaitsAtOnce = 64;

// While one dataset catches up, the replaced versions advance and the others may fall behind. So a
// group is checked in rounds, until none had to wait longer than the first of these. If the waits
// stop shrinking, they are the time between two readings, and the second is enough.
constexpr absl::Duration kShortWait = absl::Seconds(5);
constexpr absl::Duration kLongestFinalWait = absl::Minutes(1);

// For a dependency whose job is starting, or between attempts, to make its tables.
constexpr absl::Duration kLongestWaitForSource = absl::Minutes(2);
constexpr absl::Duration kSourceRetryInterval = absl::Seconds(5);

// The error concerns one dataset, and not the call or the controller.
bool IsLocalFailure(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsFailedPrecondition(status) ||
         absl::IsNotFound(status) || absl::IsUnimplemented(status) || amp::IsSqlRefusal(status);
}

}  // namespace

Rollout::Rollout(Rpcs rpcs, const Waiting& waiting, const v1::ApplyProjectRequest& request,
                 Planned& planned)
    : rpcs_(std::move(rpcs)),
      waiting_(waiting),
      reporter_(waiting.reporter),
      request_(request),
      wanted_(planned.wanted),
      observed_(planned.observed),
      plan_(planned.plan) {
  for (int index = 0; index < plan_.datasets_size(); ++index) {
    if (!plan_.datasets(index).steps().empty()) groups_[wanted_[index].group].push_back(index);
  }
}

Task<void> Rollout::Run() {
  const absl::Status outcome = co_await RunPhases();
  for (v1::ProjectStep* step : StepsOf(plan_)) {
    if (step->state() == v1::PROJECT_STEP_STATE_PENDING ||
        step->state() == v1::PROJECT_STEP_STATE_RUNNING) {
      reporter_.Set(*step, v1::PROJECT_STEP_STATE_SKIPPED);
    }
  }
  reporter_.Close();
  co_await Try(rpcs_.upstream.call.cancellation.status());
  co_return outcome;
}

Task<void> Rollout::RunPhases() {
  co_await Try(RegisterAll());
  co_await Try(CheckPublishes());
  co_await Try(DeployAll());
  if (request_.no_wait()) co_return failure_;
  std::vector<Task<void>> groups;
  groups.reserve(groups_.size());
  for (const auto& [number, group] : groups_) groups.push_back(WaitAndPublish(group));
  for (const absl::Status& outcome :
       co_await Try(async::WhenAll(std::move(groups), kWaitsAtOnce))) {
    failure_.Update(outcome);
  }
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
      co_await Register(rpcs_, dataset, pins, step.manifest_hash());
  if (hash.ok()) {
    v1::DatasetPlan& entry = *plan_.mutable_datasets(index);
    entry.set_manifest_hash(*hash);
    for (v1::ProjectStep& one : *entry.mutable_steps()) one.set_manifest_hash(*hash);
    reporter_.Set(step, v1::PROJECT_STEP_STATE_DONE);
    co_return absl::OkStatus();
  }
  if (!dataset.content.derived() || !absl::IsInvalidArgument(hash.status())) {
    co_return Fail(step, dataset.At(dataset.spec.json_location()), hash.status());
  }
  const std::vector<v1::ProjectFinding> errors =
      co_await Try(LocateSqlErrors(rpcs_.upstream, dataset, pins, hash.status()));
  co_return Fail(step, dataset.At(errors.front().location()),
                 call::Error(absl::StatusCode::kInvalidArgument, finding::kInvalidSql,
                             errors.front().message()));
}

Task<void> Rollout::CheckPublishes() {
  for (const auto& [number, group] : groups_) {
    for (const auto& [dataset, plan, step] : PublicationsOf(group)) {
      const absl::Status outcome = co_await CheckPublish(rpcs_, dataset, step);
      if (!outcome.ok()) co_return Fail(step, dataset.At(dataset.spec.version_location()), outcome);
    }
  }
  co_return absl::OkStatus();
}

Task<void> Rollout::DeployAll() {
  for (int index = 0; index < plan_.datasets_size(); ++index) {
    v1::ProjectStep* step = Find(index, v1::PROJECT_ACTION_DEPLOY);
    if (step == nullptr) step = Find(index, v1::PROJECT_ACTION_RESTART);
    if (step == nullptr || !groups_.contains(wanted_[index].group)) continue;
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
    const absl::Status outcome = co_await StartJob(rpcs_, wanted_[index], step);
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
        co_await Try(amp::FindDeployment(rpcs_.upstream, Pinned(source)));
    // It may have made its tables since the deploy was refused.
    if (!late) late = Source{source, /*settled=*/false};
    if (!deployment.revisions.empty()) continue;
    const v1::Job* job = deployment.job();
    co_return Source{source, job != nullptr && amp::IsSettled(job->status())};
  }
  co_return late;
}

Task<void> Rollout::WaitAndPublish(const Group& group) {
  Group waiting = group;
  std::erase_if(waiting, [this](int one) { return Find(one, v1::PROJECT_ACTION_WAIT) == nullptr; });
  co_await Try(WaitFor(std::move(waiting)));
  if (request_.no_publish()) co_return absl::OkStatus();
  const std::vector<Publication> publications = PublicationsOf(group);
  for (const auto& [dataset, plan, step] : publications) {
    const absl::Status outcome =
        co_await CheckLatest(rpcs_.upstream, dataset, observed_, plan, step);
    if (!outcome.ok()) co_return Fail(step, dataset.At(dataset.spec.version_location()), outcome);
  }
  for (const auto& [dataset, plan, step] : publications) {
    reporter_.Set(step, v1::PROJECT_STEP_STATE_RUNNING);
    const absl::Status outcome = co_await Publish(rpcs_, dataset, step);
    if (!outcome.ok()) co_return Fail(step, dataset.At(dataset.spec.version_location()), outcome);
    reporter_.Set(step, v1::PROJECT_STEP_STATE_DONE);
  }
  co_return absl::OkStatus();
}

Task<void> Rollout::WaitFor(Group waiting) {
  const auto set_all = [&](v1::ProjectStepState state) {
    for (const int index : waiting) reporter_.Set(*Find(index, v1::PROJECT_ACTION_WAIT), state);
  };
  set_all(v1::PROJECT_STEP_STATE_RUNNING);
  const call::Subcall part(rpcs_.upstream.scheduler(), rpcs_.upstream.call, absl::InfiniteFuture(),
                           absl::DeadlineExceededError("it has no deadline"));
  for (absl::Duration previous = absl::InfiniteDuration();;) {
    std::vector<Task<absl::Duration>> waits;
    waits.reserve(waiting.size());
    for (const int index : waiting) waits.push_back(WaitForOne(part.call(), index));
    absl::Duration longest;
    absl::Status failure;
    for (const auto& behind : co_await Try(async::WhenAll(std::move(waits), kWaitsAtOnce))) {
      if (behind.ok()) longest = std::max(longest, *behind);
      if (!absl::IsCancelled(behind.status())) failure.Update(behind.status());
    }
    co_await Try(failure);
    co_await Try(part.call().cancellation.status());
    if (longest <= kShortWait || (longest <= kLongestFinalWait && longest >= previous)) break;
    previous = longest;
  }
  for (const int index : waiting) {
    v1::ProjectStep& step = *Find(index, v1::PROJECT_ACTION_WAIT);
    const absl::Status health = co_await RequireHealthyJob(rpcs_.upstream, step.job().id());
    if (!health.ok()) co_return co_await FailForJob(step, index, health);
  }
  set_all(v1::PROJECT_STEP_STATE_DONE);
  co_return absl::OkStatus();
}

Task<absl::Duration> Rollout::WaitForOne(Call part, int index) {
  v1::ProjectStep& step = *Find(index, v1::PROJECT_ACTION_WAIT);
  absl::StatusOr<absl::Duration> behind = co_await CatchUp(
      waiting_, rpcs_.upstream.With(part), wanted_[index], plan_.datasets(index), step);
  if (behind.ok()) co_return behind;
  co_await Try(part.cancellation.status());
  part.cancellation.Cancel(absl::CancelledError("another dataset of its group has failed"));
  co_return co_await FailForJob(step, index, behind.status());
}

Task<void> Rollout::Prune() {
  for (v1::ProjectLeftover& leftover : *plan_.mutable_leftovers()) {
    if (!leftover.has_step()) continue;
    v1::ProjectStep& step = *leftover.mutable_step();
    reporter_.Set(step, v1::PROJECT_STEP_STATE_RUNNING);
    const amp::DatasetRef dataset =
        co_await Try(amp::ParseDataset(leftover.dataset(), amp::RevisionRule::kNone));
    const RetireOptions options{
        .delete_data = request_.delete_data(),
        .versions = {leftover.versions().begin(), leftover.versions().end()}};
    const absl::Status outcome =
        (co_await Retire(rpcs_, dataset.At(leftover.manifest_hash()), options)).status();
    if (outcome.ok() || absl::IsNotFound(outcome)) {
      reporter_.Set(step, v1::PROJECT_STEP_STATE_DONE);
      continue;
    }
    const absl::Status error =
        Fail(step, {leftover.dataset(), v1::SourceLocation::default_instance()}, outcome);
    if (!IsLocalFailure(error)) co_return error;
    failure_.Update(error);
  }
  co_return failure_;
}

absl::Status Rollout::Fail(v1::ProjectStep& step, const Place& place, const absl::Status& error) {
  *step.mutable_error() = ErrorAt(place, error);
  reporter_.Set(step, v1::PROJECT_STEP_STATE_FAILED);
  return call::Error(error.code(), call::InfoOf(error), Describe(step.error()));
}

Task<void> Rollout::FailForJob(v1::ProjectStep& step, int cause, absl::Status error) {
  const Place place{step.dataset(), wanted_[cause].spec.location()};
  if (!absl::IsFailedPrecondition(error)) co_return Fail(step, place, error);
  // These name their cause and remedy, and the second can be about the replaced version's job.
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

std::vector<Rollout::Publication> Rollout::PublicationsOf(const Group& group) {
  std::vector<Publication> publications;
  for (const int index : group) {
    for (v1::ProjectStep& step : *plan_.mutable_datasets(index)->mutable_steps()) {
      if (step.action() != v1::PROJECT_ACTION_PUBLISH) continue;
      publications.push_back({wanted_[index], plan_.datasets(index), step});
    }
  }
  return publications;
}

amp::DatasetRef Rollout::Pinned(int index) const {
  return wanted_[index].ref.At(plan_.datasets(index).manifest_hash());
}

}  // namespace ampgw::project
