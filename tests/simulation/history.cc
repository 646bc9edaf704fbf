#include "tests/simulation/history.h"

#include "absl/strings/str_split.h"
#include "sim/text.h"
#include "sim/world.h"
#include "tests/simulation/bounds.h"

namespace ampgw::simulation {
namespace {

void ObserveCatalog(const ampsim::World& world, History& history) {
  const auto observe = [&](const char* name) {
    const auto found = world.db.catalog.datasets.find(absl::StrSplit(name, '/'));
    Tags tags;
    if (found != world.db.catalog.datasets.end()) {
      for (const auto& [version, tag] : found->second.versions) tags.versions[version] = tag.hash;
      tags.latest = found->second.latest;
      tags.dev = found->second.dev;
    }
    history.datasets[name].Set(world.now, tags);
  };
  std::ranges::for_each(kDatasets, observe);
  std::ranges::for_each(kProjectDatasets, observe);
  for (const auto& [hash, manifest] : world.db.catalog.manifests) {
    DataHistory& data = history.data[hash];
    if (manifest->dependencies.empty()) data.start_block = manifest->start_block;
    if (!data.columns.empty()) continue;
    for (const auto& [table, fields] : manifest->fields) {
      for (const ampsim::Json& field : fields)
        data.columns[{table, field["name"].get<std::string>()}] = field["type"].dump();
    }
  }
  for (auto& [hash, data] : history.data)
    data.stored.Set(world.now, world.db.catalog.manifests.contains(hash));
}

void ObserveJob(const ampsim::Job& job, absl::Time now, JobHistory& known) {
  if (job.updated == known.state.current().updated_at) return;
  known.id = job.id;
  absl::ParseTime(absl::RFC3339_full, job.created_at, &known.created_at, nullptr);
  known.dataset = job.spec.dataset.Dataset();
  known.hash = job.spec.dataset.revision;
  known.fills_tables = job.spec.FillsTables();
  known.composite = job.spec.kind == ampsim::kCompositeJob;
  while (known.log.size() < job.events.size()) {
    const ampsim::JobEvent& event = job.events[known.log.size()];
    known.log.push_back({event.id, event.status, {}, event.detail});
    absl::ParseTime(absl::RFC3339_full, event.created_at, &known.log.back().created_at, nullptr);
  }
  const std::optional<uint64_t> end = ampsim::ParseInteger(job.spec.end_block.value_or(""));
  known.state.Set(now, {job.status, job.updated, job.events.size(), end});
}

}  // namespace

std::string Tags::Resolve(const std::string& revision) const {
  if (revision == "latest") return latest;
  if (revision == "dev") return dev;
  return versions.contains(revision) ? versions.at(revision) : "";
}

bool JobState::settled() const {
  return status == "COMPLETED" || status == "STOPPED" || status == "FATAL" || status == "CANCELLED";
}

bool JobState::Is(const v1::Job& job) const {
  return updated_at == TimeOf(job.updated_at()) && status == job.status_text();
}

bool LoggedEvent::Is(const v1::JobEvent& event) const {
  return id == event.id() && status == event.status_text() &&
         created_at == TimeOf(event.created_at());
}

std::optional<size_t> JobHistory::IndexOf(const v1::Job& job) const {
  for (size_t index = 0; index < state.entries().size(); ++index) {
    if (state.entries()[index].value.Is(job)) return index;
  }
  return std::nullopt;
}

size_t JobHistory::EventsAt(absl::Time time) const {
  return DeletedBy(time) ? log.size() : state.At(time).events;
}

size_t JobHistory::EventsBefore(absl::Time time) const {
  return std::ranges::count_if(log,
                               [time](const LoggedEvent& one) { return one.created_at < time; });
}

bool JobHistory::UnsettledSince(absl::Time from) const {
  return state.Always(from, [](const JobState& one) { return one.exists() && !one.settled(); });
}

bool JobHistory::ProgressWasHidden(absl::Time from) const {
  return progress_hidden.Ever(from) && !DeletedBy(from - kDeletionDelay);
}

size_t JobHistory::FailuresInRun(size_t events) const {
  size_t failures = 0;
  for (size_t index = 1; index < events; ++index) {
    const std::string& status = log[index].status;
    if (status == "SCHEDULED" && log[index - 1].status != "ERROR") failures = 0;
    if (status == "ERROR" || status == "FATAL") ++failures;
  }
  return failures;
}

const JobHistory* History::Find(const v1::Job& job) const {
  const JobHistory* found = Find(job.id(), TimeOf(job.created_at()));
  return found != nullptr && found->created_at == TimeOf(job.created_at()) ? found : nullptr;
}

const JobHistory* History::Find(int64_t id, absl::Time time) const {
  const auto found = std::find_if(jobs.rbegin(), jobs.rend(), [&](const JobHistory& job) {
    return job.id == id && job.created_at <= time;
  });
  return found == jobs.rend() ? nullptr : &*found;
}

const JobHistory* History::SyncJobOf(const std::string& dataset, const std::string& hash) const {
  const auto found = std::ranges::find_if(jobs, [&](const JobHistory& job) {
    return job.fills_tables && job.dataset == dataset && job.hash == hash &&
           job.state.current().exists();
  });
  return found == jobs.end() ? nullptr : &*found;
}

bool History::WorkerDeadSince(absl::Time from) const {
  return worker_stopped.current() && *worker_stopped.current() + kWorkerTimeout < from;
}

void History::ObserveJobs(const ampsim::World& world) {
  for (int64_t id = 1; id < world.db.jobs.NextId(); ++id) {
    const ampsim::Job* job = world.db.jobs.Find(id);
    // A redeploy uses up an id.
    if (job == nullptr && !current_jobs_.contains(id)) continue;
    JobHistory*& known = current_jobs_[id];
    if (known == nullptr) known = &jobs.emplace_back();
    if (job != nullptr) {
      ObserveJob(*job, world.now, *known);
    } else {
      known->state.Set(world.now, {});
    }
    states_by_id[id].Set(world.now, known->state.current());
  }
  job_count_.Set(world.now, std::ranges::count_if(jobs, [](const JobHistory& job) {
                   return job.state.current().exists();
                 }));
}

void History::ObserveRoutes(const ampsim::World& world) {
  const ampsim::Features& features = world.settings.features;
  hosted.Set(world.now, features.hosted);
  shows_every_range.Set(world.now, features.job_status);
  if (!features.composite_jobs) return;
  for (JobHistory& job : jobs) {
    if (!job.state.current().exists()) continue;
    const auto any_sibling = [&](const auto& holds) {
      return std::ranges::any_of(jobs, [&](const JobHistory& other) {
        return other.state.current().exists() && other.dataset == job.dataset &&
               other.hash == job.hash && holds(other);
      });
    };
    const auto is_part = [](const JobHistory& other) { return !other.composite; };
    const auto is_next = [&job](const JobHistory& other) {
      return other.id == job.id + 1 && other.created_at == job.created_at;
    };
    const auto dataset = world.db.catalog.datasets.find(absl::StrSplit(job.dataset, '/'));
    const bool in_deployment = dataset != world.db.catalog.datasets.end() &&
                               dataset->second.linked_hashes.contains(job.hash) &&
                               any_sibling(std::mem_fn(&JobHistory::composite));
    const bool nameless =
        job.composite && !any_sibling(is_next) && !(in_deployment && any_sibling(is_part));
    job.dataset_hidden.Set(world.now, nameless);
    job.progress_hidden.Set(world.now, job.fills_tables && !features.job_status && !in_deployment);
    job.log_hidden.Set(world.now, !features.job_events && (!in_deployment || nameless));
  }
}

void History::ObserveTables(const ampsim::World& world) {
  const ampsim::Storage& storage = world.db.storage;
  for (auto at = storage.active.begin(); at != storage.active.end();) {
    const std::string& hash = at->first.first;
    DataHistory::Tables tables;
    for (; at != storage.active.end() && at->first.first == hash; ++at) {
      if (at->second == 0) continue;
      const ampsim::Revision& revision = storage.revisions.at(at->second);
      TableState& table =
          tables.at(std::find(kTables.begin(), kTables.end(), revision.table) - kTables.begin());
      if (revision.writer != 0) table.writer = current_jobs_.at(revision.writer);
      if (revision.ranges.empty()) continue;
      table.first = revision.ranges.front().first;
      table.last = revision.ranges.front().last;
      table.watermark = absl::ToUnixSeconds(revision.ranges.front().last_block_time);
      table.starts_late = revision.SyncedRange() == nullptr;
    }
    data.at(hash).tables.Set(world.now, tables);
  }
}

void History::ObserveRebuild(const ampsim::World& world) {
  rebuilt_at = world.now;
  for (const auto& [id, job] : std::exchange(current_jobs_, {})) {
    job->wiped = true;
    job->state.Set(world.now, {});
    states_by_id.at(id).Set(world.now, {});
  }
  for (auto& [hash, one] : data) one.tables.Set(world.now, {});
}

bool History::Observe(const ampsim::World& world, bool written) {
  const bool stamped = std::exchange(last_stamp_, world.last_stamp) != world.last_stamp;
  const int64_t last_file = world.db.storage.last_file_id;
  const bool filled = std::exchange(last_file_, last_file) != last_file;
  if (written) ObserveCatalog(world, *this);
  if (written) worker_stopped.Set(world.now, world.workers.at("worker-1").last_heartbeat);
  if (written || stamped) ObserveJobs(world);
  if (written) ObserveRoutes(world);
  if (written || stamped || filled) ObserveTables(world);
  return written || stamped || filled;
}

absl::Duration DurationOf(const google::protobuf::Duration& duration) {
  return absl::Seconds(duration.seconds()) + absl::Nanoseconds(duration.nanos());
}

absl::Time TimeOf(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

}  // namespace ampgw::simulation
