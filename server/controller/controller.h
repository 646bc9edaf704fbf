// One controller: the path that every request to it takes, through the pause, the breaker, the
// queue and the sender. Other modules call the functions of `amp`, one for each route.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "amp/gateway/v1/common.pb.h"
#include "server/cache/cache.h"
#include "server/call/call.h"
#include "server/call/wire.h"
#include "server/controller/breaker.h"
#include "server/controller/features.h"
#include "server/controller/options.h"
#include "server/controller/pauses.h"
#include "server/controller/request.h"
#include "server/controller/request_queue.h"
#include "server/controller/retry_budget.h"
#include "server/controller/sender.h"

namespace ampgw::controller {

// The cache's groups. A dataset's own lookups are in the group `namespace/name`.
inline constexpr absl::string_view kCatalogGroup = "catalog";
inline constexpr absl::string_view kContentGroup = "content";

// What a write can change in the cache.
struct Touches {
  // Lists, lineage, and which manifests exist.
  bool catalog = false;
  // A `namespace/name`, or empty.
  std::string dataset = {};
};

// Owned by shared_ptr: calls under way keep one alive after it has left the configuration.
class Controller : public std::enable_shared_from_this<Controller> {
 public:
  Controller(Environment environment, ControllerOptions options);

  // Gives the body of a success. For a request with no effect: it is retried within a budget, and
  // cancelling the call abandons it. During a pause that Amp asked for, it fails with a retry
  // delay.
  Task<std::string> Read(Call call, Request request);
  // The one path for writes. A write is sent at most once, and once sent it runs to its end even if
  // the call is cancelled. Then the cache is invalidated and the OnWrite listeners run.
  Task<std::string> Write(Call call, Request request, Touches touches);

  // Set while the breaker is open.
  std::optional<v1::ControllerOutage> outage() const;
  const Breaker& breaker() const { return breaker_; }
  // Runs after each write that may have reached Amp.
  [[nodiscard]] async::Subscription OnWrite(std::function<void()> callback);
  // During such a callback, the `namespace/name` that the write touched, or empty.
  const std::string& written_dataset() const { return written_dataset_; }
  // Runs when outage() has changed.
  [[nodiscard]] async::Subscription OnOutageChange(std::function<void()> callback);

  // Takes new options in place, so that streams go on. The name stays.
  void Reconfigure(ControllerOptions options);
  // It has left the configuration, or now stands for another installation.
  void Retire();
  // Cancelled by Retire, with UNAVAILABLE. From then on every request fails with that.
  const async::Cancellation& retired() const { return retired_; }

  // Now, on Amp's clock. Take the age of a timestamp of Amp's from this, and read it after the
  // reply that held the timestamp: the offset is learnt from replies.
  absl::Time AmpTime() const { return environment_.scheduler.WallTime() + clock_offset(); }
  absl::Duration clock_offset() const { return sender_.clock_offset(); }

  const Features& features() const { return features_; }
  void NoteFeature(Feature feature, bool present);
  void ForgetFeature(Feature feature) { features_.Forget(feature); }

  // Tells callers' credentials apart, without holding one. Empty unless tokens are forwarded.
  std::string CredentialKey(const Call& call) const;

  const std::string& name() const { return options_.name; }
  const ControllerOptions& options() const { return options_; }
  const Environment& environment() const { return environment_; }

 private:
  // Waits for the breaker and for a place, then makes one attempt. An error means it was not sent.
  Task<http::Reply> Attempt(Call call, const Request& request, bool write);
  // ErrorFromReply, and what a refused credential implies.
  absl::Status Interpret(const Call& call, const Request& request, const http::Reply& reply);
  Task<void> ExplainFailedWrite(Call call, const Request& request, const http::Reply& reply);

  // Starts the pause that `reply` asks for, if any.
  void StartPause(const Call& call, const http::Reply& reply);
  // OK unless the call's credential is paused.
  absl::Status CheckPause(const Call& call);

  Task<Breaker::Health> CheckHealth(Call call);
  void UseUrl(size_t index);
  void BreakerChanged();

  Environment environment_;
  ControllerOptions options_;
  size_t url_index_ = 0;
  // Cancelled when another URL takes over.
  async::Cancellation while_url_in_use_;
  async::Cancellation retired_;
  RequestQueue queue_;
  Sender sender_;
  Breaker breaker_;
  Features features_;
  Pauses pauses_;
  RetryBudget retry_budget_;
  async::Listeners on_write_;
  async::Listeners on_outage_change_;
  std::string written_dataset_;
};

}  // namespace ampgw::controller
