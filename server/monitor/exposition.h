// A snapshot in Prometheus's text format.
#pragma once

#include <string>

#include "server/monitor/snapshot.h"

namespace ampgw::monitor {

// Past `max_series`, whole items are left out. Workers are kept first, then datasets in trouble,
// other datasets, unsettled and FATAL jobs, and the rest. It touches nothing but its arguments.
void AppendExposition(const Snapshot& snapshot, std::string& text);

}  // namespace ampgw::monitor
