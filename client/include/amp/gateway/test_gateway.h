#pragma once

#include <memory>
#include <string>
#include <vector>

#include "amp/gateway/client.h"

namespace amp::gateway {

// Added to each program's command line.
struct TestGatewayOptions {
  std::vector<std::string> sim_flags;
  std::vector<std::string> gateway_flags;
};

// For tests: a real `amp-gateway`, whose controller `default` is an `amp-sim`. Both listen on free
// ports, and run until the last copy of this is destroyed.
struct TestGateway {
  // Finds the programs in the folder AMPGW_BIN_DIR if that is set, and otherwise on PATH.
  static absl::StatusOr<TestGateway> Start(const TestGatewayOptions& options = {});

  Client client;
  // The gateway's `HOST:PORT`.
  std::string address;
  // The routes under `/_sim/` steer the simulator.
  std::string sim_url;
  std::vector<std::shared_ptr<void>> programs;
};

}  // namespace amp::gateway
