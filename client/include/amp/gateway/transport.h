#pragma once

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "amp/gateway/options.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/message.h"

namespace amp::gateway {

// Takes one response, which is valid during the call only. Returns false to want no more.
using Receiver = std::function<bool(const google::protobuf::Message&)>;

// Carries one attempt at one RPC. Paging and reconnecting are `Client`'s work, so they also run
// over a substitute such as `FakeTransport`. Implementations must be thread-safe.
class Transport {
 public:
  virtual ~Transport() = default;

  // Passes each response, of `method`'s generated output type, to `receive` on this thread, and
  // returns the call's status: OK if `receive` ended it. `options.timeout` is always set.
  virtual absl::Status Send(const google::protobuf::MethodDescriptor& method,
                            const google::protobuf::Message& request, const CallOptions& options,
                            const Receiver& receive) = 0;

  // How long a refused token is worth sending again. Zero if nothing can replace it.
  virtual absl::Duration token_renewal_timeout() const { return absl::ZeroDuration(); }
};

// The real one. It connects on the first call. INVALID_ARGUMENT if `options` make no sense.
absl::StatusOr<std::shared_ptr<Transport>> MakeGrpcTransport(const ConnectOptions& options);

}  // namespace amp::gateway
