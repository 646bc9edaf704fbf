#include "server/controller/sender.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "server/async/wait.h"
#include "server/controller/credential.h"
#include "server/controller/request_span.h"
#include "server/http/date.h"
#include "server/trace/tracer.h"

namespace ampgw::controller {
namespace {

// A hung controller fails nothing until the read timeout, so silence raises the question too: each
// time this much more of it has passed, and when a caller gives up after a fair wait. The waits of
// impatient callers add up for as long as nothing at all is answered.
constexpr absl::Duration kSuspiciousSilence = absl::Milliseconds(2500);
constexpr absl::Duration kFairWait = absl::Milliseconds(400);
// For this long after a slow answer, silence on that route is put down to Amp.
constexpr absl::Duration kSlowRouteMemory = absl::Minutes(10);

absl::Duration SilenceLimit(const ControllerOptions& options) {
  return std::clamp(options.health_timeout, kFairWait, kSuspiciousSilence);
}

}  // namespace

Task<http::Reply> Sender::Send(Call call, const Request& request, std::string url, Purpose purpose,
                               absl::Duration queued) {
  co_await Try(call.cancellation.status());
  async::Scheduler& scheduler = environment_.scheduler;
  const absl::Time started_at = scheduler.Now();
  absl::Time sent_at = started_at;
  silent_since_ = std::min(silent_since_, started_at);
  std::optional<http::Reply> reply;
  async::Signal arrived(scheduler);
  std::shared_ptr<trace::Span> span;
  const auto start = [&](bool pooled) {
    EndRequestSpan(span.get(), nullptr);
    if (purpose != Purpose::kHealthCheck) {
      span = StartRequestSpan(call, options_.name, request, url, std::exchange(queued, {}));
    }
    http::Request prepared = Prepare(call, request, url, purpose, span.get());
    if (!pooled) prepared.pool.reset();
    sent_at = scheduler.Now();
    prepared.timeout -= sent_at - started_at;
    return environment_.transport.Start(std::move(prepared),
                                        [&reply, &arrived](http::Reply result) {
                                          reply = std::move(result);
                                          arrived.Notify();
                                        });
  };
  // A check must not be misled by a connection that is dead, or an address that is out of date.
  std::unique_ptr<http::Transfer> transfer = start(/*pooled=*/purpose != Purpose::kHealthCheck);

  while (!reply.has_value() && !call.cancellation.cancelled()) {
    (co_await arrived.Wait(call.cancellation, SilenceLimit(options_))).IgnoreError();
    if (purpose == Purpose::kHealthCheck || reply.has_value() ||
        scheduler.Now() - std::min(started_at, silent_since_) < kFairWait) {
      continue;
    }
    on_silence_(call);
    // A NAT may have forgotten this connection, and then the idle ones too. Only a read reuses one.
    if (transfer->IsSilentOnReusedConnection()) {
      environment_.transport.EmptyPool(options_.name);
      if (!call.cancellation.cancelled() && !IsOftenSlow(request.route)) {
        transfer = start(/*pooled=*/false);
      }
    }
  }
  EndRequestSpan(span.get(), reply.has_value() ? &*reply : nullptr);
  if (!retired_.cancelled()) {
    environment_.metrics.AmpRequest(options_.name, request.route,
                                    reply.has_value() ? reply->status : 0,
                                    scheduler.Now() - started_at);
  }
  if (!reply.has_value()) co_return call.cancellation.status();
  LearnFrom(*reply, request.route, scheduler.Now() - sent_at);
  co_return *std::move(reply);
}

bool Sender::IsOftenSlow(const std::string& route) const {
  const auto found = slow_routes_.find(route);
  return found != slow_routes_.end() &&
         environment_.scheduler.Now() - found->second < kSlowRouteMemory;
}

void Sender::LearnFrom(const http::Reply& reply, const std::string& route, absl::Duration took) {
  silent_since_ = absl::InfiniteFuture();
  // Amp's own failures are 500s. These others may come from an address that it has left.
  if (reply.outcome == http::Reply::Outcome::kNotSent ||
      reply.outcome == http::Reply::Outcome::kTimedOut || reply.status > 500) {
    environment_.transport.EmptyPool(options_.name);
  }
  // A failure may be a proxy's, with the proxy's clock.
  if (!reply.succeeded()) return;
  if (took >= SilenceLimit(options_)) slow_routes_[route] = environment_.scheduler.Now();
  if (const std::optional<absl::Time> date = http::ParseDate(reply.date)) {
    const absl::Time now = environment_.scheduler.WallTime();
    clock_offset_.Observe(*date, now - took, now);
  }
}

http::Request Sender::Prepare(const Call& call, const Request& request, const std::string& url,
                              Purpose purpose, const trace::Span* span) const {
  http::Request prepared;
  prepared.method = request.method;
  prepared.url = url + request.target;
  prepared.body = request.body;
  prepared.pool = options_.name;
  prepared.resendable = purpose != Purpose::kWrite;
  prepared.timeout = purpose == Purpose::kRead    ? options_.read_timeout
                     : purpose == Purpose::kWrite ? options_.write_timeout
                                                  : options_.health_timeout;
  prepared.connect_timeout = options_.connect_timeout;
  prepared.max_reply_bytes = options_.max_reply_bytes;
  prepared.ca_file = options_.ca_file;
  prepared.proxy = options_.proxy;
  const auto add = [&prepared](const char* header, absl::string_view value) {
    if (!value.empty()) prepared.headers.emplace_back(header, value);
  };
  const absl::string_view token = TokenFor(options_, call);
  if (!token.empty()) add("Authorization", absl::StrCat("Bearer ", token));
  if (!request.body.empty()) add("Content-Type", "application/json");
  add("If-Match", request.if_match);
  // A health check answers for every caller.
  if (purpose == Purpose::kHealthCheck) return prepared;
  const call::TraceHeaders& received = call.origin->trace_headers;
  if (span != nullptr) {
    add("traceparent", span->context().Traceparent());
  } else {
    add("traceparent", received.traceparent);
  }
  add("tracestate", received.tracestate);
  add("baggage", received.baggage);
  add("x-request-id", call.origin->request_id);
  return prepared;
}

}  // namespace ampgw::controller
