// The least that a server on this gRPC library can do, and so the limit of the gateway's rate.
#pragma once

#include <string>

namespace ampgw::bench {

// Answers every call on the loopback `port` with `reply`, on one thread, until it is killed.
// When `tuned`, gRPC has the settings that make it faster in the gateway; otherwise its defaults.
void ServeBare(int port, const std::string& reply, bool tuned);

}  // namespace ampgw::bench
