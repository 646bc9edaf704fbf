#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace amp::gateway {

// The `google.rpc.ErrorInfo` that came with an error.
struct ErrorInfo {
  // Amp's `error_code` or a reason of the gateway's, such as `NOT_DEPLOYED`.
  std::string reason;
  // `amp`, `amp-gateway`, or `kClientDomain`.
  std::string domain;
  // `controller` and `http_status`, where they apply.
  std::map<std::string, std::string> metadata;
};

// The domain of the reasons below, which this library gives when the gateway gave no answer.
inline constexpr char kClientDomain[] = "amp-gateway-client";
// UNAVAILABLE: no connection could be made, or it broke during a read or a watch.
inline constexpr char kGatewayUnreachable[] = "GATEWAY_UNREACHABLE";
// UNAVAILABLE: a stream was silent for `ConnectOptions::heartbeat_timeout`.
inline constexpr char kHeartbeatMissed[] = "HEARTBEAT_MISSED";
// A write was sent, and then the connection broke (UNKNOWN), it timed out or it was cancelled. The
// gateway gives the same reason when that happens between it and Amp. Read the state before you
// repeat the write.
inline constexpr char kOutcomeUnknown[] = "OUTCOME_UNKNOWN";
// UNAVAILABLE: some controllers did not answer a list. The metadata `controllers` names them, with
// commas.
inline constexpr char kIncompleteList[] = "INCOMPLETE_LIST";
// UNAUTHENTICATED: `ConnectOptions::token_provider` failed.
inline constexpr char kTokenUnavailable[] = "TOKEN_UNAVAILABLE";

// Absent for OK, and for errors that have none, such as a deadline that passed.
std::optional<ErrorInfo> GetErrorInfo(const absl::Status& status);

// The reason to branch on, or "".
std::string Reason(const absl::Status& status);

// How long the gateway asks you to wait before you try again: its `google.rpc.RetryInfo`.
std::optional<absl::Duration> GetRetryDelay(const absl::Status& status);

// Attaches `info` to an error, as the gateway would. For tests and transports.
absl::Status WithErrorInfo(absl::Status status, const ErrorInfo& info);

}  // namespace amp::gateway
