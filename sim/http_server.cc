#include "sim/http_server.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace ampsim {
namespace {

// Well above Amp's own limit, so that the simulator is the one to refuse a large body.
constexpr ev_ssize_t kMaxRequestBytes = ev_ssize_t{64} << 20;
constexpr int kIdleTimeoutSeconds = 3600;

const std::map<evhttp_cmd_type, std::string> kMethods = {
    {EVHTTP_REQ_GET, "GET"},       {EVHTTP_REQ_POST, "POST"},   {EVHTTP_REQ_PUT, "PUT"},
    {EVHTTP_REQ_DELETE, "DELETE"}, {EVHTTP_REQ_PATCH, "PATCH"}, {EVHTTP_REQ_OPTIONS, "OPTIONS"},
    {EVHTTP_REQ_HEAD, "HEAD"}};

Request ReadRequest(evhttp_request* wire) {
  Request request;
  request.method = kMethods.at(evhttp_request_get_command(wire));
  request.target = evhttp_request_get_uri(wire);
  for (const evkeyval* header = evhttp_request_get_input_headers(wire)->tqh_first;
       header != nullptr; header = header->next.tqe_next) {
    request.headers[absl::AsciiStrToLower(header->key)] = header->value;
  }
  evbuffer* body = evhttp_request_get_input_buffer(wire);
  request.body.resize(evbuffer_get_length(body));
  evbuffer_copyout(body, request.body.data(), request.body.size());
  return request;
}

void Deliver(evhttp_request* wire, const Reply& reply) {
  evhttp_connection* connection = evhttp_request_get_connection(wire);
  if (reply.kind != Reply::Kind::kAnswer && connection != nullptr) {
    evhttp_connection_free(connection);
    return;
  }
  if (!reply.content_type.empty()) {
    evhttp_add_header(evhttp_request_get_output_headers(wire), "Content-Type",
                      reply.content_type.c_str());
  }
  for (const auto& [name, value] : reply.headers) {
    evhttp_add_header(evhttp_request_get_output_headers(wire), name.c_str(), value.c_str());
  }
  evbuffer_add(evhttp_request_get_output_buffer(wire), reply.body.data(), reply.body.size());
  evhttp_send_reply(wire, reply.status, nullptr, nullptr);
}

// libevent's default clock moves in ticks of up to 4 ms, which makes a delay of 5 ms one of 8.
event_base* NewEventBase() {
  const std::unique_ptr<event_config, void (*)(event_config*)> config(event_config_new(),
                                                                      event_config_free);
  event_config_set_flag(config.get(), EVENT_BASE_FLAG_PRECISE_TIMER);
  return event_base_new_with_config(config.get());
}

}  // namespace

HttpServer::HttpServer(Simulator& simulator)
    : simulator_(simulator),
      base_(NewEventBase(), event_base_free),
      http_(evhttp_new(base_.get()), evhttp_free) {
  ev_uint16_t methods = 0;
  for (const auto& [method, name] : kMethods) methods |= method;
  evhttp_set_allowed_methods(http_.get(), methods);
  evhttp_set_default_content_type(http_.get(), nullptr);
  evhttp_set_max_body_size(http_.get(), kMaxRequestBytes);
  evhttp_set_timeout(http_.get(), kIdleTimeoutSeconds);
  const auto serve = [](evhttp_request* request, void* self) {
    static_cast<HttpServer*>(self)->Serve(request);
  };
  evhttp_set_gencb(http_.get(), serve, this);

  std::signal(SIGPIPE, SIG_IGN);
  const auto stop = [](evutil_socket_t, short, void* base) {
    event_base_loopbreak(static_cast<event_base*>(base));
  };
  for (const int signal : {SIGTERM, SIGINT}) {
    signals_.emplace_back(evsignal_new(base_.get(), signal, stop, base_.get()), event_free);
    event_add(signals_.back().get(), nullptr);
  }
}

uint16_t HttpServer::Listen(const std::string& host, uint16_t port) {
  errno = 0;
  evhttp_bound_socket* bound = evhttp_bind_socket_with_handle(http_.get(), host.c_str(), port);
  if (bound == nullptr) {
    throw std::runtime_error(absl::StrCat("cannot listen on ", host, ":", port, ": ",
                                          errno != 0 ? std::strerror(errno) : "unknown host"));
  }
  const evutil_socket_t socket = evhttp_bound_socket_get_fd(bound);
  listen(socket, SOMAXCONN);  // libevent's backlog of 128 is too short for a load test.
  const int on = 1;           // Accepted sockets inherit it.
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  sockaddr_in6 address{};  // The port lies at the same offset in an IPv4 address.
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

void HttpServer::Run() { event_base_dispatch(base_.get()); }

void HttpServer::Serve(evhttp_request* request) {
  Reply reply = simulator_.Handle(ReadRequest(request), absl::Now());
  if (reply.kind == Reply::Kind::kAnswer && reply.delay == absl::ZeroDuration()) {
    Deliver(request, reply);
  } else {
    Postpone(request, std::move(reply));
  }
}

void HttpServer::Postpone(evhttp_request* request, Reply reply) {
  auto postponed = std::make_unique<Postponed>(Postponed{this, request, std::move(reply)});
  const auto deliver = [](evutil_socket_t, short, void* argument) {
    const auto* due = static_cast<const Postponed*>(argument);
    Deliver(due->request, due->reply);
    due->server->postponed_.erase(due);
  };
  if (postponed->reply.kind == Reply::Kind::kHang) {
    // evhttp does not read while a request is open, so it would never see the client leave.
    const evutil_socket_t socket = bufferevent_getfd(
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    postponed->trigger.reset(event_new(base_.get(), socket, EV_READ, deliver, postponed.get()));
    event_add(postponed->trigger.get(), nullptr);
  } else {
    const timeval delay = absl::ToTimeval(postponed->reply.delay);
    postponed->trigger.reset(evtimer_new(base_.get(), deliver, postponed.get()));
    event_add(postponed->trigger.get(), &delay);
  }
  const Postponed* key = postponed.get();
  postponed_[key] = std::move(postponed);
}

}  // namespace ampsim
