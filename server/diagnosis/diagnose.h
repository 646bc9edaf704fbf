// Why a dataset is or is not syncing. sync_facts.h asks Amp, and sync_verdict.h judges what it
// said.
#pragma once

#include <string>

#include "amp/gateway/v1/fleet_service.pb.h"
#include "server/amp/upstream.h"

namespace ampgw::diagnosis {

// Of one table, or of all if `table` is empty. It may take a second look a few seconds later.
Task<v1::DiagnoseSyncResponse> Diagnose(amp::Upstream upstream, amp::DatasetRef named,
                                        std::string table);

}  // namespace ampgw::diagnosis
