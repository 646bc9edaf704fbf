#include "server/rpc/encoding.h"

#include <utility>

#include "absl/container/inlined_vector.h"
#include "amp/gateway/wire/v1/status.pb.h"
#include "server/call/error.h"
#include "server/call/proto_time.h"

namespace ampgw::rpc {

grpc::ByteBuffer ToByteBuffer(call::Wire wire) {
  absl::InlinedVector<grpc::Slice, 3> slices;
  for (call::Bytes& piece : wire) {
    if (piece->empty()) continue;
    char* data = const_cast<char*>(piece->data());
    const size_t size = piece->size();
    // gRPC may let go on any thread, which a shared_ptr to constant bytes allows.
    slices.emplace_back(
        data, size, [](void* owner) { delete static_cast<call::Bytes*>(owner); },
        new call::Bytes(std::move(piece)));
  }
  return {slices.data(), slices.size()};
}

std::string Flatten(const grpc::ByteBuffer& buffer) {
  grpc::Slice whole;
  if (!buffer.TrySingleSlice(&whole).ok()) static_cast<void>(buffer.DumpToSingleSlice(&whole));
  return {reinterpret_cast<const char*>(whole.begin()), whole.size()};
}

grpc::Status ToGrpcStatus(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  namespace wire = ::amp::gateway::wire::v1;
  const call::ErrorInfo known = call::InfoOf(status);
  wire::ErrorInfo info;
  info.set_reason(known.reason);
  info.set_domain(known.domain);
  if (!known.controller.empty()) (*info.mutable_metadata())["controller"] = known.controller;
  if (!known.verdict.empty()) (*info.mutable_metadata())["verdict"] = known.verdict;
  if (!known.stopped_at.empty()) (*info.mutable_metadata())["stopped_at"] = known.stopped_at;
  if (known.http_status != 0) {
    (*info.mutable_metadata())["http_status"] = std::to_string(known.http_status);
  }
  wire::Status details;
  details.set_code(status.raw_code());
  details.set_message(std::string(status.message()));
  wire::Detail& detail = *details.add_details();
  detail.set_type_url("type.googleapis.com/google.rpc.ErrorInfo");
  detail.set_value(info.SerializeAsString());
  if (known.retry_delay > absl::ZeroDuration()) {
    wire::RetryInfo retry;
    *retry.mutable_retry_delay() = call::ToProto(known.retry_delay);
    wire::Detail& second = *details.add_details();
    second.set_type_url("type.googleapis.com/google.rpc.RetryInfo");
    second.set_value(retry.SerializeAsString());
  }
  return {static_cast<grpc::StatusCode>(status.code()), details.message(),
          details.SerializeAsString()};
}

}  // namespace ampgw::rpc
