#pragma once

#include "server/controller/sender.h"

namespace ampgw::controller {

struct LiveUrl {
  size_t index = 0;
  http::Reply reply;
};

// Asks each of the controller's URLs in turn, from `first`, and gives one that shows no sign of an
// outage. If all do, gives the UNAVAILABLE that calls get.
Task<LiveUrl> FindLiveUrl(Sender& sender, Call call, ControllerOptions options, size_t first);

}  // namespace ampgw::controller
