// What a WatchSync waits for, as a test on one reading of progress.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/rules/names.h"
#include "server/call/wire.h"

namespace ampgw::watch {

// The checks that need nothing from Amp.
absl::Status CheckSyncRequest(const v1::WatchSyncRequest& request);

class SyncGoal {
 public:
  // INVALID_ARGUMENT for a table that the dataset lacks. `request` must outlive the goal.
  // `any_block` says that `until_block` is the dataset's first, which any watermark shows.
  static absl::StatusOr<SyncGoal> Of(const v1::WatchSyncRequest& request,
                                     const v1::Dataset& dataset, bool skips_slots = false,
                                     bool any_block = false);

  const v1::WatchSyncRequest& request() const { return request_; }
  const amp::DatasetRef& dataset() const { return dataset_; }
  bool has_tables() const { return !tables_.empty(); }
  bool has_condition() const {
    return request_.until_case() != v1::WatchSyncRequest::UNTIL_NOT_SET;
  }
  // An error that names the controller and the dataset.
  absl::Status Failure(absl::string_view reason, absl::string_view what,
                       absl::StatusCode code = absl::StatusCode::kFailedPrecondition) const;

  // Only the watched tables and network, measured against the watch's last block or else the job's.
  v1::JobProgress Narrow(const v1::JobProgress& progress, const v1::Job& job) const;

  // The chain skips slots, and the job has tried them all: those that its tables lack at the end
  // have no blocks.
  bool TriedEverySlot(const v1::Job& job) const;
  // Whether only a block number could show that the condition holds. The job's completion can show
  // that its own last block is there.
  bool NeedsBlockNumbers(const v1::Job& job) const;

  // These take a narrowed reading. Amp's clock is ahead of ours by `clock_offset`.
  bool HasEveryTable(const v1::JobProgress& progress) const;
  // False when the watch has no condition. Lag has grown by `age` since the reading.
  bool HoldsOn(const v1::JobProgress& progress, const v1::Job& job, absl::Duration age,
               absl::Duration clock_offset) const;
  // Such as `table "logs" has blocks 0 to 49`: the first table on which it does not hold.
  std::string Shortfall(const v1::JobProgress& progress, const v1::Job& job,
                        absl::Duration clock_offset) const;

 private:
  SyncGoal(const v1::WatchSyncRequest& request, const v1::Dataset& dataset, bool skips_slots,
           bool any_block);

  bool HoldsOnWatermark(const v1::TableProgress& table, const v1::Job& job, absl::Duration age,
                        absl::Time observed_at) const;
  bool HoldsOnTable(const v1::TableProgress& table, const v1::Job& job, absl::Time observed_at,
                    absl::Duration age) const;

  const v1::WatchSyncRequest& request_;
  std::string controller_;
  amp::DatasetRef dataset_;
  // Sorted.
  std::vector<std::string> tables_;
  // Unset for a derived dataset, whose tables start where they start.
  std::optional<uint64_t> start_block_;
  // How many block numbers in a row may have no block.
  uint64_t max_skip_;
  bool any_block_;
};

}  // namespace ampgw::watch
