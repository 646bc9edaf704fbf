// From facts to the verdict of DiagnoseSync. It makes no request, and never guesses.
#pragma once

#include "server/diagnosis/sync_facts.h"

namespace ampgw::diagnosis {

// How long after a first look that showed nothing a second is taken. A stop that is still pending
// then counts as stuck.
inline constexpr absl::Duration kTimeBetweenLooks = absl::Seconds(3);

// The verdict, the advice and the facts. `earlier` is a previous look at the same tables, or null.
v1::DiagnoseSyncResponse JudgeSync(const SyncFacts& now, const SyncFacts* earlier);

// The same for the first of `now`, with the root cause. Each further look is at the dependency that
// the one before it may be waiting for. `earlier` is a previous such path, or empty.
v1::DiagnoseSyncResponse JudgePath(const std::vector<SyncFacts>& now,
                                   const std::vector<SyncFacts>& earlier);
// The look at that dataset, or null.
const SyncFacts* FindLook(const std::vector<SyncFacts>& path, const std::string& reference);

}  // namespace ampgw::diagnosis
