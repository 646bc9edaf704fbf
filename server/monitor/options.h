#pragma once

#include "absl/time/time.h"
#include "server/health/options.h"

namespace ampgw::monitor {

struct Options {
  bool enabled = false;
  // Between readings of a running job's tables.
  absl::Duration interval = absl::Seconds(30);
  // As in ListDatasetHealthRequest.
  absl::Duration max_lag = health::Limits().max_lag;
  // Of all controllers' workers, datasets, jobs and tables together.
  int max_series = 50'000;
};

}  // namespace ampgw::monitor
