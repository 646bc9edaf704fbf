#include "server/rpc/inflate.h"

#include <zlib.h>

#include <array>
#include <memory>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "server/call/error.h"
#include "server/rpc/encoding.h"

namespace ampgw::rpc {
namespace {

// ByteBuffer has no accessor for this, but its header asserts that it is just this pointer.
grpc_compression_algorithm CompressionOf(const grpc::ByteBuffer& message) {
  static_assert(std::is_standard_layout_v<grpc::ByteBuffer>);
  const grpc_byte_buffer* buffer = *reinterpret_cast<grpc_byte_buffer* const*>(&message);
  return buffer == nullptr ? GRPC_COMPRESS_NONE : buffer->data.raw.compression;
}

}  // namespace

bool IsCompressed(const grpc::ByteBuffer& message) {
  return CompressionOf(message) != GRPC_COMPRESS_NONE;
}

absl::StatusOr<std::string> Inflate(const grpc::ByteBuffer& message, size_t max_bytes) {
  // gRPC's `deflate` is zlib's format. Adding 16 selects gzip's.
  const bool gzip = CompressionOf(message) == GRPC_COMPRESS_GZIP;
  z_stream stream{};
  int result = inflateInit2(&stream, MAX_WBITS + (gzip ? 16 : 0));
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  std::string input = Flatten(message);
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::string output;
  std::array<char, 16 << 10> block;
  while (result == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    result = inflate(&stream, Z_NO_FLUSH);
    output.append(block.data(), block.size() - stream.avail_out);
    if (output.size() > max_bytes) return output;
    // A gzip stream may have several members.
    if (gzip && result == Z_STREAM_END && stream.avail_in > 0) result = inflateReset(&stream);
  }
  if (result == Z_STREAM_END && stream.avail_in == 0) return output;
  return call::InvalidRequest(
      absl::StrCat("the request is not valid ", gzip ? "gzip" : "deflate",
                   " data: ", stream.msg != nullptr ? stream.msg : "it ends in the wrong place"));
}

}  // namespace ampgw::rpc
