// The W3C headers that carry a trace: `traceparent`, `tracestate` and `baggage`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace ampgw::call {

// What a `traceparent` says. No id is zero.
struct SpanContext {
  static constexpr uint8_t kSampled = 1;

  bool operator==(const SpanContext&) const = default;
  bool sampled() const { return (flags & kSampled) != 0; }
  // 32 hex digits.
  std::string TraceId() const;
  std::string Traceparent() const;

  uint64_t trace_high = 0;
  uint64_t trace_low = 0;
  uint64_t span = 0;
  uint8_t flags = 0;
};

std::optional<SpanContext> ParseTraceparent(absl::string_view text);

// Each is empty when absent. Lines of one name are joined with commas, as HTTP joins them.
struct TraceHeaders {
  bool operator==(const TraceHeaders&) const = default;
  // Ignores a line of any other name.
  void Add(absl::string_view name, absl::string_view value);

  std::string traceparent = {};
  std::string tracestate = {};
  std::string baggage = {};
};

inline constexpr size_t kMaxTracestateBytes = 512;
inline constexpr size_t kMaxBaggageBytes = 8192;

// What of `received` may be passed on: printable ASCII in W3C's form. A list loses the members that
// are malformed or past its limits. A `tracestate` needs a `traceparent`.
TraceHeaders Checked(const TraceHeaders& received);

}  // namespace ampgw::call
