#pragma once

// Checked reading of `amp-project.toml`. A mistake is recorded, and reading goes on.

#include <toml++/toml.h>

#include <optional>
#include <string>
#include <vector>

#include "client/cli/project/reader.h"

namespace ampgw::cli {

// A key and its value.
struct TomlEntry {
  std::string key;
  // From the top of the file, such as `datasets.eth.version`.
  std::string path;
  const toml::node& value;
  v1::SourceLocation location;
};

v1::SourceLocation LocationAt(const std::string& file, size_t line);

class TomlChecker {
 public:
  explicit TomlChecker(ProjectReading& reading) : reading_(reading) {}

  // Unset after a syntax error.
  std::optional<toml::table> Parse(const std::string& text);

  // The entries of a table, by key. None if `table` is something else.
  std::vector<TomlEntry> Entries(const TomlEntry& table);
  // The same, without those whose key is not one of `known`.
  std::vector<TomlEntry> Entries(const TomlEntry& table, const std::vector<std::string>& known);
  // Unset if the value is no string, or is empty. `example` is shown in the mistake.
  std::optional<std::string> Text(const TomlEntry& entry, const char* example);

  // Sets the fields of `message` that a table names, apart from `location` and `disabled`.
  void ReadFields(const TomlEntry& table, google::protobuf::Message& message);

  void Mistake(const v1::SourceLocation& location, const char* reason, const std::string& message);
  void WrongType(const TomlEntry& entry, const std::string& expected);
  // `namespace/name`, for the mistakes that follow.
  void set_dataset(std::string dataset) { dataset_ = std::move(dataset); }

 private:
  void ReadField(const TomlEntry& entry, const google::protobuf::FieldDescriptor& field,
                 google::protobuf::Message& message);

  ProjectReading& reading_;
  std::string dataset_;
};

}  // namespace ampgw::cli
