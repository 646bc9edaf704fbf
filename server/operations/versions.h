// Which versions hold the manifests that the rows of a list name.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::operations {

class VersionIndex {
 public:
  // Of each `namespace/name`, through the cache. A dataset whose read fails or is slow is left
  // out.
  static Task<VersionIndex> Read(amp::Upstream upstream, std::set<std::string> datasets);

  // Sets the row's `versions` and `unversioned`, if the dataset was read.
  template <typename Row>
  void Fill(const std::string& dataset, const std::string& hash, Row& row) const {
    const auto found = lists_.find(dataset);
    if (found == lists_.end() || hash.empty()) return;
    for (const v1::DatasetVersion& version : found->second->versions()) {
      if (version.manifest_hash() == hash) row.add_versions(version.version());
    }
    row.set_unversioned(row.versions().empty());
  }

 private:
  Task<void> Add(amp::Upstream upstream, amp::DatasetRef dataset);

  std::map<std::string, amp::Shared<v1::ListDatasetVersionsResponse>> lists_;
};

// The jobs, each with its `versions` as far as they can be read.
Task<std::vector<v1::Job>> WithVersions(amp::Upstream upstream, std::vector<v1::Job> jobs);

}  // namespace ampgw::operations
