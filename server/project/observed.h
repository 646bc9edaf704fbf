// What a controller holds of some datasets. It is read once, and the deciding is done on this.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "server/amp/upstream.h"
#include "server/project/wanted.h"

namespace ampgw::project {

struct Observed {
  // Empty for a dataset that Amp does not know, or that was not read.
  const v1::ListDatasetVersionsResponse& VersionsOf(const std::string& dataset) const;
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
  // Under any name and of any kind, newest first.
  const std::vector<v1::Job>& JobsOf(const std::string& hash) const;
  // Null when there is none.
  const v1::Job* OwnSyncJob(const amp::DatasetRef& pinned) const;

  // By `namespace/name`.
  std::map<std::string, amp::Shared<v1::ListDatasetVersionsResponse>> versions;
  // Every job of the controller that names a manifest.
  std::map<std::string, std::vector<v1::Job>> jobs_by_hash;
  std::map<std::string, std::vector<std::string>> job_hashes_by_dataset;
  // The error, if Amp's token may not list all jobs. Then they are only those of the datasets'
  // tags.
  absl::Status all_jobs;
  // By hash. One that Amp has deleted is absent.
  std::map<std::string, Content> contents;
  // What each dependency outside the project resolves to, by its reference; or why it cannot be
  // used.
  std::map<std::string, absl::StatusOr<amp::Shared<v1::Dataset>>> outside;
};

// The versions of `datasets`, and the jobs. Two requests for each dataset, and one for each
// thousand jobs.
Task<Observed> ObserveVersions(amp::Upstream upstream, std::vector<amp::DatasetRef> datasets);

// All that a plan is decided on. Beyond the above, it reads each of the project's manifests once.
// `wanted` must outlive the task.
Task<Observed> Observe(amp::Upstream upstream, const Wanted& wanted);

// Of the manifest text that Amp gave.
Task<Content> DecodeContent(amp::Upstream upstream, std::string manifest_json);

// Runs every task, a few at a time, and gives the first error.
Task<void> RunReads(std::vector<Task<void>> reads);

}  // namespace ampgw::project
