// A snapshot in Prometheus's text format.
#pragma once

#include <string>

#include "server/monitor/snapshot.h"

namespace ampgw::monitor {

// Past `max_series`, whole workers and jobs are left out: workers are kept first, then unsettled
// and FATAL jobs, then the rest. It touches nothing but its arguments.
void AppendExposition(const Snapshot& snapshot, std::string& text);

}  // namespace ampgw::monitor
