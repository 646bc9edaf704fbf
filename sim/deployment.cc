#include "sim/deployment.h"

#include "sim/lifecycle.h"

namespace ampsim {
namespace {

constexpr const char* kControllerNode = "controller";
constexpr absl::Duration kFollowDelay = absl::Seconds(1);

// The cause of a failure stays with the part.
void FollowPart(World& world, Job& composite, const std::string& status) {
  if (composite.status == status) return;
  Transition(world, composite, status, {"CHILD_JOB_FAILED", "a child job failed", {}});
}

}  // namespace

Deployment FindDeployment(JobTable& jobs, const Reference& by_hash) {
  const auto find = [&](const char* kind) {
    return jobs.FindByKey(DefaultSpec(kind, by_hash).Key());
  };
  Job* raw = find(kRawJob);
  return {find(kCompositeJob), raw != nullptr ? raw : find(kDerivedJob), find(kGcJob)};
}

Job& ScheduleDeployment(World& world, const JobSpec& spec, const std::string& node) {
  const absl::Time time = world.Stamp();
  const auto schedule_part = [&](const JobSpec& part) -> Job& {
    Job* known = world.db.jobs.FindByKey(part.Key());
    return known != nullptr && known->IsUnderway() ? *known : ScheduleAt(world, part, node, time);
  };
  Job& composite =
      ScheduleAt(world, DefaultSpec(kCompositeJob, spec.dataset), kControllerNode, time);
  schedule_part(spec).composite = composite.id;
  schedule_part(DefaultSpec(kGcJob, spec.dataset));
  return composite;
}

void StopDeployment(World& world, const Deployment& deployment) {
  const auto [composite, materialize, gc] = deployment;
  if (composite != nullptr && composite->IsUnderway()) {
    const bool has_work =
        materialize != nullptr && (materialize->IsActive() || materialize->status == kError);
    Transition(world, *composite, has_work ? kStopRequested : kStopped);
  }
  for (Job* part : {materialize, gc}) {
    if (part == nullptr) continue;
    if (part->status == kError) Transition(world, *part, kCancelled);
    RequestStop(world, *part);
  }
}

void NotifyComposite(World& world, const Job& part, const std::string& status) {
  Job* composite = world.db.jobs.Find(part.composite);
  if (composite == nullptr) return;
  composite->pending_end.reset();
  if (status == kError || status == kStopRequested) return;
  if (status == kScheduled) {
    if (!composite->IsUnderway()) FollowPart(world, *composite, status);
  } else if (status == kStopping) {
    if (composite->status == kStopRequested) FollowPart(world, *composite, status);
  } else if (status == kRunning || !composite->IsActive()) {
    FollowPart(world, *composite, status);
  } else {
    composite->pending_end = {status, world.now + kFollowDelay};
  }
}

bool StepComposite(World& world, Job& composite) {
  if (const std::optional<PendingEnd> end = composite.pending_end) {
    if (world.now >= end->due) FollowPart(world, composite, end->status);
    return true;
  }
  if (composite.status != kScheduled || world.settings.manual) return false;
  Transition(world, composite, kRunning);
  return true;
}

}  // namespace ampsim
