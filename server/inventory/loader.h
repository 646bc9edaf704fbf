// Fills an Inventory for one operation on one controller, only as far as it is asked to. Each list
// is read whole once. After that, looking again costs in proportion to what has changed, so an
// operation can check before each of its steps and still take linear time.
//
// Each function takes the upstream of whoever asks, and obeys its `fresh`. The loader must outlive
// the tasks.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/inventory/inventory.h"
#include "server/watch/polling/budget.h"

namespace ampgw::inventory {

// It leaves half of a controller's default cap to others.
inline constexpr size_t kReadsAtOnce = 16;

class Loader {
 public:
  explicit Loader(size_t reads_at_once = kReadsAtOnce) : reads_at_once_(reads_at_once) {}
  Loader(const Loader&) = delete;

  const Inventory& held() const { return held_; }
  // For an operation that has waited so long that it must read everything again.
  void Forget();
  // The operation's own writes. Its deploys and registrations are found as anyone's are.
  void NoteContent(const std::string& hash, amp::Content content);
  void NoteDeletions(const Deletions& deleted) { held_.NoteDeletions(deleted); }
  // What the caller has read itself.
  void NoteReading(const std::string& hash, decltype(Entry::reading) reading) {
    held_.Edit(hash).reading = std::move(reading);
  }
  void NoteJob(v1::Job job) { PutJob(std::move(job)); }

  // The versions of those that were not read yet, or have since been written through this replica.
  Task<void> ReadDatasets(amp::Upstream upstream, std::vector<amp::DatasetRef> datasets);
  // Those of one, whether or not they were read before.
  Task<void> ReadDataset(amp::Upstream upstream, amp::DatasetRef dataset);
  // Each dataset that has a version or a job and is `wanted`, and all jobs and tables. From then
  // on, a cached list of versions is used only if it has those that Amp listed now.
  Task<void> ReadDatasetsWhere(amp::Upstream upstream,
                               std::function<bool(const std::string& dataset)> wanted);

  // Every job and every table revision; from the second call on, the new ones. A denial is noted in
  // the inventory, and is no error.
  Task<void> ReadJobs(amp::Upstream upstream);
  Task<void> ReadTables(amp::Upstream upstream);
  // The content of each manifest. The second also reads all that they read, at any distance.
  Task<void> ReadContents(amp::Upstream upstream, std::vector<amp::DatasetRef> pinned);
  Task<void> ReadSources(amp::Upstream upstream, std::vector<amp::DatasetRef> pinned);
  // All that readers.h needs: the jobs, the catalog and every manifest. From the second call on it
  // finds new jobs and what this replica has registered. It also finds new versions from elsewhere,
  // though among more than 50 datasets only at the second call, and then once for every 50
  // datasets.
  Task<void> ReadReaders(amp::Upstream upstream);
  // Looks again at which versions, under any name, hold the manifest.
  Task<void> ReadHolders(amp::Upstream upstream, amp::DatasetRef pinned);
  // Sets `has_unlisted_holder` of each. Call ReadReaders first.
  Task<void> ReadUnlistedHolders(amp::Upstream upstream, std::vector<amp::DatasetRef> pinned);
  // Looks again at the manifest's jobs and tables, under any name, as far as those were listed.
  Task<void> Refresh(amp::Upstream upstream, amp::DatasetRef pinned);
  // Looks again at the job that fills each, and then reads their progress one right after the
  // other, in one turn of the pollers' share. Only an outage is an error; another failure is the
  // reading.
  Task<void> ReadHeights(amp::Upstream upstream, watch::Budget& budget,
                         std::vector<amp::DatasetRef> pinned);

  // As amp::FindDeployments. Once jobs and tables have been listed, it reads no list again.
  Task<std::vector<amp::Deployment>> FindDeployments(amp::Upstream upstream,
                                                     std::vector<amp::DatasetRef> pinned);
  // The unsettled jobs that fill the manifest's tables, under any name, in the same way. Empty if
  // Amp's token may not list jobs.
  Task<std::vector<v1::Job>> FindJobsFilling(amp::Upstream upstream, amp::DatasetRef pinned);

 private:
  Task<void> ReadCatalog(amp::Upstream upstream);
  Task<void> ReadContent(amp::Upstream upstream, amp::DatasetRef pinned);
  Task<void> RefreshJob(amp::Upstream upstream, std::string hash, int64_t id);
  Task<void> RefreshJobs(amp::Upstream upstream, amp::DatasetRef pinned);
  Task<void> RefreshWriter(amp::Upstream upstream, amp::DatasetRef pinned);
  Task<bool> HasUnlistedHolder(amp::Upstream upstream, amp::DatasetRef pinned, uint64_t links);
  void PutJob(v1::Job job);

  size_t reads_at_once_;
  Inventory held_;
  // By `namespace/name`. Set by ReadDatasetsWhere.
  std::optional<std::map<std::string, v1::DatasetSummary>> listed_;
  // Each is unset until its list has been read.
  std::optional<int64_t> newest_job_;
  std::optional<int64_t> newest_table_;
  std::optional<size_t> looks_until_catalog_;
  // The datasets whose versions are to be read again, by `namespace/name`.
  std::set<std::string> written_;
  async::Subscription on_write_;

  // Manifests that have gained a name or a job since ReadReaders last ran.
  std::vector<amp::DatasetRef> unfollowed_;
};

// The controller does not answer, or is busy, and may do better soon.
bool IsOutage(const absl::Status& status);

// What a stored manifest means. Cached until evicted.
Task<amp::Shared<amp::Content>> ContentOf(amp::Upstream upstream, amp::DatasetRef pinned);

// Runs every task, a few at a time, and gives the first error.
Task<void> RunReads(std::vector<Task<void>> reads, size_t at_once = kReadsAtOnce);

}  // namespace ampgw::inventory
