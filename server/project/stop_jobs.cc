#include "server/project/stop_jobs.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "server/amp/composites.h"
#include "server/amp/jobs.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::project {
namespace {

constexpr absl::Duration kLongestStop = absl::Minutes(1);
constexpr absl::Duration kStopPollInterval = absl::Milliseconds(250);

bool HasEnded(const v1::Job& job) {
  return amp::IsSettled(job.status()) || job.status() == v1::JOB_STATUS_ERROR;
}

Task<void> AwaitEnd(amp::Upstream upstream, int64_t id, absl::Time give_up_at) {
  for (;;) {
    const absl::StatusOr<v1::Job> job = co_await amp::GetJob(upstream, id);
    if (absl::IsNotFound(job.status())) co_return absl::OkStatus();
    co_await Try(job.status());
    // An active one has been deployed again, which the caller's next write finds out.
    if (HasEnded(*job) || amp::IsActive(job->status())) co_return absl::OkStatus();
    if (upstream.scheduler().Now() >= give_up_at) {
      co_return upstream.Error(absl::StatusCode::kFailedPrecondition, reason::kJobStopping,
                               absl::StrCat("job ", id, " is still ", job->status_text(),
                                            ": its worker may be dead, so diagnose the dataset"));
    }
    co_await Try(async::Sleep(upstream.scheduler(), upstream.call.cancellation, kStopPollInterval));
  }
}

}  // namespace

Task<std::vector<v1::Job>> WithComposite(amp::Upstream upstream, amp::DatasetRef pinned,
                                         std::vector<v1::Job> jobs) {
  if (std::none_of(jobs.begin(), jobs.end(), amp::HasIdempotentDeploys) ||
      std::any_of(jobs.begin(), jobs.end(), amp::IsComposite)) {
    co_return jobs;
  }
  const auto composite = co_await Try(amp::FindComposite(std::move(upstream), std::move(pinned)));
  if (composite.has_value()) jobs.insert(jobs.begin(), *composite);
  co_return jobs;
}

Task<void> StopJobs(Rpcs rpcs, std::vector<v1::Job> jobs) {
  std::erase_if(jobs, HasEnded);
  // A composite might otherwise start its parts again.
  std::stable_partition(jobs.begin(), jobs.end(), amp::IsComposite);
  for (const v1::Job& job : jobs) {
    if (amp::IsStopping(job)) continue;
    v1::StopJobRequest request;
    request.mutable_job()->set_id(job.id());
    const absl::Status stopped = (co_await rpcs.Run<v1::StopJobResponse>(request)).status();
    if (!absl::IsNotFound(stopped) && !call::HasReason(stopped, reason::kJobWillRetry)) {
      co_await Try(stopped);
    }
  }
  const absl::Time give_up_at = rpcs.upstream.scheduler().Now() + kLongestStop;
  for (const v1::Job& job : jobs) co_await Try(AwaitEnd(rpcs.upstream, job.id(), give_up_at));
  co_return absl::OkStatus();
}

}  // namespace ampgw::project
