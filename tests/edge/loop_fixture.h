#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>

#include "server/loop/loop.h"
#include "server/rpc/listener.h"

namespace ampgw::test {

// The real loop, on a port that nobody calls.
class LoopFixture : public testing::Test {
 protected:
  static rpc::ListenerOptions FreePort() {
    rpc::ListenerOptions options;
    options.address.port = 0;
    return options;
  }

  // For a condition that another thread makes true, which does not wake the loop.
  void PollUntil(const std::function<bool()>& condition) {
    while (!condition()) {
      bool due = false;
      const async::Timer tick = loop_.After(absl::Milliseconds(1), [&] { due = true; });
      loop_.RunUntil([&] { return due; });
    }
  }

  std::unique_ptr<rpc::Listener> listener_ = *rpc::Listener::Open(FreePort());
  loop::Loop loop_{*listener_};
};

}  // namespace ampgw::test
