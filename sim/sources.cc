#include "sim/sources.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "sim/errors.h"
#include "sim/planner.h"
#include "sim/sql.h"

namespace ampsim {
namespace {

struct TableRead {
  Reference dataset;  // By hash, unless it no longer resolves.
  std::string table;
  bool is_sibling = false;
};

// What `sql` reads, apart from static tables.
std::vector<TableRead> TablesReadBy(const Catalog& catalog, const Job& job,
                                    const std::string& sql) {
  std::vector<TableRead> reads;
  for (const TableReference& named : OutlineQuery(sql).tables) {
    if (named.schema == "self") reads.push_back({job.spec.dataset, named.table, true});
    const auto dependency = job.manifest->dependencies.find(named.schema);
    if (dependency == job.manifest->dependencies.end()) continue;
    Reference dataset = dependency->second;
    const auto manifest = catalog.Resolve(dataset);
    if (manifest && manifest->IsStatic()) continue;
    if (manifest) dataset.revision = manifest->hash;
    reads.push_back({dataset, named.table});
  }
  return reads;
}

Sources TableFailure(std::vector<std::string> causes) {
  return {{},
          JobError{"PARALLEL_TASKS_FAILED", "Parallel table materialization tasks failed",
                   std::move(causes)}};
}

Sources SpawnFailure(const std::string& step, const std::string& cause) {
  return TableFailure({"parallel materialization task failed", "failed to materialize SQL query",
                       "failed to spawn streaming query", step, cause});
}

std::string DependencyNotFound(const Reference& dependency) {
  return "dependency '" + dependency.Text() + "' not found";
}

// Empty unless the SQL names a column that its source lacks.
std::string SchemaError(const World& world, const Job& job) {
  try {
    PlanTables(*job.manifest, world.db.catalog, world.settings.features);
  } catch (const ApiError& error) {
    // The planner's other refusals are those of POST /schema, or of SQL that it cannot read.
    const std::string message = error.what();
    return message.substr(std::min(message.find("Schema error"), message.size()));
  }
  return "";
}

Sources BlocksTablesOfQuery(World& world, const Job& job, const std::string& sql) {
  const Catalog& catalog = world.db.catalog;
  std::map<std::string, Reference> roots;
  for (const TableRead& read : TablesReadBy(catalog, job, sql))
    roots[read.dataset.Text()] = read.dataset;

  Sources found;
  std::set<std::string> networks;
  for (const auto& [text, root] : roots) {
    const Ancestry ancestry = catalog.AncestryOf(root);
    if (ancestry.missing) {
      return SpawnFailure("failed to traverse dependencies", DependencyNotFound(*ancestry.missing));
    }
    for (const Reference& raw : ancestry.raw) {
      const Manifest& manifest = *catalog.Resolve(raw);
      const std::string table = BlocksTableOf(manifest);
      if (!networks.insert(manifest.network).second || table.empty()) continue;
      const Revision* blocks = world.db.storage.Active({manifest.hash, table});
      if (blocks == nullptr) {
        return SpawnFailure(
            "failed to resolve blocks table for network '" + manifest.network + "'",
            absl::StrCat("table '", raw.Text(), ".", table, "' has not been synced"));
      }
      found.revisions.push_back(blocks->id);
    }
  }
  return found;
}

}  // namespace

Sources FindNamedSources(World& world, const Job& job) {
  if (const auto missing = world.db.catalog.AncestryOf(job.spec.dataset).missing) {
    return {{},
            JobError{"RESOLVE_NETWORKS",
                     "Failed to resolve networks from dependencies",
                     {DependencyNotFound(*missing)}}};
  }
  if (const std::string cause = SchemaError(world, job); !cause.empty()) {
    return TableFailure(
        {"parallel materialization task failed", "failed to plan SQL query", cause});
  }
  Sources found;
  for (const auto& [table, sql] : job.manifest->sql) {
    for (const TableRead& read : TablesReadBy(world.db.catalog, job, sql)) {
      if (read.is_sibling) continue;
      const Revision* source = world.db.storage.Active({read.dataset.revision, read.table});
      if (source == nullptr) {
        return TableFailure(
            {"failed to create physical catalog",
             absl::StrCat("Table ", read.dataset.Text(), ".", read.table, " has not been synced")});
      }
      found.revisions.push_back(source->id);
    }
  }
  return found;
}

Sources FindBlocksTables(World& world, const Job& job) {
  Sources all;
  for (const auto& [table, sql] : job.manifest->sql) {
    Sources found = BlocksTablesOfQuery(world, job, sql);
    if (found.error) return found;
    all.revisions.insert(all.revisions.end(), found.revisions.begin(), found.revisions.end());
  }
  return all;
}

}  // namespace ampsim
