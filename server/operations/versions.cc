#include "server/operations/versions.h"

#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/async/when_all.h"
#include "server/fleet/fan_out.h"

namespace ampgw::operations {

Task<void> VersionIndex::Add(amp::Upstream upstream, amp::DatasetRef dataset) {
  auto list = co_await amp::ListVersions(std::move(upstream), dataset);
  if (absl::IsNotFound(list.status())) list = std::make_shared<v1::ListDatasetVersionsResponse>();
  auto read = co_await Try(std::move(list));
  lists_[dataset.Dataset()] = std::move(read);
  co_return absl::OkStatus();
}

Task<VersionIndex> VersionIndex::Read(amp::Upstream upstream, std::set<std::string> datasets) {
  // Up to this many are asked for by name. For more, one list first rules out the deleted ones.
  constexpr size_t kFew = 8;
  const call::Subcall part = fleet::FollowUp(upstream, fleet::Patience::kHalf);
  upstream = upstream.With(part.call());
  VersionIndex index;
  if (datasets.size() > kFew) {
    if (const auto all = co_await amp::ListDatasets(upstream); all.ok()) {
      std::set<std::string> listed;
      for (const v1::DatasetSummary& one : (*all)->datasets()) {
        listed.insert(datasets.extract(absl::StrCat(one.namespace_(), "/", one.name())));
      }
      const auto none = std::make_shared<v1::ListDatasetVersionsResponse>();
      for (const std::string& name : datasets) index.lists_[name] = none;
      datasets = std::move(listed);
    }
  }
  std::vector<Task<void>> reads;
  for (const std::string& name : datasets) {
    const auto dataset = amp::ParseDataset(name, amp::RevisionRule::kNone);
    if (dataset.ok()) reads.push_back(index.Add(upstream, *dataset));
  }
  co_await Try(async::WhenAll(std::move(reads), amp::kRequestsPerCall));
  co_return index;
}

Task<std::vector<v1::Job>> WithVersions(amp::Upstream upstream, std::vector<v1::Job> jobs) {
  std::set<std::string> datasets;
  for (const v1::Job& job : jobs) datasets.insert(job.dataset());
  const VersionIndex index =
      co_await Try(VersionIndex::Read(std::move(upstream), std::move(datasets)));
  for (v1::Job& job : jobs) index.Fill(job.dataset(), job.manifest_hash(), job);
  co_return jobs;
}

}  // namespace ampgw::operations
