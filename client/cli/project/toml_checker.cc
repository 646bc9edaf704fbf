#include "client/cli/project/toml_checker.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/documents.h"
#include "client/cli/request_builder.h"
#include "client/cli/terminal/text.h"
#include "toml_depth/guard.h"

namespace ampgw::cli {
namespace {

using google::protobuf::FieldDescriptor;

size_t EditDistance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t at = 1; at < row.size(); ++at) {
      const size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = std::exchange(row[at], std::min({row[at] + 1, row[at - 1] + 1, replaced}));
    }
  }
  return row.back();
}

std::string KeyAdvice(const std::string& key, const std::vector<std::string>& known) {
  const std::string typed = absl::AsciiStrToLower(key.substr(0, 64));
  const auto distance = [&](const std::string& one) { return EditDistance(typed, one); };
  const std::string& nearest = *std::min_element(
      known.begin(), known.end(), [&](auto& a, auto& b) { return distance(a) < distance(b); });
  const bool close = distance(nearest) <= std::min<size_t>(2, nearest.size() / 2) ||
                     (typed.size() > 3 && absl::StartsWith(nearest, typed));
  return close ? absl::StrCat("did you mean ", nearest, "?")
               : "the keys here are " + absl::StrJoin(known, ", ");
}

// The value as an option on the command line would give it. Unset if it has the wrong type.
std::optional<std::string> OptionText(const toml::node& value, const FieldDescriptor& field) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      if (!value.is_boolean()) return std::nullopt;
      return value.as_boolean()->get() ? "true" : "false";
    case FieldDescriptor::CPPTYPE_DOUBLE:
      if (!value.is_floating_point()) break;
      if (!std::isfinite(value.as_floating_point()->get())) return std::nullopt;
      return absl::StrFormat("%.17g", value.as_floating_point()->get());
    case FieldDescriptor::CPPTYPE_UINT32:
      break;
    case FieldDescriptor::CPPTYPE_UINT64: {
      // TOML has no integers above 2^63, so those are strings.
      uint64_t number = 0;
      if (absl::SimpleAtoi(value.value_or(std::string()), &number) &&
          number > uint64_t{std::numeric_limits<int64_t>::max()}) {
        return absl::StrCat(number);
      }
      break;
    }
    default:
      return value.value_exact<std::string>();
  }
  if (!value.is_integer()) return std::nullopt;
  return absl::StrCat(value.as_integer()->get());
}

std::string ExpectedFor(const FieldDescriptor& field) {
  switch (field.cpp_type()) {
    case FieldDescriptor::CPPTYPE_BOOL:
      return "true or false";
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return "a finite number";
    case FieldDescriptor::CPPTYPE_STRING:
      return "a string";
    case FieldDescriptor::CPPTYPE_ENUM:
      return "one of " + ValueName(field);
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return "a duration such as \"90s\"";
    default:
      return "a whole number";
  }
}

}  // namespace

v1::SourceLocation LocationAt(const std::string& file, size_t line) {
  v1::SourceLocation location;
  location.set_file(file);
  location.set_line(static_cast<uint32_t>(line));
  return location;
}

std::string WithUnixLineEnds(const std::string& text) {
  return absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
}

std::optional<toml::table> TomlChecker::Parse(const std::string& text) {
  if (toml_depth::MayNestTooDeeply(text)) {
    Mistake(LocationAt(kProjectFile, 0), "INVALID_DOCUMENT",
            "its lines have too many dots, and each may nest a table: move long SQL into files");
    return std::nullopt;
  }
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    // The message may quote half of a character.
    Mistake(LocationAt(kProjectFile, error.source().begin.line), "INVALID_DOCUMENT",
            absl::StrCat("not valid TOML, at column ", error.source().begin.column, ": ",
                         Span(error.what()).text()));
    return std::nullopt;
  }
}

std::vector<TomlEntry> TomlChecker::Entries(const TomlEntry& table) {
  std::vector<TomlEntry> entries;
  if (!table.value.is_table()) {
    WrongType(table, "a table");
    return entries;
  }
  entries.reserve(table.value.as_table()->size());
  for (const auto& [key, value] : *table.value.as_table()) {
    const std::string name(key.str());
    entries.push_back({name, absl::StrCat(table.path, table.path.empty() ? "" : ".", name), value,
                       LocationAt(kProjectFile, key.source().begin.line)});
  }
  return entries;
}

std::vector<TomlEntry> TomlChecker::Entries(const TomlEntry& table,
                                            const std::vector<std::string>& known) {
  std::vector<TomlEntry> entries;
  for (TomlEntry& entry : Entries(table)) {
    if (std::count(known.begin(), known.end(), entry.key) > 0) {
      entries.push_back(std::move(entry));
    } else {
      Mistake(entry.location, "UNKNOWN_KEY",
              absl::StrCat("unknown key ", entry.path, ": ", KeyAdvice(entry.key, known)));
    }
  }
  return entries;
}

std::vector<TomlEntry> TomlChecker::Items(const TomlEntry& list) {
  if (!list.value.is_array()) return {list};
  std::vector<TomlEntry> items;
  for (const toml::node& item : *list.value.as_array()) {
    items.push_back({list.key, absl::StrCat(list.path, "[", items.size(), "]"), item,
                     LocationAt(kProjectFile, item.source().begin.line)});
  }
  // An empty list of addresses would otherwise mean every contract.
  if (items.empty()) Mistake(list.location, "INVALID_VALUE", list.path + " is empty");
  return items;
}

std::optional<std::string> TomlChecker::Text(const TomlEntry& entry, const char* example,
                                             TextKind kind) {
  if (!entry.value.is_string()) {
    WrongType(entry, absl::StrCat("a string such as \"", example, "\""));
    return std::nullopt;
  }
  const size_t earlier = mistakes();
  std::string text = WithVariables(entry.value.as_string()->get(), kind, entry.location);
  if (text.empty()) Mistake(entry.location, "INVALID_VALUE", entry.path + " is empty");
  if (mistakes() > earlier) return std::nullopt;
  return text;
}

void TomlChecker::ReadTexts(const TomlEntry& list, const char* example,
                            google::protobuf::RepeatedPtrField<std::string>& texts) {
  for (const TomlEntry& item : Items(list)) {
    if (std::optional<std::string> text = Text(item, example)) texts.Add(*std::move(text));
  }
}

std::string TomlChecker::Json(const TomlEntry& entry) {
  const absl::StatusOr<std::string> text = TomlValueAsJson(entry.value);
  if (text.ok()) return WithVariables(*text, TextKind::kJson, entry.location);
  Mistake(entry.location, "INVALID_VALUE", absl::StrCat(entry.path, ": ", text.status().message()));
  return "null";
}

std::string TomlChecker::WithVariables(const std::string& text, TextKind kind,
                                       const v1::SourceLocation& start) {
  constexpr size_t kMaxAddedBytes = size_t{64} << 20;
  constexpr size_t kMostProblems = 10;
  if (declared_.empty() || added_bytes_ > kMaxAddedBytes) return text;
  Replaced replaced = ReplaceVariables(text, kind, variables_, declared_);
  used_.merge(replaced.used);
  added_bytes_ += replaced.text.size() - std::min(replaced.text.size(), text.size());
  if (added_bytes_ > kMaxAddedBytes) {
    Mistake(start, "INVALID_VALUE", "variables make the project larger than 64 MiB");
    return text;
  }
  const auto report = [&](const std::vector<Replaced::Problem>& problems, const char* reason,
                          v1::FindingSeverity severity) {
    for (size_t index = 0; index < std::min(problems.size(), kMostProblems); ++index) {
      const auto& [offset, message] = problems[index];
      // The lines of a TOML string need not be those of the file.
      const auto before =
          absl::string_view(text).substr(0, start.file() == kProjectFile ? 0 : offset);
      Add(severity,
          LocationAt(start.file(), start.line() + std::count(before.begin(), before.end(), '\n')),
          reason, message);
    }
  };
  report(replaced.errors, "INVALID_VALUE", v1::FINDING_SEVERITY_ERROR);
  report(replaced.unknown, "UNKNOWN_VARIABLE", v1::FINDING_SEVERITY_WARNING);
  return std::move(replaced.text);
}

void TomlChecker::ReadFields(const TomlEntry& table, google::protobuf::Message& message) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  std::vector<std::string> known;
  for (int index = 0; index < type.field_count(); ++index) {
    const std::string name(type.field(index)->name());
    if (name != "location" && name != "disabled") known.push_back(name);
  }
  // Protobuf would let the later member of a oneof win in silence.
  std::map<const google::protobuf::OneofDescriptor*, std::string> chosen;
  for (const TomlEntry& entry : Entries(table, known)) {
    const FieldDescriptor& field = *type.FindFieldByName(entry.key);
    const auto* oneof = field.containing_oneof();
    if (oneof != nullptr && !chosen.emplace(oneof, entry.key).second) {
      Mistake(
          entry.location, "INVALID_VALUE",
          absl::StrCat(table.path, ": ", chosen[oneof], " and ", entry.key, " exclude each other"));
    } else {
      ReadField(entry, field, message);
    }
  }
}

void TomlChecker::ReadField(const TomlEntry& entry, const FieldDescriptor& field,
                            google::protobuf::Message& message) {
  if (field.message_type() != nullptr &&
      field.message_type() != google::protobuf::Duration::descriptor()) {
    ReadFields(entry, *message.GetReflection()->MutableMessage(&message, &field));
    return;
  }
  std::optional<std::string> text = OptionText(entry.value, field);
  // With a variable in it, a string may stand for any type.
  if (const std::string written = entry.value.value_or(std::string());
      absl::StrContains(written, "{{")) {
    const size_t earlier = mistakes();
    const Replaced trial = ReplaceVariables(written, TextKind::kPlain, variables_, declared_);
    if (!text && !trial.unknown.empty()) {
      return Mistake(entry.location, "UNKNOWN_VARIABLE",
                     absl::StrCat(entry.path, ": ", trial.unknown.front().message));
    }
    text = WithVariables(written, TextKind::kPlain, entry.location);
    if (mistakes() > earlier) return;
  }
  if (!text) return WrongType(entry, ExpectedFor(field));
  std::istream no_input(nullptr);
  const absl::Status status = SetField(message, entry.key, *text, no_input);
  if (status.ok()) return;
  Mistake(entry.location, "INVALID_VALUE", absl::StrCat(entry.path, ": ", status.message()));
}

void TomlChecker::Mistake(const v1::SourceLocation& location, const char* reason,
                          const std::string& message) {
  Add(v1::FINDING_SEVERITY_ERROR, location, reason, message);
}

void TomlChecker::Add(v1::FindingSeverity severity, const v1::SourceLocation& location,
                      const char* reason, const std::string& message) {
  v1::ProjectFinding& finding =
      (severity == v1::FINDING_SEVERITY_ERROR ? reading_.mistakes : reading_.warnings)
          .emplace_back();
  finding.set_severity(severity);
  finding.set_reason(reason);
  finding.set_message(message);
  finding.set_dataset(dataset_);
  *finding.mutable_location() = location;
}

void TomlChecker::WrongType(const TomlEntry& entry, const std::string& expected) {
  std::ostringstream type;
  type << entry.value.type();
  const bool vowel = entry.value.is_array() || entry.value.is_integer();
  Mistake(entry.location, "INVALID_VALUE",
          absl::StrCat(entry.path, " must be ", expected, vowel ? ", not an " : ", not a ",
                       type.str(), entry.value.is_floating_point() ? " number" : ""));
}

}  // namespace ampgw::cli
