// The way from the gateways to the controllers. It delays and loses messages as each controller's
// fault says, and keeps a record of the writes that passed.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "server/http/transport.h"
#include "tests/simulation/installation.h"

namespace ampgw::simulation {

// A request to change something, which got a connection.
struct SentWrite {
  bool accepted() const { return amp_status / 100 == 2; }
  bool deploys() const {
    return line.starts_with("POST /materialized-datasets/") || line.ends_with("/deploy");
  }

  // The method and the target.
  std::string line;
  std::string token;
  absl::Time arrived_at;
  // 0 if Amp never saw it.
  int amp_status = 0;
  // Amp has no such route.
  bool unrouted = false;
  // Amp's own reply reached the gateway.
  bool answered = false;
};

class Network : public http::Transport {
 public:
  // A controller `eu` is at `http://eu/1` and `http://eu/2`.
  Network(async::Scheduler& clock, Random& random, Checker& checker, std::deque<Installation>& amps)
      : clock_(clock), random_(random), checker_(checker), amps_(amps) {}

  std::unique_ptr<http::Transfer> Start(http::Request request,
                                        std::function<void(http::Reply)> done) override;

  const std::deque<SentWrite>& WritesOf(const std::string& request_id) {
    return writes_[request_id];
  }
  uint64_t requests() const { return requests_; }

  // Runs as soon as a controller has handled a request, with the reply's status.
  std::function<void(const std::string& request_id, const ampsim::Request&, int)> on_served;

 private:
  class Exchange;

  async::Scheduler& clock_;
  Random& random_;
  Checker& checker_;
  std::deque<Installation>& amps_;
  std::map<std::string, std::deque<SentWrite>> writes_;
  uint64_t requests_ = 0;
};

}  // namespace ampgw::simulation
