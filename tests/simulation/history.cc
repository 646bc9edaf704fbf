#include "tests/simulation/history.h"

#include "absl/strings/str_split.h"
#include "sim/text.h"
#include "sim/world.h"

namespace ampgw::simulation {
namespace {

void ObserveCatalog(const ampsim::World& world, History& history) {
  for (const char* name : kDatasets) {
    const auto found = world.db.catalog.datasets.find(absl::StrSplit(name, '/'));
    Tags tags;
    if (found != world.db.catalog.datasets.end()) {
      for (const auto& [version, tag] : found->second.versions) tags.versions[version] = tag.hash;
      tags.latest = found->second.latest;
      tags.dev = found->second.dev;
    }
    history.datasets[name].Set(world.now, tags);
  }
  for (const auto& [hash, manifest] : world.db.catalog.manifests) {
    history.data[hash].start_block = manifest->start_block;
  }
}

void ObserveJob(const ampsim::Job& job, absl::Time now, JobHistory& known) {
  if (job.updated == known.state.current().updated_at) return;
  known.id = job.id;
  known.dataset = job.spec.dataset.Dataset();
  known.hash = job.spec.dataset.revision;
  known.fills_tables = job.spec.FillsTables();
  while (known.log.size() < job.events.size()) {
    const ampsim::JobEvent& event = job.events[known.log.size()];
    known.log.push_back({event.id, event.status, {}});
    absl::ParseTime(absl::RFC3339_full, event.created_at, &known.log.back().created_at, nullptr);
  }
  const std::optional<uint64_t> end = ampsim::ParseInteger(job.spec.end_block.value_or(""));
  known.state.Set(now, {job.status, job.updated, job.events.size(), end});
}

void ObserveJobs(const ampsim::World& world, History& history) {
  for (int64_t id = 1; id < world.db.jobs.NextId(); ++id) {
    if (const ampsim::Job* job = world.db.jobs.Find(id)) {
      ObserveJob(*job, world.now, history.jobs[id]);
    } else if (history.jobs.contains(id)) {
      history.jobs.at(id).state.Set(world.now, {});
    }
  }
}

void ObserveTables(const ampsim::World& world, History& history) {
  const ampsim::Storage& storage = world.db.storage;
  for (auto at = storage.active.begin(); at != storage.active.end();) {
    const std::string& hash = at->first.first;
    DataHistory::Tables tables;
    for (; at != storage.active.end() && at->first.first == hash; ++at) {
      if (at->second == 0) continue;
      const ampsim::Revision& revision = storage.revisions.at(at->second);
      TableState& table =
          tables.at(std::find(kTables.begin(), kTables.end(), revision.table) - kTables.begin());
      table.writer = revision.writer;
      if (revision.ranges.empty()) continue;
      table.first = revision.ranges.front().first;
      table.last = revision.ranges.front().last;
    }
    history.data.at(hash).tables.Set(world.now, tables);
  }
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

void History::Observe(const ampsim::World& world, bool written) {
  const bool stamped = std::exchange(last_stamp_, world.last_stamp) != world.last_stamp;
  const int64_t last_file = world.db.storage.last_file_id;
  const bool filled = std::exchange(last_file_, last_file) != last_file;
  if (written) ObserveCatalog(world, *this);
  if (written || stamped) ObserveJobs(world, *this);
  if (written || stamped || filled) ObserveTables(world, *this);
}

absl::Time TimeOf(const google::protobuf::Timestamp& time) {
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

}  // namespace ampgw::simulation
