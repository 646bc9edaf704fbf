#include "client/cli/ui/http_server.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>

#include <csignal>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace ampgw::cli::ui {
namespace {

void AnswerBrowser(evhttp_request* received, void* site) {
  Request request{.target = evhttp_request_get_uri(received)};
  for (const evkeyval* header = evhttp_request_get_input_headers(received)->tqh_first;
       header != nullptr; header = header->next.tqe_next) {
    const auto [at, is_first] = request.headers.try_emplace(absl::AsciiStrToLower(header->key));
    absl::StrAppend(&at->second, is_first ? "" : ",", header->value);
  }
  const Response response = static_cast<const Site*>(site)->Answer(request, absl::Now());
  for (const auto& [name, value] : response.headers)
    evhttp_add_header(evhttp_request_get_output_headers(received), name.c_str(), value.c_str());
  evbuffer_add(evhttp_request_get_output_buffer(received), response.body.data(),
               response.body.size());
  evhttp_send_reply(received, response.status, nullptr, nullptr);
}

}  // namespace

HttpServer::HttpServer()
    : events_(event_base_new(), event_base_free), http_(evhttp_new(events_.get()), evhttp_free) {
  event_set_log_callback([](int, const char*) {});
  evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET);
  // A browser adds the cookies of everything else on localhost.
  evhttp_set_max_headers_size(http_.get(), 256 << 10);
  evhttp_set_max_body_size(http_.get(), 0);
  evhttp_set_timeout(http_.get(), 30);
}

absl::StatusOr<http::Address> HttpServer::Listen(http::Address address) {
  evhttp_bound_socket* socket =
      evhttp_bind_socket_with_handle(http_.get(), address.host.c_str(), address.port);
  if (socket == nullptr) {
    const std::string cause = std::generic_category().message(errno);
    return absl::FailedPreconditionError(
        absl::StrCat("cannot listen on ", address.ToString(), ": ", cause));
  }
  address.port = http::BoundPort(evhttp_bound_socket_get_fd(socket));
  return address;
}

absl::Status HttpServer::Serve(const Site& site) {
  // A tab may close in the middle of a reply.
  std::signal(SIGPIPE, SIG_IGN);
  evhttp_set_gencb(http_.get(), AnswerBrowser, const_cast<Site*>(&site));
  event_base_dispatch(events_.get());
  return absl::InternalError("the console can no longer wait for connections");
}

}  // namespace ampgw::cli::ui
