#include "server/project/observed.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/amp/datasets.h"
#include "server/amp/jobs.h"
#include "server/amp/manifests.h"
#include "server/async/when_all.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::project {
namespace {

// How many reads a plan has under way. It leaves half of a controller's default cap to others.
constexpr size_t kReadsAtOnce = 16;

Task<void> AddVersions(amp::Upstream upstream, amp::DatasetRef dataset, Observed& observed) {
  const auto list = co_await amp::ListVersions(std::move(upstream), dataset);
  if (absl::IsNotFound(list.status())) co_return absl::OkStatus();
  observed.versions[dataset.Dataset()] = co_await Try(list);
  co_return absl::OkStatus();
}

void NoteJob(v1::Job job, Observed& observed) {
  if (!amp::PinnedRefOf(job).ok() || !amp::IsHash(job.manifest_hash())) return;
  observed.job_hashes_by_dataset[job.dataset()].push_back(job.manifest_hash());
  observed.jobs_by_hash[job.manifest_hash()].push_back(std::move(job));
}

Task<void> AddAllJobs(amp::Upstream upstream, Observed& observed) {
  absl::StatusOr<std::vector<v1::Job>> jobs = co_await amp::ListAllJobs(std::move(upstream), {});
  observed.all_jobs = jobs.status();
  if (absl::IsPermissionDenied(jobs.status())) co_return absl::OkStatus();
  for (v1::Job& job : co_await Try(std::move(jobs))) NoteJob(std::move(job), observed);
  co_return absl::OkStatus();
}

Task<void> AddJobsOfTags(amp::Upstream upstream, amp::DatasetRef dataset, Observed& observed) {
  for (const std::string& hash : observed.HashesOf(dataset.Dataset())) {
    std::vector<v1::Job> jobs = co_await Try(amp::ListDatasetJobs(upstream, dataset.At(hash)));
    std::reverse(jobs.begin(), jobs.end());
    for (v1::Job& job : jobs) NoteJob(std::move(job), observed);
  }
  co_return absl::OkStatus();
}

// A tag shows that its manifest exists. A job does not: it outlives a deleted one.
Task<void> AddContent(amp::Upstream upstream, amp::DatasetRef pinned, bool tagged,
                      Observed& observed) {
  const auto manifest = co_await (tagged ? amp::ManifestOf(upstream, pinned)
                                         : amp::GetManifest(upstream, pinned.revision, pinned));
  if (absl::IsNotFound(manifest.status())) co_return absl::OkStatus();
  const std::string text((co_await Try(manifest))->json());
  Content content = co_await Try(DecodeContent(upstream, text));
  observed.contents.emplace(pinned.revision, std::move(content));
  co_return absl::OkStatus();
}

Task<void> AddOutside(amp::Upstream upstream, amp::DatasetRef ref, Observed& observed) {
  const std::string reference = ref.ToString();
  if (!upstream.call.caller().MayRead(ref.ns)) {
    observed.outside[reference] =
        call::Error(absl::StatusCode::kPermissionDenied, reason::kRoleRequired,
                    absl::StrCat("reading ", reference, " needs the role reader in ", ref.ns));
    co_return absl::OkStatus();
  }
  const auto dataset = co_await amp::Resolve(upstream, ref);
  if (absl::IsNotFound(dataset.status())) {
    observed.outside[reference] =
        call::Error(absl::StatusCode::kNotFound, finding::kUnknownDependency,
                    absl::StrCat("dependency ", reference, " is not registered on controller ",
                                 call::Quoted(upstream.name())));
    co_return absl::OkStatus();
  }
  if (!absl::IsPermissionDenied(dataset.status())) co_await Try(dataset.status());
  observed.outside[reference] = dataset;
  // A stored manifest may name the same hash by another version.
  if (!dataset.ok() || observed.versions.contains(ref.Dataset())) co_return absl::OkStatus();
  co_return co_await AddVersions(upstream, ref, observed);
}

// After one read has failed, the others would only make the caller wait.
Task<void> UnlessFailed(Task<void> read, absl::Status& failure) {
  if (failure.ok()) {
    const absl::Status outcome = co_await std::move(read);
    failure.Update(outcome);
  }
  co_return absl::OkStatus();
}

}  // namespace

const v1::ListDatasetVersionsResponse& Observed::VersionsOf(const std::string& dataset) const {
  const auto found = versions.find(dataset);
  return found == versions.end() ? v1::ListDatasetVersionsResponse::default_instance()
                                 : *found->second;
}

const v1::DatasetVersion* Observed::FindVersion(const amp::DatasetRef& ref) const {
  for (const v1::DatasetVersion& version : VersionsOf(ref.Dataset()).versions()) {
    if (version.version() == ref.revision) return &version;
  }
  return nullptr;
}

std::string Observed::HashOf(const amp::DatasetRef& ref) const {
  if (amp::IsHash(ref.revision)) return ref.revision;
  const v1::DatasetVersion* version = FindVersion(ref);
  return version == nullptr ? "" : version->manifest_hash();
}

std::vector<std::string> Observed::HashesOf(const std::string& dataset) const {
  std::vector<std::string> hashes;
  std::set<std::string> seen;
  const auto add = [&](const std::string& hash) {
    if (amp::IsHash(hash) && seen.insert(hash).second) hashes.push_back(hash);
  };
  const v1::ListDatasetVersionsResponse& list = VersionsOf(dataset);
  add(list.latest_hash());
  for (const v1::DatasetVersion& version : list.versions()) add(version.manifest_hash());
  if (const auto jobs = job_hashes_by_dataset.find(dataset); jobs != job_hashes_by_dataset.end()) {
    for (const std::string& hash : jobs->second) add(hash);
  }
  add(list.dev_hash());
  return hashes;
}

const std::vector<v1::Job>& Observed::JobsOf(const std::string& hash) const {
  static const std::vector<v1::Job> none;
  const auto found = jobs_by_hash.find(hash);
  return found == jobs_by_hash.end() ? none : found->second;
}

const v1::Job* Observed::OwnSyncJob(const amp::DatasetRef& pinned) const {
  for (const v1::Job& job : JobsOf(pinned.revision)) {
    if (amp::IsSyncJob(job) && job.dataset() == pinned.Dataset()) return &job;
  }
  return nullptr;
}

bool Observed::IsTagged(const amp::DatasetRef& pinned) const {
  const v1::ListDatasetVersionsResponse& list = VersionsOf(pinned.Dataset());
  return list.dev_hash() == pinned.revision || !VersionsHolding(pinned).empty();
}

std::vector<std::string> Observed::VersionsHolding(const amp::DatasetRef& pinned) const {
  std::vector<std::string> holding;
  for (const v1::DatasetVersion& version : VersionsOf(pinned.Dataset()).versions()) {
    if (version.manifest_hash() == pinned.revision) holding.push_back(version.version());
  }
  return holding;
}

Task<Observed> ObserveVersions(amp::Upstream upstream, std::vector<amp::DatasetRef> datasets) {
  Observed observed;
  std::vector<Task<void>> reads;
  reads.reserve(datasets.size() + 1);
  reads.push_back(AddAllJobs(upstream, observed));
  for (const amp::DatasetRef& dataset : datasets) {
    reads.push_back(AddVersions(upstream, dataset, observed));
  }
  co_await Try(RunReads(std::exchange(reads, {})));
  if (observed.all_jobs.ok()) co_return observed;
  for (const amp::DatasetRef& dataset : datasets) {
    reads.push_back(AddJobsOfTags(upstream, dataset, observed));
  }
  co_await Try(RunReads(std::move(reads)));
  co_return observed;
}

Task<Observed> Observe(amp::Upstream upstream, const Wanted& wanted) {
  std::vector<amp::DatasetRef> datasets;
  datasets.reserve(wanted.size());
  for (const WantedDataset& dataset : wanted) datasets.push_back(dataset.ref);
  Observed observed = co_await Try(ObserveVersions(upstream, std::move(datasets)));

  std::vector<Task<void>> reads;
  std::set<std::string> asked;
  for (const WantedDataset& dataset : wanted) {
    for (const std::string& hash : observed.HashesOf(dataset.name)) {
      if (!asked.insert(hash).second) continue;
      const amp::DatasetRef pinned = dataset.ref.At(hash);
      reads.push_back(AddContent(upstream, pinned, observed.IsTagged(pinned), observed));
    }
    for (const WantedDependency& dependency : dataset.dependencies) {
      if (dependency.index || !asked.insert(dependency.ref.ToString()).second) continue;
      reads.push_back(AddOutside(upstream, dependency.ref, observed));
    }
  }
  co_await Try(RunReads(std::move(reads)));
  co_return observed;
}

Task<Content> DecodeContent(amp::Upstream upstream, std::string manifest_json) {
  Content content;
  co_await Try(
      amp::DecodeBody(std::move(upstream), "reading a manifest", manifest_json,
                      [&content](json::Value root) { content = inventory::ReadContent(root); }));
  co_return content;
}

Task<void> RunReads(std::vector<Task<void>> reads) {
  absl::Status failure;
  std::vector<Task<void>> guarded;
  guarded.reserve(reads.size());
  for (Task<void>& read : reads) guarded.push_back(UnlessFailed(std::move(read), failure));
  co_await Try(async::WhenAll(std::move(guarded), kReadsAtOnce));
  co_return failure;
}

}  // namespace ampgw::project
