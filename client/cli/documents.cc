#include "client/cli/documents.h"

#include <toml++/toml.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "toml_depth/guard.h"

namespace ampgw::cli {
namespace {

constexpr int kMaxTomlDepth = 256;

absl::Status MistakeAt(const toml::source_region& where, absl::string_view what) {
  return absl::InvalidArgumentError(
      absl::StrCat("line ", where.begin.line, ", column ", where.begin.column, ": ", what));
}

// toml++'s own JSON writer turns `inf` and `nan` into strings, without a word.
absl::StatusOr<nlohmann::json> TomlAsJson(const toml::node& node, int depth) {
  if (depth > kMaxTomlDepth) {
    return MistakeAt(node.source(), absl::StrCat("nested deeper than ", kMaxTomlDepth));
  }
  return node.visit([&](const auto& value) -> absl::StatusOr<nlohmann::json> {
    using Value = decltype(value);
    if constexpr (toml::is_table<Value>) {
      auto object = nlohmann::json::object();
      for (const auto& [key, member] : value) {
        auto json = TomlAsJson(member, depth + 1);
        if (!json.ok()) return json;
        object[std::string(key.str())] = *std::move(json);
      }
      return object;
    } else if constexpr (toml::is_array<Value>) {
      auto array = nlohmann::json::array();
      for (const toml::node& item : value) {
        auto json = TomlAsJson(item, depth + 1);
        if (!json.ok()) return json;
        array.push_back(*std::move(json));
      }
      return array;
    } else if constexpr (toml::is_chronological<Value>) {
      std::ostringstream text;
      text << *value;
      return nlohmann::json(text.str());
    } else {
      if constexpr (toml::is_floating_point<Value>) {
        if (!std::isfinite(*value)) {
          return MistakeAt(value.source(), "Amp takes JSON, which has no inf or nan");
        }
      }
      return nlohmann::json(*value);
    }
  });
}

absl::StatusOr<nlohmann::json> ParseToml(const std::string& text) {
  if (toml_depth::MayNestTooDeeply(text)) {
    return absl::InvalidArgumentError(
        absl::StrCat("it has more than ", toml_depth::kMaxDots, " dots; write it as JSON"));
  }
  try {
    const toml::table root = toml::parse(text);
    if (root.empty()) return absl::InvalidArgumentError("it has only comments");
    return TomlAsJson(root, 0);
  } catch (const toml::parse_error& error) {
    return MistakeAt(error.source(), error.what());
  }
}

}  // namespace

absl::StatusOr<std::string> SettingsAsJson(const std::string& path, const std::string& text) {
  if (absl::EndsWithIgnoreCase(path, ".json") ||
      absl::StartsWith(absl::StripLeadingAsciiWhitespace(text), "{")) {
    return text;
  }
  const absl::StatusOr<nlohmann::json> json = ParseToml(text);
  if (json.ok()) return json->dump();
  return absl::InvalidArgumentError(absl::StrCat("cannot read ",
                                                 path == "-" ? "standard input" : path,
                                                 " as TOML: ", json.status().message()));
}

absl::StatusOr<std::string> TomlValueAsJson(const toml::node& value) {
  const absl::StatusOr<nlohmann::json> json = TomlAsJson(value, 0);
  if (!json.ok()) return json.status();
  return json->dump();
}

absl::StatusOr<std::string> KindIn(const std::string& json) {
  try {
    const auto document = nlohmann::json::parse(json);
    if (!document.contains("kind")) return "";
    if (document["kind"].is_string()) return document["kind"].get<std::string>();
    return absl::InvalidArgumentError("kind must be a string, such as \"evm-rpc\"");
  } catch (const nlohmann::json::exception& error) {
    // Without the library's error number, and without its quotation, which may hold a secret.
    absl::string_view why = error.what();
    why.remove_prefix(why.find(' ') + 1);
    return absl::InvalidArgumentError(
        absl::StrCat("not valid JSON: ", why.substr(0, why.find("; last read"))));
  }
}

}  // namespace ampgw::cli
