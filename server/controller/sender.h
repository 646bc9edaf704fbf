// One HTTP request to a controller, from its headers to its metrics.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "server/async/task.h"
#include "server/cache/cache.h"
#include "server/call/call.h"
#include "server/controller/clock_offset.h"
#include "server/controller/options.h"
#include "server/controller/request.h"
#include "server/http/transport.h"
#include "server/telemetry/metrics.h"

namespace ampgw::controller {

// What every controller shares. It all outlives them.
struct Environment {
  async::Scheduler& scheduler;
  http::Transport& transport;
  telemetry::Metrics& metrics;
  cache::Cache& cache;
};

enum class Purpose { kRead, kWrite, kHealthCheck };

class Sender {
 public:
  // The references outlive this. `on_silence` runs when a read or a write has gone unanswered for
  // suspiciously long.
  Sender(const Environment& environment, const ControllerOptions& options,
         const async::Cancellation& retired, std::function<void(const Call&)> on_silence)
      : environment_(environment),
        options_(options),
        retired_(retired),
        on_silence_(std::move(on_silence)) {}

  // Waits for the reply, or for the call's cancellation. `url` is one of the controller's.
  // `queued` is how long the request waited for its place, for its span.
  Task<http::Reply> Send(Call call, const Request& request, std::string url, Purpose purpose,
                         absl::Duration queued = absl::ZeroDuration());
  async::Scheduler& scheduler() const { return environment_.scheduler; }
  absl::Duration clock_offset() const { return clock_offset_.value(); }

 private:
  http::Request Prepare(const Call& call, const Request& request, const std::string& url,
                        Purpose purpose, const trace::Span* span) const;
  bool IsOftenSlow(const std::string& route) const;
  void LearnFrom(const http::Reply& reply, const std::string& route, absl::Duration took);

  const Environment& environment_;
  const ControllerOptions& options_;
  const async::Cancellation& retired_;
  std::function<void(const Call&)> on_silence_;
  ClockOffset clock_offset_;
  // When each route last gave a slow answer.
  absl::flat_hash_map<std::string, absl::Time> slow_routes_;
  // The start of the first request since the last one that ended by itself.
  absl::Time silent_since_ = absl::InfiniteFuture();
};

}  // namespace ampgw::controller
