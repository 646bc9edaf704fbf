// Progress outside streams: for ListSyncStates, fleet metrics and projects.
#pragma once

#include <memory>
#include <vector>

#include "amp/gateway/v1/fleet_service.pb.h"
#include "server/watch/hub.h"

namespace ampgw::watch {

// Reads the job's progress now, and keeps it for others. The caller has a turn of
// `budget.progress`. Both references must outlive the task.
Task<std::shared_ptr<const Reading>> TakeReading(Budget& budget, amp::Upstream upstream,
                                                 const v1::Job& job);

// A kept reading of `job` in this state that is no older than `oldest`, or else a new one, taken in
// the budget's turn. Both references must outlive the task.
Task<std::shared_ptr<const Reading>> ReadingSince(Budget& budget, amp::Upstream upstream,
                                                  const v1::Job& job, absl::Time oldest);

// For a caller that gives no time of its own.
inline constexpr absl::Duration kWaitForReadings = absl::Seconds(20);

// Gives each of one controller's rows, which have their jobs, its progress or else its error. It
// uses readings that are at most `max_age` old, and takes the others within the pollers' share of
// the controller's time, for `wait` or until shortly before the caller's deadline. The rows must
// outlive the task.
Task<void> FillSyncStates(Hub& hub, amp::Upstream upstream, std::vector<v1::SyncState*> rows,
                          absl::Duration max_age, absl::Duration wait);

}  // namespace ampgw::watch
