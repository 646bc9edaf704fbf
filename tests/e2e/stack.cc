#include "tests/e2e/stack.h"

#include <gtest/gtest.h>

#include <map>

namespace e2e {
namespace {

class SharedStacks : public testing::Environment {
 public:
  void TearDown() override { by_release.clear(); }

  std::map<std::string, Stack> by_release;
};

auto* const shared_stacks =
    static_cast<SharedStacks*>(testing::AddGlobalTestEnvironment(new SharedStacks));

std::vector<std::string> GatewayFlags(const Amp& amp, std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--controller", "eu=" + amp.url(), "--poll-interval", "50ms",
                             "--progress-interval", "50ms", "--cache-ttl", "1h"});
  return flags;
}

}  // namespace

Stack::Stack(Amp controller, std::vector<std::string> gateway_flags)
    : amp(std::move(controller)),
      gateway("amp-gateway", GatewayFlags(amp, std::move(gateway_flags))) {
  amp::gateway::ConnectOptions options;
  options.address = gateway.address();
  transport = amp::gateway::MakeGrpcTransport(options).value();
}

Stack& Stack::Shared(const std::string& release) {
  std::map<std::string, Stack>& stacks = shared_stacks->by_release;
  if (!stacks.contains(release)) {
    stacks.try_emplace(release, AmpIsLive() ? Amp::Live() : Amp::Simulated(release));
  }
  return stacks.at(release);
}

}  // namespace e2e
