#include "server/amp/ranges.h"

namespace ampgw::amp {

std::vector<UnbrokenRun> UnbrokenRunsOf(const v1::TableProgress& table) {
  std::vector<UnbrokenRun> runs;
  for (const v1::BlockRange& range : table.synced_ranges()) {
    if (runs.empty() || runs.back().last->network() != range.network()) {
      runs.push_back({range.start(), &range});
      continue;
    }
    UnbrokenRun& run = runs.back();
    if (range.start() > run.last->end() && range.start() - run.last->end() > 1) {
      run.broken = true;
    } else if (range.end() > run.last->end()) {
      run.last = &range;
    }
  }
  return runs;
}

void SetUnbrokenRange(v1::TableProgress& table) {
  const std::vector<UnbrokenRun> runs = UnbrokenRunsOf(table);
  table.clear_start_block();
  table.clear_current_block();
  if (runs.size() != 1) return;
  table.set_start_block(runs.front().start);
  table.set_current_block(runs.front().last->end());
}

}  // namespace ampgw::amp
