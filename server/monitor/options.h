#pragma once

#include "absl/time/time.h"

namespace ampgw::monitor {

struct Options {
  bool enabled = false;
  // Between readings of a running job's tables.
  absl::Duration interval = absl::Seconds(30);
  // Of all controllers' workers, jobs and tables together.
  int max_series = 50'000;
};

}  // namespace ampgw::monitor
