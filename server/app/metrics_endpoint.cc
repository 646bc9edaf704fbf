#include "server/app/metrics_endpoint.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <sys/eventfd.h>

#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "server/rpc/acceptor.h"
#include "server/telemetry/log.h"

namespace ampgw::app {
namespace {

void ServeMetrics(evhttp_request* request, void* metrics) {
  const std::string text = static_cast<const telemetry::Metrics*>(metrics)->Exposition();
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                    "text/plain; version=0.0.4; charset=utf-8");
  evbuffer_add(evhttp_request_get_output_buffer(request), text.data(), text.size());
  evhttp_send_reply(request, HTTP_OK, "OK", nullptr);
}

// Leaves new connections waiting in the kernel until there is room. Left alone, libevent would take
// every descriptor, and then spin.
void PauseAccepting(evconnlistener* listener) {
  constexpr timeval kPause = {.tv_sec = 0, .tv_usec = 100'000};
  evconnlistener_disable(listener);
  const auto resume = [](int, short, void* paused) {
    auto* const same = static_cast<evconnlistener*>(paused);
    if (!rpc::HasRoom(rpc::Port::kMetrics)) return PauseAccepting(same);
    evconnlistener_enable(same);
  };
  event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume, listener, &kPause);
}

void LimitConnections(evhttp* http, evconnlistener* listener) {
  evconnlistener_set_error_cb(listener,
                              [](evconnlistener* failed, void*) { PauseAccepting(failed); });
  // The only hook that runs for each new connection. Null asks for the usual bufferevent.
  const auto accepted = [](event_base*, void* from) -> bufferevent* {
    if (!rpc::HasRoom(rpc::Port::kMetrics)) PauseAccepting(static_cast<evconnlistener*>(from));
    return nullptr;
  };
  evhttp_set_bevcb(http, accepted, listener);
}

}  // namespace

MetricsEndpoint::MetricsEndpoint(http::Address address, const telemetry::Metrics& metrics)
    : address_(std::move(address)),
      events_(event_base_new(), event_base_free),
      http_(evhttp_new(events_.get()), evhttp_free),
      stop_(eventfd(0, EFD_CLOEXEC)) {
  event_set_log_callback([](int, const char* message) {
    telemetry::Log(telemetry::Level::kDebug, "libevent", {{"detail", message}});
  });
  evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET);
  evhttp_set_max_headers_size(http_.get(), 16 << 10);
  evhttp_set_max_body_size(http_.get(), 0);
  evhttp_set_timeout(http_.get(), 30);
  evhttp_set_cb(http_.get(), "/metrics", ServeMetrics, const_cast<telemetry::Metrics*>(&metrics));
  event_base_once(
      events_.get(), stop_.get(), EV_READ,
      [](int, short, void* events) { event_base_loopbreak(static_cast<event_base*>(events)); },
      events_.get(), nullptr);
}

absl::StatusOr<std::unique_ptr<MetricsEndpoint>> MetricsEndpoint::Open(
    const http::Address& address, const telemetry::Metrics& metrics) {
  std::unique_ptr<MetricsEndpoint> endpoint(new MetricsEndpoint(address, metrics));
  evhttp_bound_socket* socket =
      evhttp_bind_socket_with_handle(endpoint->http_.get(), address.host.c_str(), address.port);
  if (socket == nullptr) {
    const std::string cause = std::generic_category().message(errno);
    return absl::UnavailableError(
        absl::StrCat("cannot serve metrics on ", address.ToString(), ": ", cause));
  }
  endpoint->address_.port = http::BoundPort(evhttp_bound_socket_get_fd(socket));
  LimitConnections(endpoint->http_.get(), evhttp_bound_socket_get_listener(socket));
  endpoint->thread_ = std::thread(event_base_dispatch, endpoint->events_.get());
  return endpoint;
}

MetricsEndpoint::~MetricsEndpoint() {
  eventfd_write(stop_.get(), 1);
  if (thread_.joinable()) thread_.join();
}

}  // namespace ampgw::app
