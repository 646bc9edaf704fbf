// Two teams on one controller. `payments` owns its namespace, reads `chain`, and has no role
// elsewhere. Everything of the other team has `rival` in its name.
#pragma once

#include <string>

#include "nlohmann/json.hpp"
#include "tests/core/fleet_fixture.h"

namespace ampgw::test {

class TwoTeams : public FleetCalls, public testing::WithParamInterface<std::string> {
 protected:
  TwoTeams() {
    payments.caller = {"payments",
                       call::Role::kNone,
                       std::nullopt,
                       {{"payments", call::Role::kAdmin}, {"chain", call::Role::kReader}}};
    eu.Register("chain/eth@1.0.0", RawManifest(1));
    eu.Register("payments/eth@1.0.0", RawManifest(2));
    eu.Register("rival/gas@1.0.0", DerivedManifest("chain/eth@1.0.0"));
    chain_job = eu.Deploy("chain/eth@1.0.0");
    own_job = eu.Deploy("payments/eth@1.0.0");
    rival_job = eu.Deploy("rival/eth@1.0.0");
    clock.Advance(Seconds(5));
  }

  nlohmann::json Get(const std::string& path) { return nlohmann::json::parse(eu.Do("GET", path)); }

  int64_t RevisionIn(const std::string& ns) {
    for (const nlohmann::json& revision : Get("/revisions")) {
      if (revision["metadata"]["dataset_namespace"] == ns) return revision["id"];
    }
    throw std::runtime_error("no revision in " + ns);
  }

  static std::string JobText(int64_t id) { return StrCat("job { id: ", id, " } "); }

  CallOptions payments;
  FakeAmp& eu = AddController("eu", GetParam());
  const std::string rival_hash = eu.Register("rival/eth@1.0.0", RawManifest(3));
  int64_t chain_job = 0;
  int64_t own_job = 0;
  int64_t rival_job = 0;
};

INSTANTIATE_TEST_SUITE_P(Amp, TwoTeams, testing::ValuesIn(kAllReleases), ReleaseName);

inline auto IsDenied() { return Fails(kPermissionDenied, "ROLE_REQUIRED"); }

}  // namespace ampgw::test
