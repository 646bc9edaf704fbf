#include "server/app/values.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <set>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace ampgw::app {
namespace {

constexpr size_t kMaxFileBytes = size_t{4} << 20;

std::string WithoutSpaces(absl::string_view text) { return absl::StrReplaceAll(text, {{" ", ""}}); }

std::set<absl::string_view> Placeholders(absl::string_view route) {
  std::set<absl::string_view> found;
  for (const absl::string_view segment : absl::StrSplit(route, '/')) {
    if (absl::StrContains(segment, '{') || absl::StrContains(segment, '}')) found.insert(segment);
  }
  return found;
}

}  // namespace

absl::StatusOr<absl::Duration> ParseDuration(absl::string_view text) {
  absl::Duration duration;
  if (absl::ParseDuration(WithoutSpaces(text), &duration)) return duration;
  return absl::InvalidArgumentError(R"(must be a duration with a unit: "500ms", "5s", "2m", "1h")");
}

absl::StatusOr<size_t> ParseSize(absl::string_view text) {
  constexpr std::pair<absl::string_view, double> kUnits[] = {
      {"", 1},     {"b", 1},         {"kb", 1e3},      {"mb", 1e6},
      {"gb", 1e9}, {"kib", 1 << 10}, {"mib", 1 << 20}, {"gib", 1 << 30}};
  const std::string lower = absl::AsciiStrToLower(WithoutSpaces(text));
  const size_t digits = std::min(lower.find_first_not_of("0123456789."), lower.size());
  double number = 0;
  for (const auto& [unit, bytes] : kUnits) {
    if (lower.substr(digits) == unit && absl::SimpleAtod(lower.substr(0, digits), &number)) {
      return static_cast<size_t>(std::min(number * bytes, 1e18));
    }
  }
  return absl::InvalidArgumentError(
      R"(must be a size such as "4MiB", in B, kB, MB, GB, KiB, MiB or GiB)");
}

absl::StatusOr<std::vector<std::string>> ParseTokens(absl::string_view text) {
  std::vector<std::string> tokens;
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    line = absl::StripAsciiWhitespace(line);
    if (!std::all_of(line.begin(), line.end(), absl::ascii_isgraph)) {
      return absl::InvalidArgumentError(
          "must hold only a token: visible ASCII, with no spaces and no `Bearer`");
    }
    tokens.emplace_back(line);
  }
  if (tokens.empty()) return absl::InvalidArgumentError("must hold a token, but is empty");
  return tokens;
}

absl::StatusOr<std::string> ParseRoute(absl::string_view text, absl::string_view model,
                                       Placeholding rule) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("/{}-_.:~", c);
  };
  const std::set<absl::string_view> given = Placeholders(text);
  const std::set<absl::string_view> known = Placeholders(model);
  const bool all = rule == Placeholding::kAll;
  if (absl::StartsWith(text, "/") && std::all_of(text.begin(), text.end(), plain) &&
      !absl::StrContains(text, "/.") &&
      (all ? given == known
           : std::includes(known.begin(), known.end(), given.begin(), given.end()))) {
    return std::string(text);
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "must be a path with ", all ? "the same placeholders as" : "no placeholders but those of",
      " \"", model, "\""));
}

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string text;
  std::array<char, 4096> block;
  while (file != nullptr && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (text.size() > kMaxFileBytes) return absl::InvalidArgumentError("is larger than 4 MiB");
  }
  if (file != nullptr && std::ferror(file.get()) == 0) return text;
  return absl::InvalidArgumentError("cannot be read: " + std::generic_category().message(errno));
}

}  // namespace ampgw::app
