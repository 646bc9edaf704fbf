#pragma once

#include "server/controller/sender.h"

namespace ampgw::controller {

// Asks each of the controller's URLs in turn, from `first`, and gives the index of one that is up.
// If none is, gives the UNAVAILABLE that calls get.
Task<size_t> FindLiveUrl(Sender& sender, Call call, ControllerOptions options, size_t first);

}  // namespace ampgw::controller
