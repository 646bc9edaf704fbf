// The builds of Amp that tests simulate. Each is named after its release, as `amp-sim --api` takes
// it, so later ones compare greater.
#pragma once

#include <map>
#include <string>

namespace ampgw::test {

// November with the older route for deploys too.
inline constexpr char kNovemberWithDeployRoute[] = "2026-11-deploy-route";
// It reports watermarks and no block numbers, and refuses unknown keys.
inline constexpr char kHosted[] = "2026-11-hosted";
// With only the routes under `/materialized-datasets` for progress, events and stopping.
inline constexpr char kNovemberWithoutJobRoutes[] = "2026-11-no-job-routes";

inline std::string ReleaseOf(const std::string& build) { return build.substr(0, 7); }

// The body of `PUT /_sim/settings` that makes its release this build.
inline std::string SettingsOf(const std::string& build) {
  const std::map<std::string, std::string> features = {
      {kNovemberWithDeployRoute, R"("deploy_route":true)"},
      {kHosted, R"("hosted":true,"job_status":false,"stats":false)"},
      {kNovemberWithoutJobRoutes,
       R"("job_status":false,"stats":false,"job_events":false,"job_stop":false)"}};
  return build == ReleaseOf(build) ? "{}" : R"({"features":{)" + features.at(build) + "}}";
}

}  // namespace ampgw::test
