#include "server/inventory/inventory.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/amp/jobs.h"
#include "server/amp/ranges.h"
#include "server/amp/revisions.h"
#include "server/amp/rules/raw_tables.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"
#include "server/call/reasons.h"

namespace ampgw::inventory {
namespace {

template <typename Map>
const typename Map::mapped_type& FindOrEmpty(const Map& map, const std::string& key) {
  static const typename Map::mapped_type empty;
  const auto found = map.find(key);
  return found == map.end() ? empty : found->second;
}

std::vector<std::string> Distinct(std::vector<std::string> hashes) {
  std::set<std::string> seen;
  std::erase_if(hashes, [&seen](const std::string& hash) {
    return !amp::IsHash(hash) || !seen.insert(hash).second;
  });
  return hashes;
}

std::vector<std::string> TaggedHashes(const Versions& list) {
  std::vector<std::string> hashes = {list.latest_hash()};
  for (const v1::DatasetVersion& version : list.versions()) {
    hashes.push_back(version.manifest_hash());
  }
  hashes.push_back(list.dev_hash());
  return hashes;
}

}  // namespace

amp::DatasetRef RefTo(const std::string& dataset, const std::string& revision) {
  const size_t slash = dataset.find('/');
  return {dataset.substr(0, slash), dataset.substr(slash + 1), revision};
}

bool Entry::HasActiveTables() const {
  return std::any_of(tables.begin(), tables.end(),
                     [](const auto& table) { return table.second.active(); });
}

std::map<std::string, amp::DatasetRef> Entry::DeclaredSources() const {
  std::map<std::string, amp::DatasetRef> sources;
  if (content == nullptr) return sources;
  for (const auto& [alias, reference] : content->dependencies) {
    const auto source = amp::ParseDataset(reference, amp::RevisionRule::kRequired);
    if (source.ok()) sources.emplace(alias, *source);
  }
  return sources;
}

const Entry& Inventory::At(const std::string& hash) const { return FindOrEmpty(entries_, hash); }

const Versions& Inventory::VersionsOf(const std::string& dataset) const {
  const amp::Shared<Versions>& list = FindOrEmpty(datasets_, dataset);
  return list == nullptr ? Versions::default_instance() : *list;
}

bool Inventory::Exists(const std::string& dataset) const {
  return FindOrEmpty(datasets_, dataset) != nullptr;
}

const v1::DatasetVersion* Inventory::FindVersion(const amp::DatasetRef& ref) const {
  for (const v1::DatasetVersion& version : VersionsOf(ref.Dataset()).versions()) {
    if (version.version() == ref.revision) return &version;
  }
  return nullptr;
}

std::string Inventory::HashOf(const amp::DatasetRef& ref) const {
  if (amp::IsHash(ref.revision)) return ref.revision;
  const v1::DatasetVersion* version = FindVersion(ref);
  return version == nullptr ? "" : version->manifest_hash();
}

std::vector<std::string> Inventory::VersionsHolding(const amp::DatasetRef& pinned) const {
  std::vector<std::string> holding;
  for (const v1::DatasetVersion& version : VersionsOf(pinned.Dataset()).versions()) {
    if (version.manifest_hash() == pinned.revision) holding.push_back(version.version());
  }
  return holding;
}

bool Inventory::IsTagged(const amp::DatasetRef& pinned) const {
  return At(pinned.revision).holders.contains(pinned.Dataset());
}

std::vector<std::string> Inventory::HashesOf(const std::string& dataset) const {
  std::vector<std::string> hashes = TaggedHashes(VersionsOf(dataset));
  const auto& jobs = FindOrEmpty(job_hashes_, dataset);
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
    hashes.insert(hashes.end() - 1, job->second);
  }
  return Distinct(std::move(hashes));
}

std::vector<std::string> Inventory::AllHashesOf(const std::string& dataset) const {
  std::vector<std::string> hashes = HashesOf(dataset);
  for (const auto& [id, hash] : FindOrEmpty(table_hashes_, dataset)) hashes.push_back(hash);
  return Distinct(std::move(hashes));
}

std::vector<std::string> Inventory::FormerHashesOf(const std::string& dataset) const {
  std::vector<std::string> hashes = AllHashesOf(dataset);
  std::erase_if(hashes, [this](const std::string& hash) { return !At(hash).HasActiveTables(); });
  std::vector<std::string> unversioned = hashes;
  for (const v1::DatasetVersion& version : VersionsOf(dataset).versions()) {
    std::erase(unversioned, version.manifest_hash());
  }
  return unversioned.empty() ? hashes : unversioned;
}

std::set<std::string> Inventory::NamesOf(const std::string& hash) const {
  const Entry& entry = At(hash);
  std::set<std::string> names = FindOrEmpty(pinned_under_, hash);
  names.insert(entry.holders.begin(), entry.holders.end());
  for (const auto& [id, job] : entry.jobs) names.insert(job.dataset());
  for (const auto& [id, table] : entry.tables) names.insert(amp::MadeFor(table).Dataset());
  return names;
}

const v1::Job* Inventory::OwnSyncJob(const amp::DatasetRef& pinned) const {
  const v1::Job* newest = nullptr;
  for (const auto& [id, job] : At(pinned.revision).jobs) {
    if (amp::IsSyncJob(job) && job.dataset() == pinned.Dataset()) newest = &job;
  }
  return newest;
}

const v1::Job* Inventory::RecordedWriterOf(const std::string& hash) const {
  const Entry& entry = At(hash);
  for (const auto& [id, table] : entry.tables) {
    const auto job = entry.jobs.find(table.writer());
    if (table.active() && job != entry.jobs.end()) return &job->second;
  }
  return nullptr;
}

const v1::Job* Inventory::WriterOf(const std::string& hash) const {
  const v1::Job* const recorded = RecordedWriterOf(hash);
  if (recorded != nullptr && !amp::IsSettled(recorded->status())) return recorded;
  const v1::Job* writer = recorded;
  for (const auto& [id, job] : At(hash).jobs) {
    if (!amp::IsSyncJob(job)) continue;
    const bool started_later = writer != nullptr && !amp::IsMeantToRun(*writer) &&
                               amp::IsMeantToRun(job) &&
                               (writer != recorded || call::FromProto(job.updated_at()) >=
                                                          call::FromProto(writer->updated_at()));
    if (writer == nullptr || started_later) writer = &job;
  }
  return writer;
}

amp::Deployment Inventory::DeploymentOf(const amp::DatasetRef& pinned) const {
  amp::Deployment deployment;
  if (const v1::Job* own = OwnSyncJob(pinned)) deployment.own = *own;
  if (const v1::Job* writer = RecordedWriterOf(pinned.revision)) deployment.writer = *writer;
  for (const auto& [id, table] : At(pinned.revision).tables) {
    if (table.active()) deployment.revisions.push_back(table);
  }
  deployment.partly_denied = !tables_listed.ok();
  return deployment;
}

bool Inventory::IsDeployed(const std::string& hash) const {
  const v1::Job* writer = WriterOf(hash);
  return At(hash).HasActiveTables() ||
         (writer != nullptr && (!tables_listed.ok() || amp::IsMeantToRun(*writer)));
}

absl::StatusOr<Heights> Inventory::HeightsOf(const std::string& hash) const {
  const Entry& entry = At(hash);
  const bool reported =
      entry.reading.ok() && *entry.reading && !(*entry.reading)->progress.tables().empty();
  if (reported) {
    return HeightsIn((*entry.reading)->progress, entry.skips_slots ? amp::kMaxSkippedSlots : 0);
  }
  const bool answered = entry.reading.ok() && *entry.reading;
  if (tables_listed.ok() ? !entry.HasActiveTables() : answered) return Heights();
  return call::Error(absl::StatusCode::kFailedPrecondition, reason::kHeightUnknown,
                     entry.reading.ok()
                         ? "no job fills its tables, and Amp reports only through one"
                         : entry.reading.status().message());
}

std::map<std::string, amp::DatasetRef> Inventory::SourcesOf(const std::string& hash) const {
  std::map<std::string, amp::DatasetRef> sources = At(hash).DeclaredSources();
  for (auto& [alias, source] : sources) source.revision = HashOf(source);
  std::erase_if(sources, [](const auto& source) { return source.second.revision.empty(); });
  return sources;
}

std::vector<amp::DatasetRef> Inventory::SourcesFirst(
    const std::vector<amp::DatasetRef>& roots,
    const std::function<bool(const std::string&)>& known) const {
  std::vector<amp::DatasetRef> order;
  std::set<std::string> entered;
  // Each with whether its sources are done. A chain can be too long to recurse.
  std::vector<std::pair<amp::DatasetRef, bool>> stack;
  stack.reserve(roots.size());
  for (auto root = roots.rbegin(); root != roots.rend(); ++root) stack.emplace_back(*root, false);
  while (!stack.empty()) {
    const auto [pinned, done] = std::move(stack.back());
    stack.pop_back();
    if (done) order.push_back(pinned);
    if (done || (known && known(pinned.revision)) || !entered.insert(pinned.revision).second) {
      continue;
    }
    stack.emplace_back(pinned, true);
    for (const auto& [alias, source] : SourcesOf(pinned.revision))
      stack.emplace_back(source, false);
  }
  return order;
}

bool Inventory::MayStillRead(const std::string& reader, const amp::DatasetRef& version,
                             const std::string& hash) const {
  const v1::DatasetVersion* now = FindVersion(version);
  if (now == nullptr && !VersionsHolding(version.At(hash)).empty()) return false;
  const auto started_before = [now](const auto& entry) {
    const v1::Job& job = entry.second;
    return amp::IsSyncJob(job) && job.status() == v1::JOB_STATUS_RUNNING &&
           (now == nullptr ||
            call::FromProto(now->updated_at()) > call::FromProto(job.updated_at()));
  };
  return std::any_of(At(reader).jobs.begin(), At(reader).jobs.end(), started_before);
}

std::vector<Link> Inventory::LinksTo(const std::string& hash) const {
  std::vector<Link> links;
  for (const std::string& name : NamesOf(hash)) {
    for (const auto& [revision, readers] : FindOrEmpty(links_, name)) {
      const amp::DatasetRef source = RefTo(name, revision);
      const bool resolves = HashOf(source) == hash;
      if (!resolves && amp::IsHash(revision)) continue;
      for (const auto& [reader, alias] : readers) {
        if (resolves || MayStillRead(reader, source, hash))
          links.push_back({reader, alias, source});
      }
    }
  }
  return links;
}

std::vector<Link> Inventory::LinksThrough(const std::string& dataset) const {
  std::vector<Link> links;
  for (const auto& [revision, readers] : FindOrEmpty(links_, dataset)) {
    const amp::DatasetRef source = RefTo(dataset, revision);
    if (HashOf(source).empty()) continue;
    for (const auto& [reader, alias] : readers) links.push_back({reader, alias, source});
  }
  return links;
}

void Inventory::SetVersions(const std::string& dataset, amp::Shared<Versions> versions) {
  const auto is_deleted = [&](const v1::DatasetVersion& one) {
    return deleted_versions_.contains(
        {RefTo(dataset, one.version()).ToString(), call::FromProto(one.updated_at())});
  };
  if (versions &&
      std::any_of(versions->versions().begin(), versions->versions().end(), is_deleted)) {
    auto left = std::make_shared<Versions>(*versions);
    auto& list = *left->mutable_versions();
    list.erase(std::remove_if(list.begin(), list.end(), is_deleted), list.end());
    versions = std::move(left);
  }
  const std::vector<std::string> before = Distinct(TaggedHashes(VersionsOf(dataset)));
  for (const std::string& hash : before) entries_[hash].holders.erase(dataset);
  datasets_[dataset] = std::move(versions);
  for (const std::string& hash : Distinct(TaggedHashes(VersionsOf(dataset)))) {
    entries_[hash].holders.insert(dataset);
  }
  for (const std::string& hash : before) ReleaseIfUnused(hash);
}

void Inventory::PutJob(v1::Job job) {
  if (!amp::IsHash(job.manifest_hash()) || deleted_jobs_.contains(job.id())) return;
  job_hashes_[job.dataset()][job.id()] = job.manifest_hash();
  v1::Job& kept = entries_[job.manifest_hash()].jobs[job.id()];
  kept = std::move(job);
}

void Inventory::RemoveJob(const std::string& hash, int64_t id) {
  const auto job = entries_[hash].jobs.extract(id);
  if (!job.empty()) job_hashes_[job.mapped().dataset()].erase(id);
  ReleaseIfUnused(hash);
}

void Inventory::PutTable(v1::Revision table) {
  if (deleted_tables_.contains(table.id())) return;
  const amp::DatasetRef maker = amp::MadeFor(table);
  table_hashes_[maker.Dataset()][table.id()] = maker.revision;
  v1::Revision& kept = entries_[maker.revision].tables[table.id()];
  kept = std::move(table);
}

void Inventory::RemoveTable(const std::string& hash, int64_t id) {
  const auto table = entries_[hash].tables.extract(id);
  if (!table.empty()) table_hashes_[amp::MadeFor(table.mapped()).Dataset()].erase(id);
}

void Inventory::NoteDeletions(const Deletions& deleted) {
  const amp::DatasetRef& pinned = deleted.pinned;
  for (const v1::Revision& table : deleted.tables) {
    deleted_tables_.insert(table.id());
    RemoveTable(pinned.revision, table.id());
  }
  for (const v1::Job& job : deleted.jobs) {
    deleted_jobs_.insert(job.id());
    RemoveJob(pinned.revision, job.id());
  }
  for (const std::string& version : deleted.versions) {
    if (const v1::DatasetVersion* found = FindVersion(pinned.At(version))) {
      deleted_versions_.emplace(pinned.At(version).ToString(),
                                call::FromProto(found->updated_at()));
    }
  }
  if (Exists(pinned.Dataset())) SetVersions(pinned.Dataset(), datasets_.at(pinned.Dataset()));
}

void Inventory::AddLinks(const std::string& hash) {
  linked_.insert(hash);
  Entry& entry = entries_[hash];
  if (entry.content == nullptr) return;
  if (!entry.content->network.empty()) entry.networks.insert(entry.content->network);
  entry.skips_slots = amp::SkipsSlots(entry.content->kind);
  for (const auto& [alias, source] : entry.DeclaredSources()) {
    links_[source.Dataset()][source.revision].emplace(hash, alias);
    if (amp::IsHash(source.revision)) pinned_under_[source.revision].insert(source.Dataset());
    const amp::DatasetRef pinned = source.At(HashOf(source));
    const Entry& read = At(pinned.revision);
    if (read.content && !read.content->network.empty())
      entry.raw_ancestors.emplace(pinned.revision, pinned);
    entry.raw_ancestors.insert(read.raw_ancestors.begin(), read.raw_ancestors.end());
    entry.networks.insert(read.networks.begin(), read.networks.end());
    entry.skips_slots |= read.skips_slots;
  }
}

void Inventory::ReleaseIfUnused(const std::string& hash) {
  const Entry& entry = At(hash);
  if (!entry.holders.empty() || !entry.jobs.empty() || !LinksTo(hash).empty()) return;
  linked_.erase(hash);
  for (const auto& [alias, source] : entry.DeclaredSources()) {
    links_[source.Dataset()][source.revision].erase({hash, alias});
  }
}

}  // namespace ampgw::inventory
