// The real Transport: libcurl's socket interface, on the loop thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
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
  // A pool is emptied `max_pool_age` after its first use, so that a name which moves is followed.
  explicit CurlTransport(async::Scheduler& scheduler,
                         absl::Duration max_pool_age = absl::Seconds(30));
  ~CurlTransport() override;

  std::unique_ptr<Transfer> Start(Request request, std::function<void(Reply)> done) override;
  void EmptyPool(const std::string& pool) override { pools_.erase(pool); }

  // Whenever this is readable, the loop must call OnReadable.
  int descriptor() const { return sockets_.get(); }
  void OnReadable();

  // Fails the transfers under way, and every later one.
  void Close();

 private:
  class Running;
  // libcurl's share handle. Its connections close when the last transfer that holds it ends.
  using Share = std::shared_ptr<void>;
  struct Pool {
    Share share;
    async::Timer expiry;
  };

  Share ShareFor(const std::optional<std::string>& pool);
  void WatchSocket(int socket, int wanted, bool known);
  void SetTimer(long milliseconds);
  void Drive(int socket, int events);

  async::Scheduler& scheduler_;
  absl::Duration max_pool_age_;
  // An epoll set.
  async::Descriptor sockets_;
  // libcurl's handles are void pointers.
  void* multi_;
  std::vector<void*> spare_handles_;
  std::map<std::string, Pool> pools_;
  absl::flat_hash_set<Running*> running_;
  async::Timer timer_;
  bool closed_ = false;
};

}  // namespace ampgw::http
