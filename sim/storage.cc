#include "sim/storage.h"

#include <algorithm>

#include "absl/strings/match.h"

namespace ampsim {

std::optional<BlockRange> Revision::FirstGap(uint64_t first, uint64_t last) const {
  for (const BlockRange& range : ranges) {
    if (range.first > first) {
      last = std::min(last, range.first - 1);
      break;
    }
    first = std::max(first, range.last + 1);
  }
  if (first > last) return std::nullopt;
  return BlockRange{first, last, {}};
}

void Revision::RewindFrom(uint64_t block) {
  std::erase_if(ranges, [block](const BlockRange& range) { return range.first >= block; });
  if (!ranges.empty()) ranges.back().last = std::min(ranges.back().last, block - 1);
  for (DataFile& file : files) file.superseded |= file.range.last >= block;
}

Revision& Storage::Register(Revision wanted) {
  wanted.id = ++last_revision_id;  // Like any upsert, a known path uses up an id.
  for (auto& [id, revision] : revisions) {
    if (revision.path == wanted.path) return revision;
  }
  if (auto stored = unregistered.extract(wanted.path)) {
    wanted.ranges = std::move(stored.mapped().ranges);
    wanted.files = std::move(stored.mapped().files);
  }
  return revisions[last_revision_id] = std::move(wanted);
}

void Storage::Unregister(int64_t id) {
  const Revision& revision = revisions.at(id);
  unregistered[revision.path] = revision;
  revisions.erase(id);
}

void Storage::Write(Revision& revision, const BlockRange& range, absl::Time now) {
  revision.files.push_back({++last_file_id, range, now});
  std::vector<BlockRange>& ranges = revision.ranges;
  const auto is_later = [&range](const BlockRange& other) { return other.first > range.first; };
  ranges.insert(std::find_if(ranges.begin(), ranges.end(), is_later), range);
  for (auto above = ranges.end() - 1; above != ranges.begin();) {
    const auto below = above - 1;
    if (below->last + 1 == above->first) {
      *below = {below->first, above->last, above->last_block_time, below->files + above->files};
      ranges.erase(above);
    }
    above = below;
  }
}

bool Storage::IsListed(const Reference& dataset, const std::string& table) const {
  const auto names = listed.find({dataset.revision, table});
  return names != listed.end() && names->second.contains(dataset.Dataset());
}

void Storage::SetActive(const Reference& dataset, const std::string& table, int64_t id) {
  const TableKey key = {dataset.revision, table};
  listed[key][dataset.Dataset()] = id;
  for (const auto& [name, other] : listed[key]) {
    if (id == 0) id = other;
  }
  active[key] = id;
}

void Storage::DeactivateUnderEveryName(const TableKey& table) {
  for (auto& [name, id] : listed[table]) id = 0;
  active[table] = 0;
}

Revision* Storage::Find(int64_t id) {
  const auto found = revisions.find(id);
  return found == revisions.end() ? nullptr : &found->second;
}

Revision* Storage::Active(const TableKey& table) {
  const auto found = active.find(table);
  return found == active.end() ? nullptr : Find(found->second);
}

const Revision* Storage::NewestInObjectStore(const std::string& prefix) const {
  const Revision* newest = nullptr;
  const auto consider = [&](const Revision& revision) {
    if (revision.files.empty() || !absl::StartsWith(revision.path, prefix)) return;
    if (newest == nullptr || revision.path > newest->path) newest = &revision;
  };
  for (const auto& [id, revision] : revisions) consider(revision);
  for (const auto& [path, revision] : unregistered) consider(revision);
  return newest;
}

bool Storage::IsActive(const Revision& revision) const {
  for (const auto& [table, names] : listed) {
    for (const auto& [name, id] : names) {
      if (id == revision.id) return true;
    }
  }
  return false;
}

}  // namespace ampsim
