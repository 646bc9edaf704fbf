#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "amp/gateway/cancellation.h"

namespace amp::gateway {

// Each value is PEM text, not a path.
struct TlsOptions {
  // The authorities that may sign the gateway's certificate. Empty: the system's.
  std::string ca_pem;
  // The caller's own certificate chain and key, for mutual TLS. Both or neither.
  std::string certificate_pem;
  std::string private_key_pem;
  // The name to expect in the gateway's certificate. Empty: the address's host.
  std::string server_name;
};

struct ConnectOptions {
  // `HOST:PORT`, or any gRPC target.
  std::string address = "127.0.0.1:1620";
  // Unset: plaintext.
  std::optional<TlsOptions> tls;
  // The bearer token that identifies the caller to the gateway.
  std::string token;
  // The caller's own Amp tokens by controller, for controllers that the gateway forwards them to.
  std::map<std::string, std::string> amp_tokens;
  // Without this, tokens go only over TLS or to this machine.
  bool allow_plaintext_tokens = false;
  // A stream that is silent for this long counts as broken. Keep it at about three times the
  // gateway's heartbeat interval, which is 15 s by default.
  absl::Duration heartbeat_timeout = absl::Seconds(45);
  // A file that holds the bearer token, in place of `token`. It is read again for each call and
  // each reconnection. While it is missing or holds no token, its last one is sent.
  std::string token_file = {};
  // The same in place of entries of `amp_tokens`, by controller.
  std::map<std::string, std::string> amp_token_files = {};
  // Gives the bearer token, in place of `token` and `token_file`. It is called for each attempt and
  // from any thread, so it should cache. If it fails, nothing is sent: see `kTokenUnavailable`.
  std::function<absl::StatusOr<std::string>()> token_provider = {};
  // How long a watch, wait or apply waits for a file or the provider to replace a refused token.
  absl::Duration token_renewal_timeout = absl::Minutes(2);
  // Sent with every call. The keys `authorization`, `amp-token-*` and `grpc-*` are refused.
  std::map<std::string, std::string> metadata = {};
};

enum class CacheState {
  // The gateway did not say: it does not cache this RPC.
  kNone,
  kHit,
  kMiss,
  // The controller is down, and the answer is from an expired entry.
  kStale,
  // The call asked for `no_cache`.
  kBypass,
};

// Where an answer came from.
struct CacheInfo {
  CacheState state = CacheState::kNone;
  // How long ago the gateway fetched it from Amp, in whole seconds.
  absl::Duration age;
};

// How a watch, a wait or an apply comes back after its stream breaks.
struct ReconnectOptions {
  // The wait doubles from `initial_backoff` to `max_backoff`, and starts over after any response.
  // Each is shortened at random by up to half, so that clients do not come back together. A delay
  // that the gateway asks for is added.
  absl::Duration initial_backoff = absl::Milliseconds(100);
  absl::Duration max_backoff = absl::Seconds(10);
  // Called on the watching thread before each wait. Return false to give up with `cause`.
  // Unset: never give up.
  std::function<bool(const absl::Status& cause, absl::Duration delay)> on_retry;
};

struct CallOptions {
  // Unset: none for watches and waits, where it spans all reconnections; otherwise a minute, and
  // for lists a minute a page. `Apply` has none either, and RetireDataset ten minutes.
  std::optional<absl::Duration> timeout;
  Cancellation* cancellation = nullptr;
  // Makes the gateway ask Amp now.
  bool no_cache = false;
  // If set, receives where the answer came from.
  CacheInfo* cache_info = nullptr;
  ReconnectOptions reconnect;
  // How often a read is tried while it fails UNAVAILABLE, with backoff and within `timeout`. A
  // write is sent again only if its stream was refused, which means that it was not processed.
  int read_attempts = 4;
  // Lets `ListAll` and `ForEachPage` succeed without a controller. Check `unreachable` then.
  bool allow_partial = false;
  // As `ConnectOptions::metadata`, whose values it replaces by key.
  std::map<std::string, std::string> metadata = {};
};

}  // namespace amp::gateway
