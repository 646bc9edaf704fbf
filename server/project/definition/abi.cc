#include "server/project/definition/abi.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "server/call/error.h"
#include "server/call/reasons.h"
#include "server/json/document.h"

namespace ampgw::project {
namespace {

constexpr size_t kMaxAbiEvents = 1000;
constexpr size_t kMaxAbiArguments = 20'000;
constexpr size_t kMaxAbiWordBytes = 255;
// An artifact can hold the source's syntax tree.
constexpr int kMaxArtifactDepth = 512;
constexpr int kMaxAbiTupleDepth = 32;

absl::Status BadAbi(absl::string_view problem) {
  return call::Error(absl::StatusCode::kInvalidArgument, reason::kInvalidDocument, problem);
}

bool IsSolidityName(absl::string_view text) {
  const auto fits = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$'; };
  return !text.empty() && text.size() <= kMaxAbiWordBytes && !absl::ascii_isdigit(text[0]) &&
         std::all_of(text.begin(), text.end(), fits);
}

// Sets `base` and `lengths`, and says whether `type` follows the grammar.
bool ReadSolidityType(absl::string_view type, AbiArgument& argument) {
  if (type.size() > kMaxAbiWordBytes) return false;
  const absl::string_view base = type.substr(0, type.find('['));
  for (const absl::string_view part : absl::StrSplit(base, '.')) {
    if (!IsSolidityName(part)) return false;
  }
  // `Address` is a typo, and not a library's own type.
  const std::string letters =
      absl::AsciiStrToLower(base.substr(0, base.find_first_of("0123456789")));
  static const std::set<std::string> kElementary = {"address", "bool",  "bytes", "int",
                                                    "string",  "tuple", "uint"};
  if (kElementary.contains(letters) && !absl::StartsWith(base, letters) &&
      !absl::StrContains(base, '.'))
    return false;
  argument.base = std::string(base);
  if (base == "uint" || base == "int") argument.base += "256";
  if (base == "byte") argument.base += "s1";

  type.remove_prefix(base.size());
  while (absl::ConsumePrefix(&type, "[")) {
    const absl::string_view digits = type.substr(0, type.find(']'));
    type.remove_prefix(digits.size());
    if (!absl::ConsumePrefix(&type, "]")) return false;
    std::optional<uint64_t>& length = argument.lengths.emplace_back();
    if (digits.empty()) continue;
    uint64_t number = 0;
    if (!absl::SimpleAtoi(digits, &number) || absl::StrCat(number) != digits) return false;
    length = number;
  }
  return type.empty();
}

// Parsers disagree on which of two equal keys counts.
void RefuseRepeatedKeys(const json::Value& object) {
  std::set<absl::string_view> keys;
  for (const json::Member& member : object.Members()) {
    if (!keys.insert(member.key).second) return object.Fail("an object in which no key repeats");
  }
}

// Records its mistakes in the document. `count` is the number of arguments read so far.
std::vector<AbiArgument> ReadAbiArguments(const json::Value& list, int depth, size_t& count) {
  std::vector<AbiArgument> arguments;
  if (depth > kMaxAbiTupleDepth) {
    list.Fail(absl::StrCat("at most ", kMaxAbiTupleDepth, " levels of tuples"));
    return arguments;
  }
  for (const json::Value& item : list.Items()) {
    if (++count > kMaxAbiArguments) break;
    RefuseRepeatedKeys(item);
    AbiArgument& argument = arguments.emplace_back();
    argument.name = item["name"].StringOrEmpty();
    if (!argument.name.empty() && !IsSolidityName(argument.name)) {
      item["name"].Fail("a Solidity name of at most 255 characters");
    }
    if (!ReadSolidityType(item["type"].String(), argument)) {
      item["type"].Fail("a Solidity type, such as uint256 or tuple[]");
    }
    argument.indexed = depth == 0 && item["indexed"].present() && item["indexed"].Bool();
    if (argument.base == "tuple") {
      argument.components = ReadAbiArguments(item["components"], depth + 1, count);
    }
  }
  return arguments;
}

absl::StatusOr<std::vector<AbiEvent>> ReadAbiEvents(const json::Document& document,
                                                    const json::Value& entries) {
  std::vector<AbiEvent> events;
  size_t arguments = 0;
  for (const json::Value& entry : entries.Items()) {
    if (entry.is_string()) {
      return BadAbi(
          "the ABI is a list of strings, as in ethers' human-readable form; give the JSON that "
          "the compiler writes");
    }
    RefuseRepeatedKeys(entry);
    // An entry with no type is a function. A misspelt one must not pass for that.
    static const std::set<std::string> kEntryTypes = {"",         "constructor", "error",  "event",
                                                      "fallback", "function",    "receive"};
    const std::string type = entry["type"].StringOrEmpty();
    if (!kEntryTypes.contains(type))
      entry["type"].Fail("event, function or another of an ABI's types");
    if (type != "event") continue;
    AbiEvent& event = events.emplace_back();
    event.name = entry["name"].String();
    if (!IsSolidityName(event.name)) {
      entry["name"].Fail("a Solidity name of at most 255 characters");
    }
    event.anonymous = entry["anonymous"].present() && entry["anonymous"].Bool();
    event.arguments = ReadAbiArguments(entry["inputs"], 0, arguments);
    if (events.size() > kMaxAbiEvents || arguments > kMaxAbiArguments) {
      return BadAbi(absl::StrCat("an ABI can have at most ", kMaxAbiEvents, " events, with ",
                                 kMaxAbiArguments, " arguments in all"));
    }
  }
  if (const absl::Status read = document.status(); !read.ok()) {
    return BadAbi(absl::StrCat("the ABI is not valid: ", read.message()));
  }
  if (events.empty()) {
    return BadAbi("the ABI has no events; for a proxy, give the ABI of its implementation");
  }
  return events;
}

// The place where one of the known kinds of file has its ABI.
json::Value AbiWithin(const json::Value& root) {
  if (!root.is_object()) return root;
  RefuseRepeatedKeys(root);
  if (root["abi"].present()) return root["abi"];
  return root["output"].is_object() ? root["output"]["abi"] : root["result"];
}

std::string CanonicalTypes(const std::vector<AbiArgument>& arguments) {
  std::vector<std::string> types;
  types.reserve(arguments.size());
  for (const AbiArgument& one : arguments) {
    types.push_back((one.base == "tuple" ? CanonicalTypes(one.components) : one.base) +
                    BracketsOf(one));
  }
  return absl::StrCat("(", absl::StrJoin(types, ","), ")");
}

std::string ArgumentsJson(const std::vector<AbiArgument>& arguments) {
  const auto append = [](std::string* text, const AbiArgument& one) {
    absl::StrAppend(text, R"({"name":")", one.name, R"(","type":")", one.base, BracketsOf(one),
                    "\"", one.indexed ? R"(,"indexed":true)" : "");
    if (one.base == "tuple") {
      absl::StrAppend(text, R"(,"components":)", ArgumentsJson(one.components));
    }
    *text += '}';
  };
  return absl::StrCat("[", absl::StrJoin(arguments, ",", append), "]");
}

}  // namespace

absl::StatusOr<std::vector<AbiEvent>> ParseAbi(absl::string_view text) {
  const auto file = json::Document::Parse(text, kMaxArtifactDepth);
  if (!file.ok()) return BadAbi(absl::StrCat("the ABI is not JSON: ", file.status().message()));
  const json::Value abi = AbiWithin(file->root());
  if (abi.is_array()) return ReadAbiEvents(*file, abi);
  if (!abi.is_string()) {
    return BadAbi(
        "found no ABI: expected a JSON array, or an artifact that has one under the key \"abi\"");
  }
  const std::string quoted = abi.String();
  const auto inner = json::Document::Parse(quoted, kMaxArtifactDepth);
  if (!inner.ok() || !inner->root().is_array() || !file->status().ok()) {
    return BadAbi(absl::StrCat("found no ABI, but the text ", call::Quoted(quoted)));
  }
  return ReadAbiEvents(*inner, inner->root());
}

absl::StatusOr<std::string> OnlyEvents(absl::string_view text) {
  const auto events = ParseAbi(text);
  if (!events.ok()) return events.status();
  const auto append = [](std::string* out, const AbiEvent& event) { *out += JsonOf(event); };
  return absl::StrCat("[\n  ", absl::StrJoin(*events, ",\n  ", append), "\n]\n");
}

std::string JsonOf(const AbiEvent& event) {
  return absl::StrCat(R"({"type":"event","name":")", event.name, R"(","inputs":)",
                      ArgumentsJson(event.arguments), R"(,"anonymous":)",
                      event.anonymous ? "true" : "false", "}");
}

std::string SignatureOf(const AbiEvent& event) {
  return event.name + CanonicalTypes(event.arguments);
}

std::string BracketsOf(const AbiArgument& argument) {
  std::string text;
  for (const std::optional<uint64_t>& length : argument.lengths) {
    absl::StrAppend(&text, "[", length.has_value() ? absl::StrCat(*length) : "", "]");
  }
  return text;
}

}  // namespace ampgw::project
