// Holds the suite to the API. When all of a release's tests have run against the simulator, the
// program fails if an RPC got no real answer in any of them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "amp/gateway/transport.h"

namespace e2e {

// Every RPC of the .proto files in the source tree.
std::vector<const google::protobuf::MethodDescriptor*> AllRpcs();

// Counts the calls through `transport` as tests of their RPCs on `release`: those that succeed, and
// those that an older release does not support. Each error must be in docs/api-conventions.md.
std::shared_ptr<amp::gateway::Transport> Counted(std::shared_ptr<amp::gateway::Transport> transport,
                                                 const std::string& release);

}  // namespace e2e
