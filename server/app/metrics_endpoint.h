// Serves /metrics over HTTP from a thread of its own, so that a scrape never holds the loop up, and
// still works when the loop is the problem.
#pragma once

#include <memory>
#include <thread>

#include "absl/status/statusor.h"
#include "server/async/descriptor.h"
#include "server/rpc/options.h"
#include "server/telemetry/metrics.h"

struct event_base;
struct evhttp;

namespace ampgw::app {

class MetricsEndpoint {
 public:
  static absl::StatusOr<std::unique_ptr<MetricsEndpoint>> Open(const http::Address& address,
                                                               const telemetry::Metrics& metrics);
  ~MetricsEndpoint();

  // With the port that was bound.
  const http::Address& address() const { return address_; }

 private:
  MetricsEndpoint(http::Address address, const telemetry::Metrics& metrics);

  http::Address address_;
  std::unique_ptr<event_base, void (*)(event_base*)> events_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
  async::Descriptor stop_;
  std::thread thread_;
};

}  // namespace ampgw::app
