// The controller behind the gateway, as a test reaches it directly.
#pragma once

#include <memory>
#include <string>

#include "tests/e2e/process.h"
#include "tests/support/amp_builds.h"

namespace e2e {

// Releases are named as `amp-sim --api` names them, so later ones compare greater.
inline constexpr char kMarch[] = "2026-03";
inline constexpr char kApril[] = "2026-04";
inline constexpr char kNovember[] = "2026-11";
using ampgw::test::kHosted;
using ampgw::test::kNovemberWithDeployRoute;

// Whether AMP_ADMIN_URL names a controller to test against, in place of simulators.
bool AmpIsLive();

class Amp {
 public:
  // A simulator that looks like a small real installation: a chain of 30 blocks, and one worker
  // that needs a provider and has one for `network()`.
  static Amp Simulated(const std::string& release);
  // The controller at AMP_ADMIN_URL. Its release is told from the routes that it has.
  static Amp Live();

  const std::string& url() const { return url_; }
  const std::string& release() const { return release_; }
  // An EVM network that a worker can sync.
  const std::string& network() const { return network_; }

  // Sends a request past the gateway. Throws unless the answer is a success.
  void Send(const std::string& method, const std::string& path, const std::string& json = "") const;

 private:
  long StatusOf(const std::string& method, const std::string& path, const std::string& json) const;

  std::unique_ptr<Process> simulator_;
  std::string url_;
  std::string release_;
  std::string network_;
};

}  // namespace e2e
