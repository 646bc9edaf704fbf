// What a WatchSync waits for, as a test on one reading of progress.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/watch/reading.h"

namespace ampgw::watch {

// The checks that need nothing from Amp.
absl::Status CheckSyncRequest(const v1::WatchSyncRequest& request);

class SyncGoal {
 public:
  // INVALID_ARGUMENT for a table that the dataset lacks. `request` must outlive the goal.
  static absl::StatusOr<SyncGoal> Of(const v1::WatchSyncRequest& request,
                                     const v1::Dataset& dataset);

  // Only the watched tables and network, measured against the watch's last block or else the job's.
  v1::JobProgress Narrow(const v1::JobProgress& progress, const v1::Job& job) const;

  // These take a narrowed reading.
  bool HasEveryTable(const v1::JobProgress& progress) const;
  // False when the watch has no condition. Lag has grown by `age` since the reading.
  bool HoldsOn(const v1::JobProgress& progress, const v1::Job& job, absl::Duration age) const;
  // Such as `table "logs" has blocks 0 to 49`: the first table on which it does not hold.
  std::string Shortfall(const v1::JobProgress& progress, const v1::Job& job) const;

 private:
  SyncGoal(const v1::WatchSyncRequest& request, std::vector<std::string> tables,
           std::optional<uint64_t> start_block)
      : request_(request), tables_(std::move(tables)), start_block_(start_block) {}

  bool HoldsOnTable(const v1::TableProgress& table, const v1::Job& job, absl::Time observed_at,
                    absl::Duration age) const;

  const v1::WatchSyncRequest& request_;
  // Sorted.
  std::vector<std::string> tables_;
  // Unset for a derived dataset, whose tables start where they start.
  std::optional<uint64_t> start_block_;
};

}  // namespace ampgw::watch
