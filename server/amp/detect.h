// Finding out which optional routes a controller has.
#pragma once

#include "server/amp/upstream.h"

namespace ampgw::amp {

// Asks, with requests that are invalid on purpose, about each optional read route that is not yet
// known. Ordinary calls do not need this: they learn from their own replies.
Task<void> DetectRoutes(Upstream upstream);

}  // namespace ampgw::amp
