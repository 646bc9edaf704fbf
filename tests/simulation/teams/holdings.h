// What a controller holds at one moment, and who needs what. It is copied from amp-sim's state, and
// follows Amp's rules, not the gateway's.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "sim/world.h"
#include "tests/simulation/history.h"

namespace ampgw::simulation::teams {

// A dataset, and a version or a hash.
using Reference = std::pair<std::string, std::string>;
// A hash, and a table's name.
using TableName = std::pair<std::string, std::string>;

// A manifest.
struct Content {
  explicit Content(const ampsim::Manifest& manifest);

  bool derived() const { return !dependencies.empty(); }

  std::string json;
  std::vector<Reference> dependencies;
  // For each of its tables, those that its SQL reads.
  std::map<std::string, std::vector<std::pair<Reference, std::string>>> tables;
  // Each as `table.column`.
  std::set<std::string> columns;
};

// By hash. A manifest stays here after Amp has deleted it.
using Contents = std::map<std::string, Content>;

// A job that fills tables.
struct SyncJob {
  bool active() const { return status == "SCHEDULED" || status == "RUNNING"; }
  // It runs, or will without being deployed again.
  bool alive() const { return active() || status == "ERROR"; }
  bool stopping() const { return status == "STOP_REQUESTED" || status == "STOPPING"; }

  std::string dataset;
  std::string hash;
  std::string status;
  std::optional<std::string> end;
  // A forced delete of its dataset can take its manifest. Then nothing shows what it reads.
  bool has_manifest = true;
};

// The active revision of a table.
struct Table {
  int64_t revision = 0;
  // The dataset that made it.
  std::string maker;
  // A job, or 0.
  int64_t writer = 0;
  // The first block that a query lacks, or 0 if it gets none.
  uint64_t height = 0;
};

// What a manifest's queries and its job cannot do without.
struct Needs {
  // As its manifest and those of all its ancestors declare them.
  std::set<Reference> references;
  // Those that its SQL reads, and `blocks` of each raw ancestor.
  std::set<TableName> tables;
  // The hashes of its raw ancestors.
  std::set<std::string> roots;
};

struct Holdings {
  Holdings() = default;
  // Adds the world's manifests to `contents`, which must outlive it.
  Holdings(const ampsim::World& world, Contents& contents);

  // The hash, or empty. A hash resolves only under a dataset that links it.
  std::string Resolve(const Reference& reference) const;
  uint64_t Height(const TableName& table) const;
  // Whether a version of the dataset holds the hash.
  bool IsPublished(const Reference& pinned) const;
  // Each dataset and hash that has a version or a job.
  std::set<Reference> InUse() const;
  // Empty if one of its ancestors is gone, since nothing can break it further.
  Needs NeedsOf(const std::string& hash) const;
  // Whether a job of it would find all that it reads.
  bool CanStart(const std::string& hash) const;
  template <typename Holds>
  bool AnyJobOf(const std::string& hash, Holds holds) const {
    return std::ranges::any_of(jobs, [&](const auto& job) {
      return job.second.hash == hash && std::invoke(holds, job.second);
    });
  }

  const Contents* contents = nullptr;
  std::map<std::string, Tags> datasets;
  std::set<Reference> links;
  std::map<int64_t, SyncJob> jobs;
  std::map<TableName, Table> tables;
  // The hash of each revision, active or not.
  std::map<int64_t, std::string> revisions;
  uint64_t head = 0;
};

inline std::string NamespaceOf(const std::string& dataset) {
  return dataset.substr(0, dataset.find('/'));
}

// For messages.
inline std::string Text(const Reference& reference) {
  return reference.first + "@" + reference.second.substr(0, 8);
}

}  // namespace ampgw::simulation::teams
