// Questions about jobs that several operations share.
#pragma once

#include <string>
#include <vector>

#include "amp/gateway/v1/common.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::operations {

// The unsettled jobs that fill this manifest's tables, under any name. Empty if Amp's token may not
// list jobs.
Task<std::vector<v1::Job>> FindJobsFilling(amp::Upstream upstream, std::string manifest_hash);

}  // namespace ampgw::operations
