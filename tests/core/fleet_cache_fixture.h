// For tests of the cache. On this release one GetDataset is one request.
#pragma once

#include "tests/core/fleet_fixture.h"

namespace ampgw::test {

using call::CacheResult;

class Caching : public OneController {
 protected:
  // Amp answers the next read of acme/eth@1.0.0 as things are then, but late.
  void HoldNextRead(int milliseconds) {
    eu.Fault(
        StrCat(R"({"method": "GET", "route": "/datasets/acme/eth/versions/1.0.0", "count": 1,)",
               R"("delay_ms": )", milliseconds, "}"));
  }
  absl::StatusOr<v1::RegisterDatasetResponse> MoveVersion(const CallOptions& call = {}) {
    return Run<v1::RegisterDatasetResponse>(RegisterRequest("acme/eth@1.0.0", RawManifest(7)),
                                            call);
  }
  static CallOptions With(const std::string& token) { return {.amp_tokens = {{"eu", token}}}; }
  void ForwardTokens() {
    OptionsOf("eu").forward_token = true;
    eu.Set(R"({"tokens": ["alice", "bob"]})");
  }

  const std::string second_hash =
      network.Add("elsewhere", "2026-11").Register("a/b@1.0.0", RawManifest(7));
};

}  // namespace ampgw::test
