// One call as the pipeline sees it. The `rpc` module implements this over gRPC.
#pragma once

#include <optional>
#include <string>

#include "server/auth/callers.h"
#include "server/call/call.h"
#include "server/call/wire.h"

namespace ampgw::services {

// Await any Reads and Writes, one at a time, and then exactly one Finish.
class Exchange {
 public:
  // Cancelled when the client leaves or its deadline passes. A call that is made in process comes
  // with its origin, and is asked for no credentials.
  virtual Call& call() = 0;
  virtual auth::Credentials credentials() const = 0;
  // The client's address, for logs.
  virtual std::string peer() const = 0;
  // Already checked. Unset for a call that has no client of its own.
  virtual std::optional<call::TraceHeaders> trace_headers() const { return std::nullopt; }
  // Gives call(), whose origin holds its caller, what the request's metadata asks for.
  virtual absl::Status ReadMetadata() = 0;

  // Unset when the client has sent its last message.
  virtual Task<std::optional<std::string>> Read() = 0;
  virtual Task<void> Write(call::Wire response) = 0;
  // Sends `last`, if any, then `status`. It ends when the client holds nothing more of ours.
  virtual Task<void> Finish(absl::Status status, std::optional<call::Wire> last) = 0;
  // Cancels the call. If the client is holding up a Read or Write, it is cut off shortly.
  virtual void End(const absl::Status& why) = 0;

 protected:
  ~Exchange() = default;
};

}  // namespace ampgw::services
