#pragma once

// From the text of arguments to the fields of a request.

#include <iosfwd>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "google/protobuf/message.h"

namespace ampgw::cli {

// The field at a path such as `retry_strategy.strategy`, or null.
const google::protobuf::FieldDescriptor* FindField(const google::protobuf::Descriptor& type,
                                                   const std::string& path);

// How help names the field's values: `NUMBER`, `FILE`, `none|bounded`.
std::string ValueName(const google::protobuf::FieldDescriptor& field);

// Sets the field, or adds to a repeated one. `in` is read for the file `-`.
absl::Status SetField(google::protobuf::Message& request, const std::string& path,
                      const std::string& text, std::istream& in);

// Applies `--controller` to whichever field takes it. A request about the whole fleet has none.
absl::Status SetController(google::protobuf::Message& request, const std::string& controller);

// A UTF-8 file without its byte-order mark, or all of `in` for `-`.
absl::StatusOr<std::string> ReadTextFile(const std::string& path, std::istream& in);

// `90s`, `1h30m`.
absl::StatusOr<absl::Duration> ParseDuration(const std::string& text);

}  // namespace ampgw::cli
