#pragma once

#include <memory>
#include <string>
#include <vector>

#include "amp/gateway/transport.h"
#include "tests/e2e/amp.h"
#include "tests/e2e/process.h"

namespace e2e {

// A controller named `eu`, a gateway in front of it, and a connection to that. The cache keeps
// entries for an hour, so a write that fails to invalidate one fails a test.
struct Stack {
  explicit Stack(Amp controller, std::vector<std::string> gateway_flags = {});

  // The stack that a release's tests share: simulated, or else the live controller.
  static Stack& Shared(const std::string& release);

  Amp amp;
  Process gateway;
  std::shared_ptr<amp::gateway::Transport> transport;
};

}  // namespace e2e
