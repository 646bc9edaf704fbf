#include "server/amp/deployment.h"

#include <algorithm>

#include "server/amp/jobs.h"
#include "server/amp/revisions.h"
#include "server/call/proto_time.h"

namespace ampgw::amp {
namespace {

constexpr int kRevisionsPerScan = 1000;
// A worker claims a job's tables just after it has set the job RUNNING.
constexpr absl::Duration kTimeToClaimTables = absl::Minutes(1);

}  // namespace

bool Deployment::MayBeClaimedBy(const v1::Job& job, absl::Time wall_time) const {
  if (job.status() == v1::JOB_STATUS_SCHEDULED || job.status() == v1::JOB_STATUS_ERROR) return true;
  const absl::Time started_at = call::FromProto(job.updated_at());
  return job.status() == v1::JOB_STATUS_RUNNING &&
         (!writer || started_at > call::FromProto(writer->updated_at())) &&
         wall_time - started_at < kTimeToClaimTables;
}

Task<std::optional<v1::Job>> FindOwnSyncJob(Upstream upstream, DatasetRef pinned) {
  std::vector<v1::Job> jobs = co_await Try(ListDatasetJobs(std::move(upstream), std::move(pinned)));
  const auto newest = std::find_if(jobs.rbegin(), jobs.rend(), IsSyncJob);
  co_return newest == jobs.rend() ? std::nullopt : std::optional(std::move(*newest));
}

Task<std::vector<v1::Revision>> FindActiveRevisions(Upstream upstream, DatasetRef pinned) {
  RevisionQuery query{.active = true, .before_id = std::nullopt, .limit = kRevisionsPerScan};
  std::vector<v1::Revision> found;
  for (;;) {
    const std::vector<v1::Revision> page = co_await Try(ListRevisions(upstream, query));
    for (const v1::Revision& revision : page) {
      if (revision.metadata().manifest_hash() == pinned.revision) found.push_back(revision);
    }
    if (static_cast<int>(page.size()) < query.limit) co_return found;
    query.before_id = page.back().id();
  }
}

Task<Deployment> FindDeployment(Upstream upstream, DatasetRef pinned) {
  Deployment deployment;
  absl::StatusOr<std::optional<v1::Job>> own = co_await FindOwnSyncJob(upstream, pinned);
  // Jobs and tables outlive a deleted manifest, and then only the revisions lead to them.
  if (!absl::IsNotFound(own.status())) deployment.own = co_await Try(std::move(own));
  deployment.revisions = co_await Try(FindActiveRevisions(upstream, pinned));
  const auto written =
      std::find_if(deployment.revisions.begin(), deployment.revisions.end(),
                   [](const v1::Revision& revision) { return revision.has_writer(); });
  if (written == deployment.revisions.end()) co_return deployment;
  if (deployment.own.has_value() && deployment.own->id() == written->writer()) {
    deployment.writer = deployment.own;
    co_return deployment;
  }
  absl::StatusOr<v1::Job> writer = co_await GetJob(upstream, written->writer());
  if (!writer.ok() && !absl::IsNotFound(writer.status())) co_return writer.status();
  if (writer.ok()) deployment.writer = *std::move(writer);
  co_return deployment;
}

}  // namespace ampgw::amp
