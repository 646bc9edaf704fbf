// Messages of gRPC's standard services, by field number. Generated classes for them would clash
// with the copies inside gRPC's own libraries.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "google/protobuf/unknown_field_set.h"
#include "server/call/wire.h"

namespace ampgw::rpc {

using Fields = google::protobuf::UnknownFieldSet;

inline std::string Encoded(const Fields& fields) {
  std::string bytes;
  fields.SerializeToString(&bytes);
  return bytes;
}

inline call::Wire ToWire(const Fields& fields) {
  return {std::make_shared<const std::string>(Encoded(fields))};
}

// The value of a string field, or nothing if the message lacks it or is malformed.
inline std::optional<std::string> StringField(const std::string& message, int number) {
  // Parsing into Fields takes many times a message's size, and these services are open to anyone.
  constexpr size_t kMaxBytes = 4096;
  Fields fields;
  if (message.size() > kMaxBytes || !fields.ParseFromString(message)) return std::nullopt;
  for (int i = fields.field_count() - 1; i >= 0; --i) {
    const google::protobuf::UnknownField& field = fields.field(i);
    if (field.number() == number && field.type() == field.TYPE_LENGTH_DELIMITED) {
      return field.length_delimited();
    }
  }
  return std::nullopt;
}

}  // namespace ampgw::rpc
