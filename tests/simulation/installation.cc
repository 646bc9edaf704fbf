#include "tests/simulation/installation.h"

#include "sim/world.h"
#include "tests/simulation/bounds.h"

namespace ampgw::simulation {
namespace {

constexpr std::array kFaultNames = {
    "well",  "refusing", "hanging", "without its database", "refusing on its first URL",
    "lossy", "slow",     "lagging", "sometimes lagging"};

bool Lags(Fault fault) { return fault == Fault::kLagging || fault == Fault::kSometimesLagging; }

}  // namespace

Installation::Installation(const async::Scheduler& clock, Random& random, Checker& checker,
                           std::string name)
    : clock_(clock),
      random_(random),
      checker_(checker),
      name_(std::move(name)),
      has_two_urls_(random.Percent(30)),
      release_(random.Below(kReleases.size())),
      simulator_(kReleases[release_], clock.Now()) {
  Do("PUT", "/_sim/settings",
     absl::StrCat(R"({"api":")", kReleases[release_], R"(","head":100,"retry_sweep_seconds":1,)",
                  R"("blocks_per_second":)", random.Between(15, 150), "}"));
}

ampsim::Reply Installation::Serve(const ampsim::Request& request) {
  Observe();
  simulator_.WorldAt(clock_.Now()).frozen =
      fault() == Fault::kLagging || (Lags(fault()) && random_.Percent(50));
  ampsim::Reply reply = simulator_.Handle(request, clock_.Now());
  if (request.method != "GET") Observe(/*written=*/true);
  return reply;
}

void Installation::Do(const std::string& method, const std::string& target,
                      const std::string& body) {
  const ampsim::Reply reply = Serve({method, target, {{"content-type", "application/json"}}, body});
  checker_.Note(name_, " directly: ", method, " ", target, " ", absl::ClippedSubstr(body, 0, 120),
                " -> ", reply.status);
}

void Installation::Observe(bool written) {
  history_.Observe(simulator_.WorldAt(clock_.Now()), written);
}

void Installation::Upgrade() {
  if (release_ + 1 == kReleases.size()) return;
  upgraded_at_ = clock_.Now();
  Do("PUT", "/_sim/settings", absl::StrCat(R"({"api":")", kReleases[++release_], "\"}"));
}

void Installation::SetFault(Fault next) {
  if (fault() == Fault::kDatabaseDown) Do("PUT", "/_sim/settings", R"({"database_down":false})");
  if (next == Fault::kDatabaseDown) Do("PUT", "/_sim/settings", R"({"database_down":true})");
  if (Lags(next)) Do("POST", "/_sim/snapshot");
  faults_.Set(clock_.Now(), next);
  checker_.Note(name_, " is ", kFaultNames.at(static_cast<size_t>(next)));
}

absl::Time Installation::EarliestVisible(absl::Time time) const {
  const auto& [since, fault] = faults_.entries()[faults_.IndexAt(time)];
  return Lags(fault) ? since : time;
}

bool Installation::DownThroughout(absl::Time from) const {
  return faults_.Always(from, [this](Fault fault) {
    return fault == Fault::kRefusing || fault == Fault::kHanging || fault == Fault::kDatabaseDown ||
           (fault == Fault::kFirstUrlDown && !has_two_urls_);
  });
}

bool Installation::Faultless(absl::Time from) const {
  return faults_.Always(from, [](Fault fault) { return fault == Fault::kNone; });
}

bool Installation::Calm(absl::Time from) const {
  return Faultless(from - kRecovery) && faults_.Always(from - kRecoveryFromLoss, [](Fault fault) {
    return fault != Fault::kLossy;
  });
}

}  // namespace ampgw::simulation
