#include "server/amp/deployment.h"

#include <algorithm>
#include <map>
#include <set>

#include "server/amp/jobs.h"
#include "server/amp/progress.h"
#include "server/amp/revisions.h"
#include "server/async/when_all.h"
#include "server/call/proto_time.h"

namespace ampgw::amp {
namespace {

// A worker claims a job's tables just after it has set the job RUNNING.
constexpr absl::Duration kTimeToClaimTables = absl::Minutes(1);

using RevisionsByHash = std::map<std::string, std::vector<v1::Revision>>;

Task<RevisionsByHash> FindActiveRevisions(Upstream upstream, std::set<std::string> hashes) {
  RevisionsByHash found;
  for (const v1::Revision& revision :
       co_await Try(ListAllRevisions(std::move(upstream), /*active=*/true))) {
    const std::string& hash = revision.metadata().manifest_hash();
    if (hashes.contains(hash)) found[hash].push_back(revision);
  }
  co_return found;
}

// For a token that may not list revisions: a job's progress has the tables that it writes.
Task<std::vector<v1::Revision>> RevisionsHeldBy(Upstream upstream, v1::Job job) {
  const auto reading = co_await GetProgress(std::move(upstream), job);
  if (absl::IsNotFound(reading.status())) co_return std::vector<v1::Revision>();
  co_await Try(reading.status());
  v1::Revision revision;
  revision.set_writer(job.id());
  co_return std::vector<v1::Revision>(reading->progress.tables().size(), revision);
}

Task<void> AddWriter(Upstream upstream, Deployment& deployment) {
  const auto written =
      std::find_if(deployment.revisions.begin(), deployment.revisions.end(),
                   [](const v1::Revision& revision) { return revision.has_writer(); });
  if (written == deployment.revisions.end()) co_return absl::OkStatus();
  if (deployment.own.has_value() && deployment.own->id() == written->writer()) {
    deployment.writer = deployment.own;
    co_return absl::OkStatus();
  }
  absl::StatusOr<v1::Job> writer = co_await GetJob(upstream, written->writer());
  if (!absl::IsNotFound(writer.status())) deployment.writer = co_await Try(std::move(writer));
  co_return absl::OkStatus();
}

}  // namespace

bool Deployment::MayBeClaimedBy(const v1::Job& job, absl::Time wall_time) const {
  if (job.status() == v1::JOB_STATUS_SCHEDULED || job.status() == v1::JOB_STATUS_ERROR) return true;
  const absl::Time started_at = call::FromProto(job.updated_at());
  return job.status() == v1::JOB_STATUS_RUNNING &&
         (!writer || started_at > call::FromProto(writer->updated_at())) &&
         wall_time - started_at < kTimeToClaimTables;
}

bool Deployment::NamesAMissingWriter() const {
  return !writer && std::any_of(revisions.begin(), revisions.end(),
                                [](const v1::Revision& revision) { return revision.has_writer(); });
}

Task<std::optional<v1::Job>> FindOwnSyncJob(Upstream upstream, DatasetRef pinned) {
  std::vector<v1::Job> jobs = co_await Try(ListDatasetJobs(std::move(upstream), std::move(pinned)));
  const auto newest = std::find_if(jobs.rbegin(), jobs.rend(), IsSyncJob);
  co_return newest == jobs.rend() ? std::nullopt : std::optional(std::move(*newest));
}

Task<std::vector<Deployment>> FindDeployments(Upstream upstream, std::vector<DatasetRef> pinned) {
  std::vector<Task<std::optional<v1::Job>>> lookups;
  std::set<std::string> hashes;
  for (const DatasetRef& one : pinned) {
    lookups.push_back(FindOwnSyncJob(upstream, one));
    hashes.insert(one.revision);
  }
  std::vector<Deployment> deployments;
  std::vector<bool> gone;
  // Jobs first: one that is seen to have ended has made its tables by the time they are listed.
  for (auto& own : co_await Try(async::WhenAll(std::move(lookups), kRequestsPerCall))) {
    deployments.emplace_back();
    // Jobs and tables outlive a deleted manifest, and then only the revisions lead to them.
    gone.push_back(absl::IsNotFound(own.status()));
    if (!gone.back()) deployments.back().own = co_await Try(std::move(own));
  }
  if (deployments.empty()) co_return deployments;
  auto revisions = co_await FindActiveRevisions(upstream, std::move(hashes));
  if (!absl::IsPermissionDenied(revisions.status())) co_await Try(revisions.status());
  for (size_t index = 0; index < pinned.size(); ++index) {
    Deployment& deployment = deployments[index];
    deployment.partly_denied = !revisions.ok();
    if (gone[index]) deployment.blinded_by = revisions.status();
    if (revisions.ok()) {
      deployment.revisions = (*revisions)[pinned[index].revision];
    } else if (deployment.own.has_value()) {
      deployment.revisions = co_await Try(RevisionsHeldBy(upstream, *deployment.own));
    }
    co_await Try(AddWriter(upstream, deployment));
  }
  co_return deployments;
}

Task<Deployment> FindDeployment(Upstream upstream, DatasetRef pinned) {
  co_return (co_await Try(FindDeployments(std::move(upstream), {std::move(pinned)}))).front();
}

}  // namespace ampgw::amp
