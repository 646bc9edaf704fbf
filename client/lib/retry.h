// When the library tries a call again, and after how long.
#pragma once

#include <random>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "amp/gateway/transport.h"

namespace amp::gateway::internal {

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

// Sends a unary call once, or a read up to `options.read_attempts` times within `options.timeout`.
absl::Status SendUnary(Transport& transport, const google::protobuf::MethodDescriptor& method,
                       const google::protobuf::Message& request, CallOptions options,
                       const Receiver& receive);

}  // namespace amp::gateway::internal
