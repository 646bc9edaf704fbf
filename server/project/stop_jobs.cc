#include "server/project/stop_jobs.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "amp/gateway/v1/job_service.pb.h"
#include "server/amp/jobs.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/operations/jobs.h"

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

Task<void> StopJobs(Rpcs rpcs, std::vector<v1::Job> jobs) {
  std::erase_if(jobs, HasEnded);
  // A composite is older than its parts, and might otherwise start them again.
  std::sort(jobs.begin(), jobs.end(),
            [](const v1::Job& left, const v1::Job& right) { return left.id() < right.id(); });
  for (const v1::Job& job : jobs) {
    if (operations::IsStopping(job)) continue;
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
