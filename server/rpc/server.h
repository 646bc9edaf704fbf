// Takes calls from the port, admits them, and runs them on the core.
#pragma once

#include <cstddef>
#include <optional>

#include "server/async/listeners.h"
#include "server/rpc/callers.h"
#include "server/rpc/health.h"
#include "server/rpc/listener.h"
#include "server/rpc/loop.h"
#include "server/rpc/reflection.h"
#include "server/rpc/routes.h"
#include "server/rpc/stream_queues.h"
#include "server/telemetry/metrics.h"

namespace ampgw::rpc {

class Exchange;

// Lives on the loop thread. It may be destroyed once the listener has closed and `Finished` holds.
class Server {
 public:
  Server(Listener& listener, Loop& loop, services::Gateway& gateway, telemetry::Metrics& metrics,
         Policy policy);

  // Ends the streams of callers that have lost access. Lower limits apply to new calls only.
  void Reconfigure(Policy policy);

  // The steps of a shutdown, in order. Health turns NOT_SERVING.
  void StopServing() { health_.StopServing(); }
  // Streams end, and new calls are refused, with UNAVAILABLE.
  void EndStreams();
  // So do the other calls, except that a write which was sent runs to its end.
  void EndCalls();

  // Whether no call is under way, and the listener has given back every place for a new one.
  bool Finished() const { return exchanges_ == 0; }

 private:
  enum class Stage { kServing, kEndingStreams, kEndingCalls };
  using LastResponse = std::optional<call::Wire>;

  // The whole life of one call, from before it arrives. `long_lived` is for Exchange::Accept.
  async::Detached ServeOne(std::optional<int> long_lived);
  // Establishes the caller, or says why the call may not go ahead. `route` may be null.
  absl::Status Admit(Exchange& exchange, const Route* route);
  absl::Status CheckCapacity(const Route& route);
  Task<LastResponse> Dispatch(Exchange& exchange, const Route& route);
  // Ends a call under way if it may not go on.
  void Review(Exchange& exchange, const Route& route) const;
  size_t& CountOf(const Route& route);
  void Count(const Route& route, int change);
  void Record(const Route* route, absl::StatusCode code, absl::Time began);

  Listener& listener_;
  Loop& loop_;
  services::Gateway& gateway_;
  telemetry::Metrics& metrics_;
  Policy policy_;
  Callers callers_;
  Health health_;
  Reflection reflection_;
  StreamQueues stream_queues_;
  Stage stage_ = Stage::kServing;
  // One for each admitted call.
  async::Listeners reviews_;
  size_t exchanges_ = 0;
  size_t calls_ = 0;
  size_t streams_ = 0;
  // Health and reflection need no credential, so they have a limit of their own.
  size_t open_calls_ = 0;
};

}  // namespace ampgw::rpc
