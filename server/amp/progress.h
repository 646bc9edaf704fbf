// How far tables have synced, in one shape whichever route a release has.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "amp/gateway/v1/dataset_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::amp {

struct ProgressReading {
  // What Amp reported, and `observed_at`. Fractions, rates and `rewound` are left to the `watch`
  // room.
  v1::JobProgress progress;
  // False when Amp listed tables without even a key for their lag: this release reports none.
  bool reports_lag = true;
  // False when Amp gives watermarks alone, and no route has block numbers.
  bool reports_blocks = true;
  // Amp's detail, which it gives while the job is ERROR or FATAL with an event. URLs are cut.
  std::optional<v1::JobError> error;
  std::string detail_json;
};

// Costly: Amp reads the record of every file of every table. An Amp with no route for a job's
// progress is asked about its deployment, and the error for a job in none is NOT_MATERIALIZED.
Task<ProgressReading> GetProgress(Upstream upstream, int64_t job_id);
// The same. It saves such an Amp the request for the job.
Task<ProgressReading> GetProgress(Upstream upstream, v1::Job job);

// Amp's own figures, or as many of them as a reading of progress gives. `dataset` has a hash as its
// revision.
Task<v1::GetDatasetStatsResponse> GetStats(Upstream upstream, DatasetRef dataset);

}  // namespace ampgw::amp
