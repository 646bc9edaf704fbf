#include "sim/lifecycle.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "sim/deployment.h"

namespace ampsim {
namespace {

std::string ErrorDetail(const Job& job, const JobError& error) {
  Json context = {{"attempt_index", job.attempts}};
  if (job.spec.location_id == 0 && job.spec.kind != kCompositeJob) {
    context["dataset"] = job.spec.dataset.Dataset();
    context["manifest_hash"] = job.spec.dataset.revision;
  }
  if (!error.stack_trace.empty()) context["stack_trace"] = error.stack_trace;
  return Dump(
      {{"error_code", error.code}, {"error_context", context}, {"error_message", error.message}});
}

void SetJobStatus(World& world, Job& job, const std::string& status, absl::Time time) {
  world.db.jobs.SetStatus(job, status, time);
  job.attempt = {};
  job.pending_end.reset();
  if (status == kStopping) return;
  const Worker* worker = world.RunningWorker(job.node);
  job.stop_heard_by = status == kStopRequested && worker != nullptr ? worker->run : 0;
}

}  // namespace

Job& Schedule(World& world, const JobSpec& spec, const std::string& node, bool held) {
  return ScheduleAt(world, spec, node, world.Stamp(), held);
}

Job& ScheduleAt(World& world, const JobSpec& spec, const std::string& node, absl::Time time,
                bool held) {
  Job& job = world.db.jobs.Upsert(spec);
  job.descriptor = spec.Descriptor(world.settings.features);
  job.manifest = world.db.catalog.FindManifest(spec.dataset.revision);
  job.node = node;
  job.held = held;
  NotifyComposite(world, job, kScheduled);
  SetJobStatus(world, job, kScheduled, time);
  world.db.jobs.LogEvent(job, job.descriptor);
  return job;
}

void Transition(World& world, Job& job, const std::string& status, const JobError& error) {
  TransitionSilently(world, job, status);
  std::string detail;
  if (status == kScheduled) detail = job.descriptor;
  if (status == kError || status == kFatal) detail = ErrorDetail(job, error);
  world.db.jobs.LogEvent(job, std::move(detail));
}

void TransitionSilently(World& world, Job& job, const std::string& status) {
  NotifyComposite(world, job, status);
  SetJobStatus(world, job, status, world.Stamp());
}

void RequestStop(World& world, Job& job) {
  if (!job.IsUnderway()) return;
  job.held = false;
  Transition(world, job, kStopRequested);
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

std::span<const JobEvent> VisibleEvents(const World& world, const Job& job) {
  const uint64_t hidden = std::min<uint64_t>(world.settings.hidden_events, job.events.size());
  return {job.events.data(), job.events.size() - hidden};
}

std::vector<std::string> TablesOfJob(const World& world, const Job& job) {
  if (!job.manifest || !job.spec.FillsTables()) return {};
  return TablesOf(*job.manifest, world.settings.features);
}

std::vector<std::pair<std::string, const Revision*>> TablesWrittenBy(const World& world,
                                                                     Storage& storage,
                                                                     const Job& job) {
  std::vector<std::string> names = TablesOfJob(world, job);
  std::minstd_rand order(absl::ToUnixMicros(world.now));
  std::shuffle(names.begin(), names.end(), order);
  std::vector<std::pair<std::string, const Revision*>> tables;
  for (const std::string& name : names) {
    const Revision* table = storage.Active({job.manifest->hash, name});
    if (table != nullptr && table->writer == job.id) tables.emplace_back(name, table);
  }
  return tables;
}

Revision& ActiveOrNewTable(World& world, const Job& job, const std::string& table) {
  Storage& storage = world.db.storage;
  if (Revision* active = storage.Active({job.manifest->hash, table})) return *active;
  Revision fresh;
  fresh.path = absl::StrCat(job.spec.dataset.Dataset(), "/", table, "/", world.NewUuid());
  fresh.dataset = job.spec.dataset;
  fresh.table = table;
  fresh.network = world.db.catalog.NetworkOf(*job.manifest);
  Revision& revision = storage.Register(std::move(fresh));
  storage.SetActive(job.spec.dataset, table, revision.id);
  return revision;
}

Revision& ClaimTable(World& world, const Job& job, const std::string& table) {
  Revision& revision = ActiveOrNewTable(world, job, table);
  revision.writer = job.id;
  if (job.manifest->IsRaw()) revision.start_block = job.manifest->start_block;
  return revision;
}

void ClaimTables(World& world, const Job& job) {
  for (const std::string& table : TablesOfJob(world, job)) ClaimTable(world, job, table);
}

}  // namespace ampsim
