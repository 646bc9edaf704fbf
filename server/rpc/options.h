// The settings of the gRPC front. All are already validated.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "server/http/address.h"
#include "server/services/pipeline.h"

namespace ampgw::rpc {

// How long a client may leave a handshake unfinished, or a ping or data unacknowledged.
inline constexpr int kPeerTimeoutMs = 20'000;
// Room for a forwarded token for each of several controllers.
inline constexpr int kMaxMetadataBytes = 64 << 10;
inline constexpr int kDefaultPort = 1620;

struct TlsOptions {
  bool operator==(const TlsOptions&) const = default;

  std::string certificate_file;
  std::string key_file;
  // Empty: client certificates are not asked for.
  std::string client_ca_file;
  bool require_client_certificate = false;
  // How often the files are read again.
  absl::Duration reload_interval = absl::Seconds(5);
  // A plaintext port that serves health only, for probes that cannot speak TLS.
  std::optional<http::Address> health_listen;
};

// Fixed once the port is open.
struct ListenerOptions {
  bool operator==(const ListenerOptions&) const = default;

  http::Address address = {"127.0.0.1", kDefaultPort};
  std::optional<TlsOptions> tls;
  absl::Duration keepalive_interval = absl::Seconds(30);
  // At this age, give or take a tenth, a client is asked to connect again. Zero: never.
  absl::Duration max_connection_age = absl::ZeroDuration();
  // How long the old connection's calls may then go on. Longer than a write may take by default.
  absl::Duration max_connection_age_grace = absl::Minutes(10);
  size_t max_request_bytes = size_t{4} << 20;
  // All that gRPC holds for connections and calls; past it, gRPC cancels calls. The requests under
  // way may take as much again.
  size_t max_buffer_bytes = size_t{2} << 30;
};

// What a reload may change.
struct Policy : services::Policy {
  bool reflection = true;
  // How long a client may leave a response untaken, or a request unsent.
  absl::Duration slow_client_timeout = absl::Seconds(60);
};

}  // namespace ampgw::rpc
