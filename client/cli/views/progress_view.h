#pragma once

#include <optional>
#include <string>

#include "client/cli/views/format.h"

namespace ampgw::cli {

// A bar of `width` cells. It is full only when `fraction` is 1.
std::string Bar(double fraction, int width);

// A row for each table: its bar, block, rate and time left. What does not fit in `columns` is left
// out, the least useful first. A table with no last block has no bar.
Lines ProgressBars(const v1::JobProgress& progress, int columns);

// The same facts for a log: `logs: block 620, 62%, 1,000 blocks/s, 4s left`.
std::string ProgressSentence(const v1::TableProgress& table);

// The block that every table has reached. Unset if one has none.
std::optional<uint64_t> SlowestBlock(const v1::JobProgress& progress);

// Such as ` (12s ago)`, from an age of `old_seconds` on. The reading of a settled job does not age.
std::string AgeSuffix(const v1::JobProgress& progress, int64_t seconds, int64_t old_seconds = 5);

// Changes whenever the table moves. Empty for one that has no blocks.
std::string PositionOf(const v1::TableProgress& table);

// One change of a job's status: its time, the job, the status, and the worker or the error.
Line EventLine(const std::string& job, const v1::JobEvent& event);

// The job's present status, in the form of an event.
v1::JobEvent StatusAsEvent(const v1::Job& job);

}  // namespace ampgw::cli
