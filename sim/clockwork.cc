#include "sim/clockwork.h"

#include <algorithm>

#include "sim/deployment.h"
#include "sim/lifecycle.h"
#include "sim/materialize.h"

namespace ampsim {
namespace {

constexpr absl::Duration kStep = absl::Milliseconds(100);
constexpr absl::Duration kGcPeriod = absl::Hours(1);

// Returns false if the job only waits for something other than time.
bool StepJob(World& world, Job& job) {
  if (job.spec.kind == kCompositeJob) return StepComposite(world, job);
  Worker* worker = world.RunningWorker(job.node);
  if (worker == nullptr || world.settings.manual) return false;
  if (job.status == kScheduled) {
    Transition(world, job, kRunning);
    OpenTables(world, job);
  } else if (job.status == kRunning) {
    if (job.spec.FillsTables()) return Materialize(world, job, *worker, kStep);
    Transition(world, job, kCompleted);
  } else if (job.status == kStopRequested) {
    Transition(world, job, kStopping);
  } else if (job.stop_heard_by == worker->run) {
    Transition(world, job, kStopped);
  } else {
    return false;  // A stop that the worker found on its return is never finished.
  }
  return true;
}

// Returns whether any job changed.
bool Sweep(World& world) {
  JobTable& jobs = world.db.jobs;
  const absl::Time last_write = world.last_stamp;
  for (const int64_t id : jobs.WithStatus(kError)) {
    Job& job = *jobs.Find(id);
    if (job.held) continue;
    const RetryPolicy& retry = job.spec.retry;
    if (retry.max_attempts && job.attempts >= *retry.max_attempts) {
      TransitionSilently(world, job, kFatal);
    } else if (world.now >= job.updated + retry.DelayAfter(job.attempts)) {
      Transition(world, job, kScheduled);
    }
  }
  for (const int64_t id : jobs.Periodic()) {
    Job& job = *jobs.Find(id);
    const bool recurs = job.status == kCompleted || job.status == kFatal;
    if (recurs && world.now >= job.updated + kGcPeriod) Transition(world, job, kScheduled);
  }
  return world.last_stamp != last_write;
}

absl::Time NextSweep(const World& world) {
  return world.last_sweep + absl::Seconds(world.settings.retry_sweep_seconds);
}

void StepWorld(World& world) {
  const bool paused = world.settings.manual || world.settings.database_down;
  const bool chain_grows = !paused && world.settings.chain.blocks_per_second > 0;
  bool busy = false;
  if (!world.settings.database_down && !world.idle) {
    for (const int64_t id : world.db.jobs.Movable()) {
      busy |= StepJob(world, *world.db.jobs.Find(id)) || chain_grows;
    }
  }
  if (world.now >= NextSweep(world)) {
    world.last_sweep = world.now;
    if (!paused) busy |= Sweep(world);
  }
  world.idle = !busy;
}

}  // namespace

void Advance(World& world, absl::Time now) {
  while (world.last_step + kStep <= now) {
    absl::Duration stride = kStep;
    if (world.idle) {
      const absl::Duration quiet = std::min(now, NextSweep(world)) - world.last_step;
      stride = std::max(kStep, absl::Floor(quiet, kStep));
    }
    world.now = world.last_step += stride;
    StepWorld(world);
  }
  world.now = std::max(world.now, now);
}

}  // namespace ampsim
