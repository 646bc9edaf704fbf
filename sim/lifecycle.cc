#include "sim/lifecycle.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace ampsim {
namespace {

std::string ErrorDetail(const Job& job, const JobError& error) {
  Json context = {{"attempt_index", job.attempts}};
  if (job.spec.location_id == 0) {
    context["dataset"] = job.spec.dataset.Dataset();
    context["manifest_hash"] = job.spec.dataset.revision;
  }
  if (!error.stack_trace.empty()) context["stack_trace"] = error.stack_trace;
  return Dump(
      {{"error_code", error.code}, {"error_context", context}, {"error_message", error.message}});
}

void SetJobStatus(World& world, Job& job, const std::string& status) {
  world.db.jobs.SetStatus(job, status, world.Stamp());
  job.attempt = {};
  if (status == kStopping) return;
  const Worker* worker = world.RunningWorker(job.node);
  job.stop_heard_by = status == kStopRequested && worker != nullptr ? worker->run : 0;
}

// A composite shows its materialize job's status, but stays RUNNING through that job's retries.
void UpdateComposite(World& world, const Job& part, const JobError& error) {
  Job* composite = world.db.jobs.Find(part.composite);
  if (composite == nullptr || composite->status == part.status) return;
  if (part.status == kError || (part.status == kScheduled && composite->IsUnderway())) return;
  Transition(world, *composite, part.status, error);
}

}  // namespace

Job& Schedule(World& world, const JobSpec& spec, const std::string& node, bool held) {
  Job& job = world.db.jobs.Upsert(spec);
  job.descriptor = spec.Descriptor(world.settings.features);
  job.manifest = world.db.catalog.FindManifest(spec.dataset.revision);
  job.node = node;
  job.held = held;
  Transition(world, job, kScheduled);
  return job;
}

void Transition(World& world, Job& job, const std::string& status, const JobError& error) {
  SetJobStatus(world, job, status);
  std::string detail;
  if (status == kScheduled) detail = job.descriptor;
  if (status == kError || status == kFatal) detail = ErrorDetail(job, error);
  world.db.jobs.LogEvent(job, std::move(detail));
  UpdateComposite(world, job, error);
}

void TransitionSilently(World& world, Job& job, const std::string& status) {
  SetJobStatus(world, job, status);
  UpdateComposite(world, job, {"CHILD_JOB_FAILED", absl::StrCat("job ", job.id, " failed"), {}});
}

void RequestStop(World& world, Job& job) {
  if (!job.IsUnderway()) return;
  if (job.spec.kind != kCompositeJob) {
    job.held = false;
    Transition(world, job, kStopRequested);
    return;
  }
  bool follows_a_part = false;
  for (Job* part : JobsOfDataset(world.db.jobs, job.spec.dataset)) {
    if (part->IsUnderway()) {
      follows_a_part |= part->composite == job.id;
      RequestStop(world, *part);
    } else if (part->status == kError) {
      Transition(world, *part, kCancelled);
    }
  }
  if (!follows_a_part && job.IsUnderway()) Transition(world, job, kStopped);
}

void DeleteJobs(World& world, const std::vector<int64_t>& ids) {
  for (const int64_t id : ids) world.db.jobs.Erase(id);
  for (auto& [id, revision] : world.db.storage.revisions) {
    if (world.db.jobs.Find(revision.writer) == nullptr) revision.writer = 0;
  }
}

std::vector<Job*> JobsOfDataset(JobTable& jobs, const Reference& by_hash) {
  std::vector<Job*> found;
  for (const char* kind : {kRawJob, kDerivedJob, kGcJob}) {
    if (Job* job = jobs.FindByKey(DefaultSpec(kind, by_hash).Key())) found.push_back(job);
  }
  std::sort(found.begin(), found.end(), [](const Job* a, const Job* b) { return a->id < b->id; });
  return found;
}

std::vector<std::string> TablesOfJob(const World& world, const Job& job) {
  if (!job.manifest || !job.spec.FillsTables()) return {};
  return TablesOf(*job.manifest, world.settings.features);
}

Revision& ClaimTable(World& world, const Job& job, const std::string& table) {
  Storage& storage = world.db.storage;
  const TableKey key = {job.manifest->hash, table};
  Revision* revision = storage.Active(key);
  if (revision == nullptr) {
    Revision fresh;
    fresh.path = absl::StrCat(job.spec.dataset.Dataset(), "/", table, "/", world.NewUuid());
    fresh.dataset = job.spec.dataset;
    fresh.table = table;
    fresh.network = world.db.catalog.NetworkOf(*job.manifest);
    revision = &storage.Register(std::move(fresh));
    storage.active[key] = revision->id;
  }
  revision->writer = job.id;
  return *revision;
}

void ClaimTables(World& world, const Job& job) {
  for (const std::string& table : TablesOfJob(world, job)) ClaimTable(world, job, table);
}

}  // namespace ampsim
