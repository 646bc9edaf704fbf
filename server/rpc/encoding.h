// Between the core's types and gRPC's.
#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>
#include <grpcpp/support/string_ref.h>

#include <string>

#include "absl/status/status.h"
#include "server/call/wire.h"

namespace ampgw::rpc {

inline absl::string_view View(grpc::string_ref text) { return {text.data(), text.size()}; }

// Shares the pieces; no byte is copied.
grpc::ByteBuffer ToByteBuffer(call::Wire wire);
std::string Flatten(const grpc::ByteBuffer& buffer);
// An error carries its google.rpc.ErrorInfo.
grpc::Status ToGrpcStatus(const absl::Status& status);

}  // namespace ampgw::rpc
