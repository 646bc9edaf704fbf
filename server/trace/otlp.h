// The few messages of OTLP that the gateway uses, written straight to protobuf's wire format. The
// field numbers are those of opentelemetry/proto/{trace,common,resource,collector/trace}/v1.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "absl/strings/string_view.h"

namespace ampgw::trace {

class Fields {
 public:
  Fields& Varint(int number, uint64_t value);
  Fields& Fixed64(int number, uint64_t value);
  // Also for a string.
  Fields& Bytes(int number, absl::string_view value);
  Fields& Message(int number, const Fields& value) { return Bytes(number, value.bytes_); }
  // A KeyValue. `value` is an AnyValue.
  Fields& Attribute(int number, absl::string_view key, const Fields& value);

  const std::string& bytes() const { return bytes_; }

 private:
  void AppendVarint(uint64_t value);

  std::string bytes_;
};

// What a Span adds to the `spans` of ExportRequest.
std::string ListedSpan(const Fields& span);
// An ExportTraceServiceRequest.
std::string ExportRequest(const std::map<std::string, std::string>& resource,
                          absl::string_view spans);
// From an ExportTraceServiceResponse; 0 if `response` is not one.
uint64_t RejectedSpans(const std::string& response);

}  // namespace ampgw::trace
