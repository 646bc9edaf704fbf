#include "server/rpc/acceptor.h"

#include <linux/tcp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace ampgw::rpc {
namespace {

constexpr int kRoomCheckIntervalMs = 250;
constexpr int kAcceptRetryMs = 100;

// The kernel hands out the lowest free number. So if connections get only low numbers, the high
// ones stay free, and nothing has to count what gRPC, libcurl and libevent open and close.
bool MayHold(Port port, int descriptor) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t all = limit.rlim_cur;
  const rlim_t reserve = std::min(all / 2, std::max<rlim_t>(all / 8, 512));
  return static_cast<rlim_t>(descriptor) < all - reserve + reserve / 8 * static_cast<rlim_t>(port);
}

void SetOption(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

// Gives -1 and sets errno on failure. Connections inherit the options, which are gRPC's own.
int OpenPort(const std::string& host, int port) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV;
  addrinfo* found = nullptr;
  errno = EINVAL;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found) != 0) return -1;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
  const int opened = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (opened < 0) return -1;
  if (address->ai_family == AF_INET6) SetOption(opened, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  SetOption(opened, SOL_SOCKET, SO_REUSEADDR, 1);
  SetOption(opened, IPPROTO_TCP, TCP_NODELAY, 1);
  SetOption(opened, IPPROTO_TCP, TCP_USER_TIMEOUT, kPeerTimeoutMs);
  // The kernel lowers the backlog to net.core.somaxconn.
  if (bind(opened, address->ai_addr, address->ai_addrlen) == 0 && listen(opened, INT_MAX) == 0) {
    return opened;
  }
  close(opened);
  return -1;
}

}  // namespace

bool HasRoom(Port port) {
  const int lowest_free = eventfd(0, EFD_CLOEXEC);
  if (lowest_free < 0) return false;
  close(lowest_free);
  return MayHold(port, lowest_free);
}

uint64_t ReceivedBytes(int socket, int peer_port) {
  sockaddr_in6 peer{};
  socklen_t size = sizeof peer;
  getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &size);
  if (ntohs(peer.sin6_port) != peer_port) return 0;
  tcp_info info{};
  size = sizeof info;
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_bytes_received;
}

Acceptor::Acceptor() : stop_(eventfd(0, EFD_CLOEXEC)) {}

absl::StatusOr<int> Acceptor::Listen(Port port, const http::Address& address, Take take) {
  // As in gRPC, either wildcard means every family that the machine has.
  const bool wildcard = address.host == "0.0.0.0" || address.host == "::";
  int opened = OpenPort(wildcard ? "::" : address.host, address.port);
  if (opened < 0 && wildcard) opened = OpenPort("0.0.0.0", address.port);
  if (opened < 0) {
    const int error = errno;
    return absl::UnavailableError(absl::StrCat(
        "cannot listen on ", address.ToString(), ": ", std::generic_category().message(error),
        error == EADDRINUSE && address.port == kDefaultPort
            ? ". If that is not another gateway, it may be an Amp worker: some set-ups serve its "
              "health on this port. Choose another with --listen"
            : ""));
  }
  sockets_.emplace_back(port, opened, std::move(take));
  return http::BoundPort(opened);
}

void Acceptor::Start(Observer observer) {
  thread_ = std::thread([this, observer = std::move(observer)] { Run(observer); });
}

void Acceptor::Stop() {
  eventfd_write(stop_.get(), 1);
  if (thread_.joinable()) thread_.join();
  sockets_.clear();
}

std::vector<int> Acceptor::ConnectionsFrom(int port) const {
  const std::lock_guard lock(mutex_);
  std::vector<int> found;
  for (int descriptor = 0; descriptor < std::ssize(peer_ports_); ++descriptor) {
    if (peer_ports_[descriptor] == port) found.push_back(descriptor);
  }
  return found;
}

void Acceptor::Run(const Observer& observer) {
  std::vector<pollfd> polled = {{stop_.get(), POLLIN, 0}};
  polled.reserve(1 + sockets_.size());
  for (const Socket& socket : sockets_) polled.push_back({socket.descriptor.get(), POLLIN, 0});
  for (bool was_full = false;;) {
    poll(polled.data(), polled.size(), kRoomCheckIntervalMs);
    if (polled[0].revents != 0) return;
    bool failed = false;
    for (size_t i = 0; i < sockets_.size(); ++i) {
      if (polled[i + 1].revents != 0 && !AcceptOne(sockets_[i], observer)) failed = true;
    }
    const bool full = !HasRoom(Port::kGrpc);
    if (std::exchange(was_full, full) != full) observer.full(full);
    if (failed) poll(polled.data(), 1, kAcceptRetryMs);
  }
}

bool Acceptor::AcceptOne(const Socket& socket, const Observer& observer) {
  sockaddr_in6 peer{};
  socklen_t size = sizeof peer;
  const int connection = accept4(socket.descriptor.get(), reinterpret_cast<sockaddr*>(&peer), &size,
                                 SOCK_NONBLOCK | SOCK_CLOEXEC);
  if (connection < 0) return errno == EAGAIN || errno == ECONNABORTED;
  if (MayHold(socket.port, connection)) {
    std::unique_lock lock(mutex_);
    peer_ports_.resize(std::max<size_t>(peer_ports_.size(), connection + 1));
    peer_ports_[connection] = ntohs(peer.sin6_port);
    lock.unlock();
    socket.take(connection, socket.descriptor.get());
  } else {
    close(connection);
    observer.refused(socket.port);
  }
  return true;
}

}  // namespace ampgw::rpc
