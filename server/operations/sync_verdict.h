// From facts to the verdict of DiagnoseSync. It asks nobody, and never guesses.
#pragma once

#include "server/operations/sync_facts.h"

namespace ampgw::operations {

// How long after a first look that showed nothing a second is taken. A stop that is still pending
// then counts as stuck.
inline constexpr absl::Duration kTimeBetweenLooks = absl::Seconds(3);

// The verdict, the advice and the facts. `earlier` is a previous look at the same tables, or null.
v1::DiagnoseSyncResponse JudgeSync(const SyncFacts& now, const SyncFacts* earlier);

}  // namespace ampgw::operations
