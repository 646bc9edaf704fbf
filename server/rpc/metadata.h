#pragma once

#include "absl/status/status.h"
#include "server/auth/callers.h"
#include "server/call/call.h"

namespace grpc {
class ServerContext;
}

namespace ampgw::rpc {

auth::Credentials CredentialsOf(const grpc::ServerContext& context);

call::TraceHeaders TraceHeadersOf(const grpc::ServerContext& context);

// Gives `call`, whose origin holds its caller, what the request's metadata asks for. A malformed
// trace header or `x-request-id` is dropped, since proxies add them and a call should not fail for
// that. A malformed Amp token is INVALID_ARGUMENT.
absl::Status ReadMetadata(const grpc::ServerContext& context, Call& call);

}  // namespace ampgw::rpc
