#pragma once

#include <event2/event.h>
#include <event2/http.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "sim/simulator.h"

namespace ampsim {

// Serves a Simulator over HTTP/1.1 on the real clock, on one thread.
class HttpServer {
 public:
  // `simulator` must outlive the server.
  explicit HttpServer(Simulator& simulator);

  // Returns the port, which is a free one if `port` is 0. Throws std::runtime_error.
  uint16_t Listen(const std::string& host, uint16_t port);
  // Returns on SIGTERM or SIGINT.
  void Run();

 private:
  template <typename T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  // A reply that waits for its time or, if it hangs, for the client to give up.
  struct Postponed {
    HttpServer* server;
    evhttp_request* request;
    Reply reply;
    Owned<event> trigger = {nullptr, event_free};
  };

  void Serve(evhttp_request* request);
  void Postpone(evhttp_request* request, Reply reply);

  Simulator& simulator_;
  Owned<event_base> base_;
  Owned<evhttp> http_;
  std::vector<Owned<event>> signals_;
  std::map<const Postponed*, std::unique_ptr<Postponed>> postponed_;
};

}  // namespace ampsim
