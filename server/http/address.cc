#include "server/http/address.h"

#include <arpa/inet.h>

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"

namespace ampgw::http {

absl::StatusOr<Address> ParseAddress(absl::string_view text) {
  const size_t colon = text.rfind(':');
  absl::string_view host = text.substr(0, colon);
  const int family =
      absl::ConsumePrefix(&host, "[") && absl::ConsumeSuffix(&host, "]") ? AF_INET6 : AF_INET;
  // Any other name could stand for several addresses, of which only some are free or loopback.
  if (absl::EqualsIgnoreCase(host, "localhost")) host = "127.0.0.1";
  in6_addr binary{};
  std::array<char, INET6_ADDRSTRLEN> shortest{};
  int port = -1;
  if (colon == text.npos || !absl::SimpleAtoi(text.substr(colon + 1), &port) || port < 0 ||
      port > 65535 || inet_pton(family, std::string(host).c_str(), &binary) != 1) {
    return absl::InvalidArgumentError(
        R"(must be an IP address and a port, such as "127.0.0.1:1620", "0.0.0.0:1620" or "[::]:0")");
  }
  return Address{inet_ntop(family, &binary, shortest.data(), shortest.size()), port};
}

int BoundPort(int socket) {
  // The port is at the same place in both families.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace ampgw::http
