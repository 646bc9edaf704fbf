// What one controller holds, keyed by manifest hash: in Amp, tables belong to a hash, many names
// can share them, and a reader needs every ancestor. It is a value and makes no request; loader.h
// fills it, and a question has a full answer only for the parts that were read.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "server/amp/datasets.h"
#include "server/amp/deployment.h"
#include "server/amp/rules/content.h"
#include "server/inventory/heights.h"
#include "server/watch/progress/reading.h"

namespace ampgw::inventory {

using Versions = v1::ListDatasetVersionsResponse;

// All that is known under one hash.
struct Entry {
  bool HasActiveTables() const;
  // By alias, each with a version or a hash.
  std::map<std::string, amp::DatasetRef> DeclaredSources() const;

  // Null until it is read, and if Amp has deleted it.
  amp::Shared<amp::Content> content = nullptr;
  // Each `namespace/name` whose versions or `dev` point at it.
  std::set<std::string> holders = {};
  // Under any name and of any kind, by id.
  std::map<int64_t, v1::Job> jobs = {};
  // Its table revisions, active or not, by id. Each has the name that made it.
  std::map<int64_t, v1::Revision> tables = {};
  // The raw datasets that it reads, at any distance, by hash.
  std::map<std::string, amp::DatasetRef> raw_ancestors = {};
  // Of those, or its own if it is raw.
  std::set<std::string> networks = {};
  bool skips_slots = false;
  // The latest of the job that fills its tables. Null if there is none.
  absl::StatusOr<std::shared_ptr<const watch::Reading>> reading = nullptr;
  // A dataset that has no version, and so is in no list, has this manifest too.
  bool has_unlisted_holder = false;
};

// One dependency of one manifest.
struct Link {
  std::string reader;
  std::string alias;
  // As declared, with a version or a hash.
  amp::DatasetRef source;
};

// What is removed under one name and hash.
struct Deletions {
  amp::DatasetRef pinned;
  std::vector<std::string> versions = {};
  std::vector<v1::Job> jobs = {};
  std::vector<v1::Revision> tables = {};
};

class Inventory {
 public:
  const Entry& At(const std::string& hash) const;
  const std::map<std::string, Entry>& entries() const { return entries_; }

  // By `namespace/name`. Empty for a dataset that Amp does not know, or that was not read.
  const Versions& VersionsOf(const std::string& dataset) const;
  const std::map<std::string, amp::Shared<Versions>>& datasets() const { return datasets_; }
  bool Exists(const std::string& dataset) const;
  // Null when there is no such version.
  const v1::DatasetVersion* FindVersion(const amp::DatasetRef& ref) const;
  // What a version holds, or empty. A hash stands for itself.
  std::string HashOf(const amp::DatasetRef& ref) const;
  // Highest first.
  std::vector<std::string> VersionsHolding(const amp::DatasetRef& pinned) const;
  // A version or `dev` holds it, which shows that it belongs to the dataset.
  bool IsTagged(const amp::DatasetRef& pinned) const;
  // Every manifest that the dataset's versions, jobs and `dev` lead to, in that order.
  std::vector<std::string> HashesOf(const std::string& dataset) const;
  // Those, and then the ones whose tables it made.
  std::vector<std::string> AllHashesOf(const std::string& dataset) const;
  // What a version that was deleted or moved may have held. Amp keeps no history, but it left
  // tables that no version holds now, unless another version has the same manifest.
  std::vector<std::string> FormerHashesOf(const std::string& dataset) const;
  // Each name that holds the manifest, has a job or made a table for it, or is read with its hash.
  std::set<std::string> NamesOf(const std::string& hash) const;

  // Both are null when there is none. The second is the job that has the tables, under any name, or
  // that is about to take them.
  const v1::Job* OwnSyncJob(const amp::DatasetRef& pinned) const;
  const v1::Job* WriterOf(const std::string& hash) const;
  amp::Deployment DeploymentOf(const amp::DatasetRef& pinned) const;
  // It has active tables, or a job that will make them.
  bool IsDeployed(const std::string& hash) const;
  // As of its latest reading; empty if it has no tables. HEIGHT_UNKNOWN if it may have some, and no
  // job reports on them.
  absl::StatusOr<Heights> HeightsOf(const std::string& hash) const;

  // What the manifest reads, by alias, each with its hash. One that does not resolve is left out.
  std::map<std::string, amp::DatasetRef> SourcesOf(const std::string& hash) const;
  // `roots` and all that they read, each hash once and after its sources. It does not enter one
  // that is `known`.
  std::vector<amp::DatasetRef> SourcesFirst(
      const std::vector<amp::DatasetRef>& roots,
      const std::function<bool(const std::string& hash)>& known = nullptr) const;
  // The dependencies that lead to the manifest under any name. Amp resolves a version when a job
  // starts, so that includes a running job's whose version has moved since.
  std::vector<Link> LinksTo(const std::string& hash) const;
  // Those that name the dataset, and resolve.
  std::vector<Link> LinksThrough(const std::string& dataset) const;

  // `versions` is null for a dataset that Amp does not know.
  void SetVersions(const std::string& dataset, amp::Shared<Versions> versions);
  // A job that names no manifest is ignored.
  void PutJob(v1::Job job);
  void RemoveJob(const std::string& hash, int64_t id);
  void PutTable(v1::Revision table);
  void RemoveTable(const std::string& hash, int64_t id);
  // What an operation has deleted stays deleted, although a replica of Amp that lags may show it
  // again.
  void NoteDeletions(const Deletions& deleted);
  // For the other fields of an entry.
  Entry& Edit(const std::string& hash) { return entries_[hash]; }
  // Indexes the dependencies in its content, and takes the raw ancestors from its sources.
  void AddLinks(const std::string& hash);
  bool HasLinks(const std::string& hash) const { return linked_.contains(hash); }

  // Errors if Amp's token may not list all jobs, or all revisions. Then the jobs are only those of
  // the datasets that were asked about, and there are no tables.
  absl::Status jobs_listed;
  absl::Status tables_listed;

 private:
  // Each reader's hash and alias, by the declared revision.
  using LinksByRevision = std::map<std::string, std::set<std::pair<std::string, std::string>>>;

  const v1::Job* RecordedWriterOf(const std::string& hash) const;
  bool MayStillRead(const std::string& reader, const amp::DatasetRef& version,
                    const std::string& hash) const;
  // Takes a manifest out of the index of links once nothing has, runs or reads it, so that a walk
  // does not cross what was retired before.
  void ReleaseIfUnused(const std::string& hash);

  std::map<std::string, Entry> entries_;
  std::map<std::string, amp::Shared<Versions>> datasets_;
  // These three are by `namespace/name`.
  std::map<std::string, std::map<int64_t, std::string>> job_hashes_;
  std::map<std::string, std::map<int64_t, std::string>> table_hashes_;
  std::map<std::string, LinksByRevision> links_;
  // By hash, the names under which a dependency pins it.
  std::map<std::string, std::set<std::string>> pinned_under_;
  std::set<std::string> linked_;
  std::set<int64_t> deleted_jobs_;
  std::set<int64_t> deleted_tables_;
  // Each `namespace/name@version`, and when it had been set.
  std::set<std::pair<std::string, absl::Time>> deleted_versions_;
};

// `dataset` is a `namespace/name`, and need not be valid.
amp::DatasetRef RefTo(const std::string& dataset, const std::string& revision);

}  // namespace ampgw::inventory
