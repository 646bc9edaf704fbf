#include "server/rpc/server.h"

#include <grpc/grpc_security_constants.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/rpc/encoding.h"
#include "server/rpc/exchange.h"
#include "server/rpc/metadata.h"
#include "server/services/audit.h"
#include "server/telemetry/log.h"

namespace ampgw::rpc {
namespace {

using Handler = Route::Handler;

// Calls that gRPC can hand over in one go. It queues any more.
constexpr int kWaitingExchanges = 32;
// For each long-lived method. Few, since each adds to the search that stream_queues.h describes.
constexpr int kWaitingStreams = 2;
constexpr size_t kMaxOpenCalls = 20'000;

absl::Status Draining() {
  return call::Error(absl::StatusCode::kUnavailable, reason::kDraining,
                     "this gateway is shutting down; call again to reach another");
}

bool CameOverTls(const grpc::ServerContext& context) {
  const auto peer = context.auth_context();
  return peer != nullptr && !peer->FindPropertyValues(GRPC_SSL_SESSION_REUSED_PROPERTY).empty();
}

// For a known caller's write that was turned away before its request was read: it has no target.
void AuditUnreadWrite(const Call& call, const Route* route, const absl::Status& why) {
  if (call.origin == nullptr || !route->method->is_write()) return;
  services::Audit(call, *route->method->descriptor, *route->method->request_prototype, why);
}

// An unknown caller has no audit line.
void LogRefusal(const grpc::ServerContext& context, const Route& route, const absl::Status& why) {
  const bool write = route.method->is_write();
  telemetry::Log(write ? telemetry::Level::kWarning : telemetry::Level::kDebug,
                 "refused a credential",
                 {{"method", route.name}, {"peer", context.peer()}, {"cause", why.message()}});
}

}  // namespace

Server::Server(Listener& listener, Loop& loop, services::Gateway& gateway,
               telemetry::Metrics& metrics, Policy policy)
    : listener_(listener),
      loop_(loop),
      gateway_(gateway),
      metrics_(metrics),
      policy_(std::move(policy)),
      callers_(policy_),
      health_(loop, ApiServices()),
      reflection_(ApiServices()),
      stream_queues_(loop, listener) {
  for (int i = 0; i < kWaitingExchanges; ++i) ServeOne(std::nullopt);
  for (int i = 0; i < kWaitingStreams; ++i) {
    for (int index = 0; index < std::ssize(LongLivedPaths()); ++index) ServeOne(index);
  }
}

void Server::Reconfigure(Policy policy) {
  policy_ = std::move(policy);
  callers_ = Callers(policy_);
  reviews_.Notify();
}

void Server::EndStreams() {
  stage_ = std::max(stage_, Stage::kEndingStreams);
  reviews_.Notify();
}

void Server::EndCalls() {
  stage_ = Stage::kEndingCalls;
  reviews_.Notify();
}

async::Detached Server::ServeOne(std::optional<int> long_lived) {
  ++exchanges_;
  StreamQueue* const queue = long_lived ? &stream_queues_.Next() : nullptr;
  Exchange exchange(loop_, queue);
  if (co_await exchange.Accept(listener_, long_lived)) {
    ServeOne(long_lived);
    if (long_lived) stream_queues_.Join(*queue);
    const absl::Time began = loop_.Now();
    exchange.Begin(policy_.slow_client_timeout);
    const Route* route =
        FindRoute(long_lived ? LongLivedPaths()[*long_lived] : exchange.context().method());
    absl::Status status = Admit(exchange, route);
    const bool admitted = status.ok();
    LastResponse last;
    async::Subscription review;
    if (admitted) {
      Count(*route, 1);
      review = reviews_.Add([&] { Review(exchange, *route); });
      absl::StatusOr<LastResponse> result = co_await Dispatch(exchange, *route);
      status = result.status();
      if (result.ok()) last = *std::move(result);
    }
    if (!status.ok()) AuditUnreadWrite(exchange.call(), route, status);
    Record(route, status.code(), began);
    (co_await exchange.Finish(std::move(status), std::move(last))).IgnoreError();
    if (admitted) Count(*route, -1);
    if (long_lived) stream_queues_.Leave(*queue);
  }
  --exchanges_;
}

absl::Status Server::Admit(Exchange& exchange, const Route* route) {
  const grpc::GenericServerContext& context = exchange.context();
  if (route == nullptr || (route->handler == Handler::kReflection && !policy_.reflection)) {
    return absl::UnimplementedError("the gateway has no method " + call::Quoted(context.method()));
  }
  const std::optional<TlsOptions>& tls = listener_.bound().tls;
  const bool health =
      route->handler == Handler::kHealthCheck || route->handler == Handler::kHealthWatch;
  if (!health && tls && tls->health_listen && !CameOverTls(context)) {
    return absl::UnimplementedError("this port serves only grpc.health.v1");
  }
  if (route->handler == Handler::kApi) {
    absl::StatusOr<Callers::Identity> identity = callers_.Identify(context);
    if (!identity.ok()) {
      LogRefusal(context, *route, identity.status());
      return identity.status();
    }
    exchange.call().origin = *std::move(identity);
    if (absl::Status read = ReadMetadata(context, exchange.call()); !read.ok()) return read;
  }
  if (stage_ != Stage::kServing && route->handler != Handler::kHealthCheck) return Draining();
  return CheckCapacity(*route);
}

absl::Status Server::CheckCapacity(const Route& route) {
  const bool api = route.handler == Handler::kApi;
  const size_t limit = !api               ? kMaxOpenCalls
                       : route.long_lived ? policy_.max_streams
                                          : policy_.max_calls;
  if (CountOf(route) < limit) return absl::OkStatus();
  return call::Error(absl::StatusCode::kResourceExhausted,
                     route.long_lived ? reason::kTooManyStreams : reason::kTooManyCalls,
                     absl::StrCat("the gateway is at its limit of ", limit,
                                  !api               ? " calls to health and reflection"
                                  : route.long_lived ? " streams (limits.max_streams)"
                                                     : " calls in flight (limits.max_calls)"));
}

Task<Server::LastResponse> Server::Dispatch(Exchange& exchange, const Route& route) {
  const size_t max_bytes = listener_.bound().max_request_bytes;
  std::optional<std::string> request = co_await Try(exchange.Read(max_bytes));
  if (route.handler == Handler::kReflection) {
    while (request.has_value()) {
      co_await Try(exchange.Write(reflection_.Answer(*request)));
      request = co_await Try(exchange.Read(max_bytes));
    }
    co_return std::nullopt;
  }
  if (!request.has_value()) co_return call::InvalidRequest("the call has no request message");
  if (route.handler == Handler::kHealthCheck) co_return co_await Try(health_.Check(*request));
  if (route.handler == Handler::kApi && route.method->unary) {
    co_return co_await Try(
        services::CallUnary(gateway_, *route.method, exchange.call(), *std::move(request)));
  }
  call::Send send = [&exchange](call::Wire wire) { return exchange.Write(std::move(wire)); };
  co_await Try(route.handler == Handler::kHealthWatch
                   ? health_.Watch(exchange.call(), *std::move(request), std::move(send))
                   : services::CallStream(gateway_, *route.method, exchange.call(),
                                          *std::move(request), std::move(send)));
  co_return std::nullopt;
}

void Server::Review(Exchange& exchange, const Route& route) const {
  if (stage_ >= (route.long_lived ? Stage::kEndingStreams : Stage::kEndingCalls)) {
    exchange.End(Draining());
  } else if (route.handler == Handler::kApi && route.long_lived) {
    const absl::Status access = callers_.Recheck(exchange.context(), exchange.call().caller());
    if (!access.ok()) exchange.End(access);
  }
}

size_t& Server::CountOf(const Route& route) {
  return route.handler != Handler::kApi ? open_calls_ : route.long_lived ? streams_ : calls_;
}

void Server::Count(const Route& route, int change) {
  CountOf(route) += change;
  metrics_.OpenCalls(calls_, streams_);
}

void Server::Record(const Route* route, absl::StatusCode code, absl::Time began) {
  if (route != nullptr && route->long_lived) return metrics_.StreamEnded(route->name, code);
  metrics_.CallEnded(route == nullptr ? absl::string_view("unknown") : route->name, code,
                     loop_.Now() - began);
}

}  // namespace ampgw::rpc
