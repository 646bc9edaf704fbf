// When the library tries a call again, and after how long.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <random>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "amp/gateway/transport.h"

namespace amp::gateway::internal {

// On the steady clock.
class Stopwatch {
 public:
  absl::Duration elapsed() const {
    return absl::FromChrono(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// The wait before the next attempt. Unset if there is none.
using Delay = std::optional<absl::Duration>;

// Waits that double from `initial` to `max`. Each is shortened at random by up to half.
class Backoff {
 public:
  Backoff(absl::Duration initial, absl::Duration max);

  void Reset();

  // The next wait, on top of any delay that `cause` asks for.
  absl::Duration Next(const absl::Status& cause);

 private:
  absl::Duration initial_;
  absl::Duration max_;
  absl::Duration ceiling_;
  std::minstd_rand random_{std::random_device()()};
};

// For a call that is safe to repeat: a few attempts, as in proto/service_config.json.
class Attempts {
 public:
  explicit Attempts(int most);

  Delay After(const absl::Status& failure);

 private:
  int left_;
  // Made at the first failure: seeding it takes a system call.
  std::optional<Backoff> backoff_;
};

// For a stream that resumes: any number of attempts.
class Reconnects {
 public:
  Reconnects(const ReconnectOptions& options, absl::Duration token_renewal_timeout);

  void NoteResponse();
  Delay After(const absl::Status& failure);

 private:
  Delay AfterRefusedToken(const absl::Status& failure);

  Backoff backoff_;
  absl::Duration token_renewal_timeout_;
  bool responded_ = false;
  // From the first refusal since the last response.
  std::optional<Stopwatch> token_refused_;
};

// Sends a unary call within `options.timeout`: a read up to `options.read_attempts` times, and a
// write again only if it was refused.
absl::Status SendUnary(Transport& transport, const google::protobuf::MethodDescriptor& method,
                       const google::protobuf::Message& request, CallOptions options,
                       const Receiver& receive);

// Runs after each stream that fails, and may change the request for the next.
using StreamPolicy = std::function<Delay(const absl::Status& failure, Reconnects& reconnects)>;

// Sends `request`, which `receive` may change, until a stream ends for a reason that will last.
absl::Status KeepStreaming(Transport& transport, const google::protobuf::Message& request,
                           const CallOptions& options, const Receiver& receive,
                           const StreamPolicy& policy = {});

}  // namespace amp::gateway::internal
