// Accepts TCP connections, and keeps clients from using up the process's descriptors. gRPC's own
// accept loop has no limit, and stops for good the first time that descriptors run out.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "server/async/descriptor.h"
#include "server/rpc/options.h"

namespace ampgw::rpc {

// As descriptors run short, ports stop taking connections in this order. The last descriptors are
// kept for connections to Amp, and for files.
enum class Port { kGrpc, kMetrics, kHealth };

// Whether `port` may take a connection now. Any thread may ask.
bool HasRoom(Port port);
// All that `socket` has received, if it is a TCP connection from port number `peer_port`; else 0.
uint64_t ReceivedBytes(int socket, int peer_port);

// It has a thread of its own, on which all of its callbacks run.
class Acceptor {
 public:
  // Takes over `connection`, which came to the socket `listening`.
  using Take = std::function<void(int connection, int listening)>;
  struct Observer {
    // A connection was closed for want of room.
    std::function<void(Port)> refused;
    // The gRPC port has run out of room, or has some again.
    std::function<void(bool full)> full;
  };

  Acceptor();
  ~Acceptor() { Stop(); }

  // Before Start. Gives the port number that was bound.
  absl::StatusOr<int> Listen(Port port, const http::Address& address, Take take);
  void Start(Observer observer);
  // Closes the ports. No callback runs after it.
  void Stop();

  // The descriptors of the connections that came from port number `port` of any host. gRPC closes
  // them unseen, so some may by now be something else. Any thread may ask.
  std::vector<int> ConnectionsFrom(int port) const;

 private:
  struct Socket {
    Socket(Port kind, int socket, Take taker)
        : port(kind), descriptor(socket), take(std::move(taker)) {}
    Port port;
    async::Descriptor descriptor;
    Take take;
  };

  void Run(const Observer& observer);
  // False if accepting failed, so that trying again at once would spin.
  bool AcceptOne(const Socket& socket, const Observer& observer);

  std::deque<Socket> sockets_;
  async::Descriptor stop_;
  std::thread thread_;
  mutable std::mutex mutex_;
  // By descriptor. Guarded by `mutex_`.
  std::vector<in_port_t> peer_ports_;
};

}  // namespace ampgw::rpc
