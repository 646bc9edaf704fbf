#include "server/call/trace_headers.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace ampgw::call {
namespace {

constexpr int kMaxTracestateMembers = 32;
constexpr int kMaxBaggageMembers = 180;

template <typename Predicate>
bool AllOf(absl::string_view text, Predicate holds) {
  return std::all_of(text.begin(), text.end(), holds);
}

uint64_t FromHex(absl::string_view digits) {
  uint64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  return number;
}

bool IsTracestateMember(absl::string_view key, absl::string_view value) {
  const auto in_key = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || absl::StrContains("_-*/@", c);
  };
  const auto in_value = [](char c) { return absl::ascii_isprint(c) && c != '='; };
  return !key.empty() && key.size() <= 256 && absl::ascii_isalnum(key.front()) &&
         AllOf(key, in_key) && !value.empty() && value.size() <= 256 && AllOf(value, in_value);
}

// `value` includes the member's properties.
bool IsBaggageMember(absl::string_view key, absl::string_view value) {
  const auto in_key = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("!#$%&'*+-.^_`|~", c);
  };
  const auto in_value = [](char c) { return absl::ascii_isprint(c) && c != '"' && c != '\\'; };
  key = absl::StripSuffix(key, " ");
  return !key.empty() && AllOf(key, in_key) && AllOf(value, in_value);
}

std::string KeepMembers(absl::string_view list, int max_members, size_t max_bytes,
                        bool (*valid)(absl::string_view key, absl::string_view value)) {
  std::string kept;
  for (absl::string_view member : absl::StrSplit(list, ',')) {
    member = absl::StripAsciiWhitespace(member);
    const size_t equals = member.find('=');
    const absl::string_view comma = kept.empty() ? "" : ",";
    if (equals == member.npos || kept.size() + comma.size() + member.size() > max_bytes ||
        !valid(member.substr(0, equals), member.substr(equals + 1))) {
      continue;
    }
    absl::StrAppend(&kept, comma, member);
    if (--max_members == 0) break;
  }
  return kept;
}

}  // namespace

std::string SpanContext::TraceId() const {
  return absl::StrCat(absl::Hex(trace_high, absl::kZeroPad16),
                      absl::Hex(trace_low, absl::kZeroPad16));
}

std::string SpanContext::Traceparent() const {
  return absl::StrCat("00-", TraceId(), "-", absl::Hex(span, absl::kZeroPad16), "-",
                      absl::Hex(flags, absl::kZeroPad2));
}

std::optional<SpanContext> ParseTraceparent(absl::string_view text) {
  constexpr absl::string_view kShape = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  const auto fits = [](char shape, char c) {
    return shape == '-' ? c == '-' : absl::ascii_isxdigit(c) && !absl::ascii_isupper(c);
  };
  // A later version may add fields.
  if (text.size() > kShape.size() && text[kShape.size()] == '-' && !absl::StartsWith(text, "00")) {
    text = text.substr(0, kShape.size());
  }
  if (!std::equal(kShape.begin(), kShape.end(), text.begin(), text.end(), fits) ||
      absl::StartsWith(text, "ff")) {
    return std::nullopt;
  }
  const SpanContext context = {FromHex(text.substr(3, 16)), FromHex(text.substr(19, 16)),
                               FromHex(text.substr(36, 16)),
                               static_cast<uint8_t>(FromHex(text.substr(53)))};
  if ((context.trace_high | context.trace_low) == 0 || context.span == 0) return std::nullopt;
  return context;
}

void TraceHeaders::Add(absl::string_view name, absl::string_view value) {
  std::string* const header = name == "traceparent"  ? &traceparent
                              : name == "tracestate" ? &tracestate
                              : name == "baggage"    ? &baggage
                                                     : nullptr;
  if (header != nullptr) absl::StrAppend(header, header->empty() ? "" : ",", value);
}

TraceHeaders Checked(const TraceHeaders& received) {
  TraceHeaders checked;
  if (const std::optional<SpanContext> parent = ParseTraceparent(received.traceparent)) {
    checked.traceparent = parent->Traceparent();
    checked.tracestate = KeepMembers(received.tracestate, kMaxTracestateMembers,
                                     kMaxTracestateBytes, IsTracestateMember);
  }
  checked.baggage =
      KeepMembers(received.baggage, kMaxBaggageMembers, kMaxBaggageBytes, IsBaggageMember);
  return checked;
}

}  // namespace ampgw::call
