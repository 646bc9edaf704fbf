#include "server/watch/relative_end.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "server/amp/revisions.h"
#include "server/call/proto_time.h"

namespace ampgw::watch {
namespace {

// Between the clocks of the chain, the worker and Amp's database.
constexpr absl::Duration kClockSlack = absl::Seconds(5);
// A worker that restarts works out a later end with no event, so only a job at the head counts.
constexpr absl::Duration kLagAtHead = absl::Minutes(1);
// A job completes within a few seconds of reaching its end.
constexpr absl::Duration kTimeToComplete = absl::Seconds(10);

}  // namespace

bool HasBlockFromAfterStart(const v1::Job& job, const v1::JobProgress& progress,
                            absl::Duration clock_offset) {
  const absl::Duration age =
      call::FromProto(progress.observed_at()) + clock_offset - call::FromProto(job.updated_at());
  const auto is_new = [age](const v1::TableProgress& table) {
    // A block that is dated in the future has no lag either.
    const absl::Duration lag = call::FromProto(table.lag());
    return lag > absl::ZeroDuration() && lag <= kLagAtHead && lag + kClockSlack < age;
  };
  return job.behind_head() > 0 && !progress.tables().empty() &&
         std::all_of(progress.tables().begin(), progress.tables().end(), is_new);
}

std::optional<uint64_t> BlocksBelowOffset(const v1::Job& job, const v1::JobProgress& progress) {
  std::optional<uint64_t> least;
  for (const v1::TableProgress& table : progress.tables()) {
    if (!table.has_current_block() || table.current_block() >= job.behind_head())
      return std::nullopt;
    const uint64_t blocks =
        table.current_block() - std::min(table.start_block(), table.current_block()) + 1;
    least = std::min(least.value_or(blocks), blocks);
  }
  return least;
}

bool MadeItsTables(const v1::Job& job, const amp::Deployment& deployment) {
  const absl::Time earliest = call::FromProto(job.updated_at()) - kClockSlack;
  return std::all_of(
      deployment.revisions.begin(), deployment.revisions.end(), [&](const v1::Revision& revision) {
        // A token that is limited to namespaces is shown no revisions.
        return amp::CreationTimeOf(revision).value_or(call::FromProto(job.created_at())) >=
               earliest;
      });
}

std::string ExplainEndSigns(const EndSigns& signs, const v1::Job& job,
                            const v1::JobProgress& progress) {
  const std::string seen =
      signs.follows_chain
          ? "its tables have blocks from after its start. So"
          : absl::StrCat("its tables have come to rest at block ",
                         progress.tables(0).current_block(), ". Unless its provider hangs,");
  return absl::StrCat(
      seen, " there were fewer than behind_head = ", job.behind_head(),
      " blocks when it started, and Amp takes an end before block 0 for a huge number.");
}

void RelativeEndWatch::Note(const v1::Job& job, const v1::JobProgress& progress,
                            absl::Duration clock_offset) {
  const absl::Time started_at = call::FromProto(job.updated_at());
  if (started_at != started_at_) *this = {};
  started_at_ = started_at;
  if (job.status() != v1::JOB_STATUS_RUNNING || job.behind_head() == 0) return;
  const absl::Time now = call::FromProto(progress.observed_at()) + clock_offset;

  if (HasBlockFromAfterStart(job, progress, clock_offset))
    following_since_ = std::min(following_since_, now);
  signs_.follows_chain = now - following_since_ >= kTimeToComplete;

  // A backfill shows only when a file closes, which can take ten minutes. In twice the time that it
  // took to get somewhere it about triples, so it has come to rest if it gains less than a quarter.
  const std::optional<uint64_t> blocks = BlocksBelowOffset(job, progress);
  if (!blocks.has_value() || *blocks > blocks_ + blocks_ / 4) {
    blocks_ = blocks.value_or(0);
    grew_at_ = now;
  }
  signs_.stays_low = blocks.has_value() &&
                     now - grew_at_ >= std::max(kTimeToComplete, 2 * (grew_at_ - started_at));
}

}  // namespace ampgw::watch
