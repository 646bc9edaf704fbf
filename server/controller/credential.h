#pragma once

#include "server/call/call.h"
#include "server/controller/options.h"

namespace ampgw::controller {

// The bearer token that a call's requests carry: the gateway's own, or the caller's. May be empty.
inline absl::string_view TokenFor(const ControllerOptions& options, const Call& call) {
  if (!options.forward_token) return options.token;
  const auto found = call.origin->amp_tokens.find(options.name);
  return found == call.origin->amp_tokens.end() ? absl::string_view() : found->second;
}

}  // namespace ampgw::controller
