// A client for gRPC and for plain GETs over HTTP/2. gRPC's own client costs as much as the server
// under test, so it would measure itself. Any failure of a connection throws.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace ampgw::bench {

struct Target {
  // On loopback.
  int port = 0;
  std::string path;
  int connections = 1;
  // A plain GET, not a gRPC call.
  bool get = false;
  // Leaves the request's side open, as a two-way stream needs.
  bool keep_open = false;
  // The value of that header in a gRPC call, if not empty.
  std::string authorization;
};

// One request and what has come of it. The client destroys it after `on_end`.
struct Transfer {
  int connection = 0;
  // Still to be sent.
  std::string request = {};
  // A handler may take bytes out.
  std::string received = {};
  // It has `grpc-status: 0`; or for a GET, the status 200.
  bool succeeded = false;
  double started_at = 0;
  int messages = 0;
};

// Seconds on the monotonic clock, which other processes share.
double Now();

// gRPC puts a flag and a length before each message.
inline constexpr size_t kFrameHeaderBytes = 5;

class Http2Client {
 public:
  explicit Http2Client(Target target);
  ~Http2Client();

  void Start(int connection, const std::string& message);
  // Sends what was started, and handles what arrives within `timeout_ms`.
  void Poll(int timeout_ms);

  std::function<void(Transfer&)> on_data = [](Transfer&) {};
  std::function<void(Transfer&)> on_end = [](Transfer&) {};

 private:
  class Connection;

  const Target target_;
  const int sockets_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::vector<Connection*> unflushed_;
};

}  // namespace ampgw::bench
