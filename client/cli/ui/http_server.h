// The console's port.
#pragma once

#include <memory>

#include "client/cli/ui/site.h"
#include "server/http/address.h"

struct event_base;
struct evhttp;

namespace ampgw::cli::ui {

class HttpServer {
 public:
  HttpServer();

  // Gives the address with the port that it got. Connections wait until `Serve`.
  absl::StatusOr<http::Address> Listen(http::Address address);
  // Answers on this thread. It returns only if that fails.
  absl::Status Serve(const Site& site);

 private:
  std::unique_ptr<event_base, void (*)(event_base*)> events_;
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_;
};

}  // namespace ampgw::cli::ui
