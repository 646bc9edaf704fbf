// Simulated controllers behind the HTTP transport, on the fake clock.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "server/http/transport.h"
#include "sim/simulator.h"
#include "tests/support/fake_scheduler.h"

namespace ampgw::test {

// A deploy by either route, and not one of a hash of zeros, which only probes.
bool IsDeploy(const ampsim::Request& request);

// One address, and the amp-sim behind it. Several addresses may share a simulator, as replicas do.
class FakeAmp {
 public:
  FakeAmp(FakeScheduler& scheduler, std::shared_ptr<ampsim::Simulator> simulator)
      : scheduler_(scheduler), simulator_(std::move(simulator)) {}

  // Asks the simulator directly, as `ampctl` or a `/_sim/` control would.
  ampsim::Reply Ask(const std::string& method, const std::string& target,
                    const std::string& body = "");
  // The same, giving the body. Anything but a success throws, which fails the test.
  std::string Do(const std::string& method, const std::string& target,
                 const std::string& body = "");

  // `PUT /_sim/settings`, `POST /_sim/faults` and `DELETE /_sim/faults`.
  void Set(const std::string& settings) { Do("PUT", "/_sim/settings", settings); }
  void Fault(const std::string& fault) { Do("POST", "/_sim/faults", fault); }
  void ClearFaults() { Do("DELETE", "/_sim/faults"); }

  // Registers `namespace/name@version` without the gateway, and gives the hash.
  std::string Register(const std::string& dataset, const std::string& manifest);
  // Where this release deploys `namespace/name@revision`.
  std::string DeployPath(const std::string& dataset);
  // Deploys without the gateway, and gives the id of the job that fills the tables.
  int64_t Deploy(const std::string& dataset, const std::string& body = "{}");
  // `extra` is further members for the control, such as `"event": false`.
  void Transition(int64_t job, const std::string& status, const std::string& extra = "");
  // Ends a job's composite, if it has one. Amp ignores a deploy until that has followed the job,
  // which takes a second.
  void EndCompositeOf(int64_t job, const std::string& status);
  // Both the job and its composite.
  void End(int64_t job, const std::string& status);

  // Requests that the simulator has seen, direct ones too: all, or a route's such as `GET
  // /jobs/{id}`.
  int Requests(const std::string& route = "");
  void ResetRequests() { Do("DELETE", "/_sim/requests"); }

  const std::shared_ptr<ampsim::Simulator>& simulator() const { return simulator_; }

  // While false, connections are refused.
  bool listening = true;
  // From the start of a request until the simulator sees it, and again until its reply arrives.
  absl::Duration latency = absl::Milliseconds(1);
  // Sees each request from the gateway, and may change the simulator's reply.
  std::function<void(const ampsim::Request&, ampsim::Reply&)> tamper;
  // While true, pooled requests get no reply, as if a NAT had forgotten their connections. Emptying
  // the pool ends it.
  bool pool_is_dead = false;
  // Transfers that the gateway has started and not yet finished or abandoned.
  int in_flight = 0;

 private:
  FakeScheduler& scheduler_;
  std::shared_ptr<ampsim::Simulator> simulator_;
};

class FakeNetwork : public http::Transport {
 public:
  explicit FakeNetwork(FakeScheduler& scheduler) : scheduler_(scheduler) {}

  // Serves `http://<host>`, as a release or one of amp_builds.h.
  FakeAmp& Add(const std::string& host, const std::string& build);
  FakeAmp& AddReplica(const std::string& host, const FakeAmp& of);
  FakeAmp& at(const std::string& host) { return amps_.at(host); }

  std::unique_ptr<http::Transfer> Start(http::Request request,
                                        std::function<void(http::Reply)> done) override;
  // A pool has the name of its controller, which is its first host.
  void EmptyPool(const std::string& pool) override {
    if (amps_.contains(pool)) at(pool).pool_is_dead = false;
  }

 private:
  FakeScheduler& scheduler_;
  std::map<std::string, FakeAmp> amps_;
};

}  // namespace ampgw::test
