// The rows of ListDatasetHealth, and their advice.
#pragma once

#include <string>
#include <vector>

#include "amp/gateway/v1/fleet_service.pb.h"
#include "client/cli/views/format.h"

namespace ampgw::cli {

using HealthRows = std::vector<const v1::DatasetHealth*>;

// Sources before what reads them.
HealthRows RootsFirst(const v1::ListDatasetHealthResponse& response);

// It is trouble, or is in use and may be.
bool NeedsAdvice(const v1::DatasetHealth& row);

// Such as `acme/eth@1.0.0`.
std::string NameOf(const v1::DatasetHealth& row);

// Such as `acme/eth@1.0.0: worker dead (worker-1 has sent no heartbeat for 2m)`.
Line HealthSentence(const v1::DatasetHealth& row);

// What to do for an action that no command carries out.
std::string SentenceFor(const v1::Action& action);

// The advice of those rows, in order, with each action once: a command to paste, or a sentence.
Lines AdviceLines(const HealthRows& rows);

// A table of each `latest`, one of the other manifests, and what to do. Trouble comes first.
Lines HealthView(const v1::ListDatasetHealthResponse& response);

}  // namespace ampgw::cli
