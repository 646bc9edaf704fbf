#include "server/inventory/readers.h"

#include <algorithm>
#include <deque>
#include <set>

#include "server/amp/jobs.h"
#include "server/amp/revisions.h"
#include "server/amp/rules/raw_tables.h"
#include "server/call/proto_time.h"
#include "server/inventory/sql_use.h"

namespace ampgw::inventory {
namespace {

bool MayHaveOpen(const Entry& entry, const v1::Revision& inactive, const v1::Job* job) {
  if (job == nullptr || job->status() != v1::JOB_STATUS_RUNNING) return false;
  return std::none_of(entry.tables.upper_bound(inactive.id()), entry.tables.end(),
                      [&](auto& later) {
                        const v1::Revision& other = later.second;
                        const std::optional<absl::Time> made_at = amp::CreationTimeOf(other);
                        return other.active() &&
                               other.metadata().table_name() == inactive.metadata().table_name() &&
                               made_at.has_value() && *made_at < call::FromProto(job->updated_at());
                      });
}

}  // namespace

std::vector<Reader> UsersOf(const Inventory& held, const std::string& hash) {
  std::vector<Reader> users;
  for (const std::string& name : held.NamesOf(hash)) {
    const amp::DatasetRef pinned = RefTo(name, hash);
    const std::vector<std::string> versions = held.VersionsHolding(pinned);
    const v1::Job* job = held.OwnSyncJob(pinned);
    if (versions.empty() && job == nullptr) continue;
    users.push_back({versions.empty() ? pinned : pinned.At(versions.front()), hash, job});
  }
  return users;
}

std::vector<Reader> FindReaders(const Inventory& held, std::vector<Link> links, Reach reach,
                                const std::string& ignored) {
  std::vector<Reader> readers;
  std::set<std::string> seen;
  // A manifest, and the index of the link through which it was reached.
  std::deque<std::pair<std::string, size_t>> open;
  for (size_t index = 0; index < links.size(); ++index)
    open.emplace_back(links[index].reader, index);
  for (; !open.empty(); open.pop_front()) {
    const auto [hash, through] = open.front();
    if (!seen.insert(hash).second) continue;
    const size_t before = readers.size();
    for (Reader& user : UsersOf(held, hash)) {
      user.link = links[through];
      if (user.name.Dataset() != ignored) readers.push_back(std::move(user));
    }
    if (reach == Reach::kNearest && readers.size() > before) continue;
    for (const Link& onward : held.LinksTo(hash)) open.emplace_back(onward.reader, through);
  }
  return readers;
}

std::vector<Reader> ReadersOfTable(const Inventory& held, const v1::Revision& table, Reach reach) {
  const std::string& name = table.metadata().table_name();
  const Entry& entry = held.At(table.metadata().manifest_hash());
  std::vector<Link> links = held.LinksTo(table.metadata().manifest_hash());
  if (entry.content != nullptr && !amp::IsReadByEveryJob(entry.content->kind, name)) {
    std::erase_if(links, [&](const Link& link) {
      return !ReadsTable(*held.At(link.reader).content, link.alias, name);
    });
  }
  if (table.active()) return FindReaders(held, std::move(links), reach);
  std::vector<Reader> readers = FindReaders(held, std::move(links), Reach::kAll);
  std::erase_if(readers, [&](const Reader& one) { return !MayHaveOpen(entry, table, one.job); });
  return readers;
}

bool IsUnused(const Inventory& held, const v1::Revision& table) {
  const Entry& entry = held.At(table.metadata().manifest_hash());
  const auto writer = entry.jobs.find(table.writer());
  if (writer != entry.jobs.end() && !amp::IsSettled(writer->second.status())) return false;
  if (table.active() && (!entry.holders.empty() || entry.has_unlisted_holder)) return false;
  return ReadersOfTable(held, table, Reach::kNearest).empty();
}

}  // namespace ampgw::inventory
