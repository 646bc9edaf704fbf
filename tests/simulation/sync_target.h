// What a WatchSync asks for, and what the controller's history says about it. Each question is
// about the time from `from` until now.
#pragma once

#include <functional>
#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "tests/simulation/installation.h"

namespace ampgw::simulation {

struct SyncTarget {
  bool has_condition() const { return request.until_case() != v1::WatchSyncRequest::UNTIL_NOT_SET; }
  // These need `hash`.
  const DataHistory& data() const { return amp->history().data.at(hash); }
  // The job that has written every table throughout, or null.
  const JobHistory* SteadyWriter(absl::Time from) const;
  // Whether every table had the blocks up to `last` at some moment.
  bool EverReached(absl::Time from, uint64_t last) const;
  // Whether the condition held throughout, in the progress that Amp reports for `writer`.
  bool Held(absl::Time from, const JobHistory& writer) const;
  // Whether only a block number could show that the condition holds, while the job is in `state`.
  bool NeedsBlockNumbers(const JobState& state) const;
  // Whether two readings of `writer`'s progress, `stall_timeout` apart, can have shown no advance.
  bool CanHaveStalled(absl::Time from, const JobHistory& writer) const;

  bool EverResolvedTo(absl::Time from, const std::string& to) const;
  // Whether a job that the watch could mean was ever as `holds` says.
  bool SomeJobWas(absl::Time from,
                  const std::function<bool(const JobHistory&, const JobState&)>& holds) const;
  // Whether Amp hid the progress of such a job.
  bool WasHidden(absl::Time from) const;
  // Whether the job or the dataset can have been missing.
  bool WasMissing(absl::Time from) const;
  // Whether `reason`, for which a watch cannot succeed, was true at some moment.
  bool HadObstacle(absl::Time from, const std::string& reason) const;

  const Installation* amp = nullptr;
  v1::WatchSyncRequest request;
  // Null in a watch by dataset.
  const JobHistory* job = nullptr;
  std::string dataset;
  std::string revision;
  // Empty until the stream has said.
  std::string hash;
};

}  // namespace ampgw::simulation
