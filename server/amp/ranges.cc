#include "server/amp/ranges.h"

#include "absl/strings/match.h"

namespace ampgw::amp {

bool FailedOnSkippedSlots(const v1::Job& job) {
  return job.status() == v1::JOB_STATUS_FATAL && job.error().error_code() == "PARTITION_TASK" &&
         absl::StrContains(job.error().summary(), "`Option::unwrap()` on a `None` value");
}

std::vector<UnbrokenRun> UnbrokenRunsOf(const v1::TableProgress& table, uint64_t max_skip) {
  std::vector<UnbrokenRun> runs;
  for (const v1::BlockRange& range : table.synced_ranges()) {
    if (runs.empty() || runs.back().last->network() != range.network()) {
      runs.push_back({range.start(), &range});
      continue;
    }
    UnbrokenRun& run = runs.back();
    if (range.start() > run.last->end() && range.start() - run.last->end() > 1 + max_skip) {
      run.broken = true;
    } else if (range.end() > run.last->end()) {
      run.last = &range;
    }
  }
  return runs;
}

bool HasOnlyWatermark(const v1::TableProgress& table) {
  return table.has_watermark() && table.synced_ranges().empty();
}

void SetUnbrokenRange(v1::TableProgress& table, uint64_t max_skip) {
  const std::vector<UnbrokenRun> runs = UnbrokenRunsOf(table, max_skip);
  table.clear_start_block();
  table.clear_current_block();
  if (runs.size() != 1) return;
  table.set_start_block(runs.front().start);
  table.set_current_block(runs.front().last->end());
}

}  // namespace ampgw::amp
