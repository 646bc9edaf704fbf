// An address to listen on.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace ampgw::http {

struct Address {
  bool operator==(const Address&) const = default;
  bool IsLoopback() const { return host.starts_with("127.") || host == "::1"; }
  std::string ToString() const {
    return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" +
           std::to_string(port);
  }

  // An IP address in its shortest form.
  std::string host;
  // 0 picks a free one.
  int port = 0;
};

// `127.0.0.1:1620`, `[::]:0`, `localhost:1620`. An error finishes a sentence: "must be ...".
absl::StatusOr<Address> ParseAddress(absl::string_view text);

// The port number that `socket` is bound to.
int BoundPort(int socket);

}  // namespace ampgw::http
