// The one place where advice becomes an `ampgw` command.
#pragma once

#include <string>

#include "amp/gateway/v1/common.pb.h"

namespace ampgw::advice {

// It can be pasted into a shell as it is. Empty for an action that no command carries out.
std::string CommandFor(const ::amp::gateway::v1::Action& action);

}  // namespace ampgw::advice
