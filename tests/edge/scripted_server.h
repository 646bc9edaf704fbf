// An HTTP server on loopback whose replies are raw bytes, chosen by the test.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/async/descriptor.h"

namespace ampgw::test {

class ScriptedServer {
 public:
  struct Answer {
    // Sent as they are. With none and no `close`, the server hangs.
    std::string bytes;
    bool close = false;
  };
  // Gets a whole request, on the connection's thread.
  using Script = std::function<Answer(const std::string& request)>;

  explicit ScriptedServer(Script script);
  ~ScriptedServer();

  static Answer Ok(const std::string& body);

  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }
  std::vector<std::string> requests() const;
  int connections() const { return opened_; }
  int closed_connections() const { return closed_; }

 private:
  void Accept();
  void Converse(int connection);

  const Script script_;
  async::Descriptor listener_;
  int port_ = 0;
  std::atomic<int> opened_ = 0;
  std::atomic<int> closed_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::vector<std::pair<int, std::thread>> conversations_;
  std::thread acceptor_;
};

}  // namespace ampgw::test
