#include "server/operations/jobs.h"

#include <utility>

#include "server/amp/jobs.h"

namespace ampgw::operations {

Task<std::vector<v1::Job>> FindJobsFilling(amp::Upstream upstream, std::string manifest_hash) {
  auto listed = co_await amp::ListAllJobs(std::move(upstream), amp::UnsettledStatuses());
  if (absl::IsPermissionDenied(listed.status())) co_return std::vector<v1::Job>();
  std::vector<v1::Job> jobs = co_await Try(std::move(listed));
  std::erase_if(jobs, [&manifest_hash](const v1::Job& job) {
    return !amp::IsSyncJob(job) || job.manifest_hash() != manifest_hash;
  });
  co_return jobs;
}

}  // namespace ampgw::operations
