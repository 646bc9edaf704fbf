// Compressed requests. gRPC's own filter inflates a message whole before anything can measure it,
// and costs every call time, so it is off: requests arrive as they were sent.
#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <cstddef>
#include <string>

#include "absl/status/statusor.h"

namespace ampgw::rpc {

bool IsCompressed(const grpc::ByteBuffer& message);

// Inflates a gzip or deflate message. It stops soon after `max_bytes`, so a longer result is only
// the start. Damaged data gives INVALID_ARGUMENT.
absl::StatusOr<std::string> Inflate(const grpc::ByteBuffer& message, size_t max_bytes);

}  // namespace ampgw::rpc
