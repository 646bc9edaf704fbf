#include "server/trace/otlp.h"

#include "absl/strings/str_cat.h"
#include "google/protobuf/unknown_field_set.h"

namespace ampgw::trace {
namespace {

// The release of the semantic conventions that the attributes follow.
constexpr absl::string_view kSchemaUrl = "https://opentelemetry.io/schemas/1.27.0";

}  // namespace

void Fields::AppendVarint(uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
  bytes_ += static_cast<char>(value);
}

Fields& Fields::Varint(int number, uint64_t value) {
  AppendVarint(number << 3);
  AppendVarint(value);
  return *this;
}

Fields& Fields::Fixed64(int number, uint64_t value) {
  AppendVarint(number << 3 | 1);
  for (int shift = 0; shift < 64; shift += 8) bytes_ += static_cast<char>(value >> shift);
  return *this;
}

Fields& Fields::Bytes(int number, absl::string_view value) {
  AppendVarint(number << 3 | 2);
  AppendVarint(value.size());
  absl::StrAppend(&bytes_, value);
  return *this;
}

Fields& Fields::Attribute(int number, absl::string_view key, const Fields& value) {
  return Message(number, Fields().Bytes(1, key).Message(2, value));
}

std::string ListedSpan(const Fields& span) { return Fields().Message(2, span).bytes(); }

std::string ExportRequest(const std::map<std::string, std::string>& resource,
                          absl::string_view spans) {
  Fields attributes;
  for (const auto& [key, value] : resource) attributes.Attribute(1, key, Fields().Bytes(1, value));
  const std::string scope_spans = absl::StrCat(
      Fields().Message(1, Fields().Bytes(1, "amp-gateway")).Bytes(3, kSchemaUrl).bytes(), spans);
  return Fields().Message(1, Fields().Message(1, attributes).Bytes(2, scope_spans)).bytes();
}

uint64_t RejectedSpans(const std::string& response) {
  using google::protobuf::UnknownField;
  const auto starts_with = [](const google::protobuf::UnknownFieldSet& fields, int type) {
    return !fields.empty() && fields.field(0).number() == 1 && fields.field(0).type() == type;
  };
  google::protobuf::UnknownFieldSet outer;
  google::protobuf::UnknownFieldSet partial_success;
  const bool found = outer.ParseFromString(response) &&
                     starts_with(outer, UnknownField::TYPE_LENGTH_DELIMITED) &&
                     partial_success.ParseFromString(outer.field(0).length_delimited()) &&
                     starts_with(partial_success, UnknownField::TYPE_VARINT);
  return found ? partial_success.field(0).varint() : 0;
}

}  // namespace ampgw::trace
