#include "server/inventory/tables.h"

#include <algorithm>

#include "server/amp/datasets.h"
#include "server/amp/rules/raw_tables.h"
#include "server/call/proto_time.h"
#include "server/inventory/sql_use.h"

namespace ampgw::inventory {
namespace {

bool IsMissing(const Inventory& held, const std::string& hash, const std::string& table) {
  const Entry& entry = held.At(hash);
  if (held.tables_listed.ok()) return FindRevision(entry, table, /*active=*/true) == nullptr;
  const absl::StatusOr<Heights> heights = held.HeightsOf(hash);
  return heights.ok() && !heights->contains(table);
}

}  // namespace

std::set<std::string> TablesOf(const Entry& entry) {
  std::set<std::string> tables;
  if (entry.content == nullptr || entry.content->kind == amp::kStaticKind) return tables;
  const auto& declared = entry.content->sql_by_table;
  const std::set<std::string>* built_in = amp::TablesOfKind(entry.content->kind);
  for (const auto& [table, sql] : declared) {
    if (built_in == nullptr || built_in->contains(table)) tables.insert(table);
  }
  if (built_in == nullptr) return tables;
  // The oldest release fills the tables of the kind, whatever the manifest declares.
  if (tables.empty()) return *built_in;
  for (const auto& [id, revision] : entry.tables) {
    const std::string& table = revision.metadata().table_name();
    if (built_in->contains(table)) tables.insert(table);
  }
  return tables;
}

std::set<std::string> MissingTables(const Inventory& held, const std::string& hash) {
  std::set<std::string> tables = TablesOf(held.At(hash));
  std::erase_if(tables, [&](const std::string& table) { return !IsMissing(held, hash, table); });
  return tables;
}

const v1::Revision* FindRevision(const Entry& entry, const std::string& table, bool active) {
  const auto found = std::find_if(entry.tables.rbegin(), entry.tables.rend(), [&](const auto& one) {
    return one.second.active() == active && one.second.metadata().table_name() == table;
  });
  return found == entry.tables.rend() ? nullptr : &found->second;
}

bool IsAboutToMakeTables(const Inventory& held, const v1::Job& job, absl::Time now) {
  if (job.status() != v1::JOB_STATUS_RUNNING) return job.status() == v1::JOB_STATUS_SCHEDULED;
  const std::set<std::string> missing = MissingTables(held, job.manifest_hash());
  const auto was_deactivated = [&](const std::string& table) {
    return FindRevision(held.At(job.manifest_hash()), table, /*active=*/false) != nullptr;
  };
  return amp::Deployment().MayBeClaimedBy(job, now) &&
         std::none_of(missing.begin(), missing.end(), was_deactivated);
}

std::optional<amp::TableRef> FindSourceTable(const Inventory& held, const std::string& hash,
                                             const TableTest& fits) {
  const Entry& entry = held.At(hash);
  for (const auto& [raw, pinned] : entry.raw_ancestors) {
    for (const std::string& table : TablesOf(held.At(raw))) {
      if (amp::IsReadByEveryJob(held.At(raw).content->kind, table) && fits(raw, table)) {
        return amp::TableRef{pinned, table};
      }
    }
  }
  for (const auto& [alias, source] : held.SourcesOf(hash)) {
    for (const std::string& table : TablesOf(held.At(source.revision))) {
      if (fits(source.revision, table) && ReadsTable(*entry.content, alias, table)) {
        return amp::TableRef{source, table};
      }
    }
  }
  return std::nullopt;
}

std::optional<amp::TableRef> FindMissingSource(const Inventory& held, const std::string& hash) {
  return FindSourceTable(held, hash, std::bind_front(IsMissing, std::cref(held)));
}

std::optional<amp::TableRef> FindRebuiltSource(const Inventory& held, const v1::Job& job) {
  const auto& own = held.At(job.manifest_hash()).tables;
  if (job.status() != v1::JOB_STATUS_RUNNING || own.empty()) return std::nullopt;
  // The ids rule out the usual case, in which the times are close and from two clocks.
  return FindSourceTable(held, job.manifest_hash(), [&](const auto& hash, const auto& table) {
    const v1::Revision* revision = FindRevision(held.At(hash), table, /*active=*/true);
    return revision != nullptr && revision->id() > own.begin()->first &&
           amp::CreationTimeOf(*revision) > call::FromProto(job.updated_at());
  });
}

}  // namespace ampgw::inventory
