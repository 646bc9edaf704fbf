#include "server/watch/stop_grace.h"

#include <algorithm>
#include <utility>

#include "server/amp/jobs.h"
#include "server/call/proto_time.h"

namespace ampgw::watch {

void StopGrace::Note(const v1::Job* job, Feed& feed) {
  // November cancels a job that is stopped while it waits for a retry.
  const bool stopped =
      job != nullptr && (amp::IsStopping(*job) || job->status() == v1::JOB_STATUS_STOPPED ||
                         job->status() == v1::JOB_STATUS_CANCELLED);
  const absl::Time at = stopped ? call::FromProto(job->updated_at()) : absl::InfinitePast();
  const absl::Time now = feed.scheduler().Now();
  if (std::exchange(stopped_at_, at) != at) {
    // A stop that is dated in the future gets no more than the grace.
    const absl::Duration left =
        feed.options().resume_grace - std::max(absl::ZeroDuration(), feed.AmpTime() - at);
    ends_at_ = left > absl::ZeroDuration() ? now + left : absl::InfiniteFuture();
  } else if (now >= ends_at_) {
    ends_at_ = absl::InfiniteFuture();
    ran_out_ = feed.NextTick();
  }
}

}  // namespace ampgw::watch
