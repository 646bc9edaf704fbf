// The real Transport: libcurl's socket interface, on the loop thread.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/async/descriptor.h"
#include "server/async/scheduler.h"
#include "server/http/transport.h"

namespace ampgw::http {

// Reads share keep-alive connections; each write has a connection of its own. It must outlive its
// transfers, and the program must ignore SIGPIPE.
class CurlTransport : public Transport {
 public:
  explicit CurlTransport(async::Scheduler& scheduler);
  ~CurlTransport() override;

  std::unique_ptr<Transfer> Start(Request request, std::function<void(Reply)> done) override;

  // Whenever this is readable, the loop must call OnReadable.
  int descriptor() const { return sockets_.get(); }
  void OnReadable();

  // Fails the transfers under way, and every later one.
  void Close();

 private:
  class Running;

  void WatchSocket(int socket, int wanted, bool known);
  void SetTimer(long milliseconds);
  void Drive(int socket, int events);

  async::Scheduler& scheduler_;
  // An epoll set.
  async::Descriptor sockets_;
  // libcurl's handles are void pointers.
  void* multi_;
  std::vector<void*> spare_handles_;
  absl::flat_hash_set<Running*> running_;
  async::Timer timer_;
  bool closed_ = false;
};

}  // namespace ampgw::http
