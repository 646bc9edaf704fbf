#pragma once

// Checked reading of `amp-project.toml`. A mistake is recorded, and reading goes on.

#include <toml++/toml.h>

#include <optional>
#include <set>
#include <string>
#include <utility>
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
// SQL is part of a manifest's hash, which must not depend on where the project was checked out.
std::string WithUnixLineEnds(const std::string& text);

class TomlChecker {
 public:
  explicit TomlChecker(ProjectReading& reading) : reading_(reading) {}

  // Unset after a syntax error.
  std::optional<toml::table> Parse(const std::string& text);

  // The entries of a table, by key. None if `table` is something else.
  std::vector<TomlEntry> Entries(const TomlEntry& table);
  // The same, without those whose key is not one of `known`.
  std::vector<TomlEntry> Entries(const TomlEntry& table, const std::vector<std::string>& known);
  // The items of a list, which must have some. Any other value is a list of one.
  std::vector<TomlEntry> Items(const TomlEntry& list);
  // With its variables replaced. Unset if the value is no string, or is empty. `example` is shown
  // in the mistake.
  std::optional<std::string> Text(const TomlEntry& entry, const char* example,
                                  TextKind kind = TextKind::kPlain);
  void ReadTexts(const TomlEntry& list, const char* example,
                 google::protobuf::RepeatedPtrField<std::string>& texts);
  // Any value, as JSON.
  std::string Json(const TomlEntry& entry);

  void Declare(const std::string& variable) { declared_.insert(variable); }
  // For what is read from now on.
  void set_variables(VariableValues values) { variables_ = std::move(values); }
  bool HasUsed(const std::string& variable) const { return used_.contains(variable); }
  // `start` is where the text begins.
  std::string WithVariables(const std::string& text, TextKind kind,
                            const v1::SourceLocation& start);

  // Sets the fields of `message` that a table names, apart from `location` and `disabled`.
  void ReadFields(const TomlEntry& table, google::protobuf::Message& message);

  void Mistake(const v1::SourceLocation& location, const char* reason, const std::string& message);
  void WrongType(const TomlEntry& entry, const std::string& expected);
  size_t mistakes() const { return reading_.mistakes.size(); }
  // The part that stands there lacks something because of a mistake.
  void MarkIncomplete(const v1::SourceLocation& location) {
    reading_.incomplete.emplace(location.file(), location.line());
  }
  // `namespace/name`, for the mistakes that follow.
  void set_dataset(std::string dataset) { dataset_ = std::move(dataset); }

 private:
  void Add(v1::FindingSeverity severity, const v1::SourceLocation& location, const char* reason,
           const std::string& message);
  void ReadField(const TomlEntry& entry, const google::protobuf::FieldDescriptor& field,
                 google::protobuf::Message& message);

  ProjectReading& reading_;
  std::string dataset_;
  VariableValues variables_;
  std::set<std::string> declared_;
  std::set<std::string> used_;
  // What variables have added to the project's texts.
  size_t added_bytes_ = 0;
};

}  // namespace ampgw::cli
