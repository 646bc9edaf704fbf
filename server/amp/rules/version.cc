#include "server/amp/rules/version.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace ampgw::amp {
namespace {

using Identifiers = std::vector<absl::string_view>;

struct VersionParts {
  Identifiers numbers;
  Identifiers pre_release;
  Identifiers build;
};

bool IsNumeric(absl::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), absl::ascii_isdigit);
}

bool HasLeadingZero(absl::string_view text) {
  return IsNumeric(text) && text.size() > 1 && text[0] == '0';
}

bool IsIdentifier(absl::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '-';
  });
}

// Cuts `text` at the first `mark`, and gives the identifiers after it.
Identifiers TakeSuffix(absl::string_view& text, char mark) {
  const size_t at = text.find(mark);
  if (at == absl::string_view::npos) return {};
  Identifiers identifiers = absl::StrSplit(text.substr(at + 1), '.');
  text = text.substr(0, at);
  if (identifiers.empty()) identifiers.emplace_back();
  return identifiers;
}

std::optional<VersionParts> SplitVersion(absl::string_view text) {
  VersionParts parts;
  parts.build = TakeSuffix(text, '+');
  parts.pre_release = TakeSuffix(text, '-');
  parts.numbers = absl::StrSplit(text, '.');
  const auto is_number = [](absl::string_view part) {
    uint64_t number = 0;
    return IsNumeric(part) && !HasLeadingZero(part) && absl::SimpleAtoi(part, &number);
  };
  const bool valid =
      parts.numbers.size() == 3 &&
      std::all_of(parts.numbers.begin(), parts.numbers.end(), is_number) &&
      std::all_of(parts.pre_release.begin(), parts.pre_release.end(), IsIdentifier) &&
      std::none_of(parts.pre_release.begin(), parts.pre_release.end(), HasLeadingZero) &&
      std::all_of(parts.build.begin(), parts.build.end(), IsIdentifier);
  return valid ? std::optional(parts) : std::nullopt;
}

// Numbers sort by value and below words, and a list sorts below a longer one that starts with it.
// The marks are lower than any letter of an identifier.
void AppendIdentifiers(const Identifiers& identifiers, std::string& key) {
  for (const absl::string_view identifier : identifiers) {
    if (!IsNumeric(identifier)) {
      absl::StrAppend(&key, "#", identifier, "!");
      continue;
    }
    const absl::string_view digits =
        identifier.substr(std::min(identifier.find_first_not_of('0'), identifier.size()));
    absl::StrAppend(&key, "\"", absl::Hex(digits.size(), absl::kZeroPad8), digits,
                    absl::Hex(identifier.size(), absl::kZeroPad8));
  }
  key += '!';
}

}  // namespace

bool IsVersion(absl::string_view text) { return SplitVersion(text).has_value(); }

std::string VersionSortKey(absl::string_view version) {
  const std::optional<VersionParts> parts = SplitVersion(version);
  if (!parts.has_value()) return absl::StrCat("0", version, "!");
  std::string key = "1";
  AppendIdentifiers(parts->numbers, key);
  key += parts->pre_release.empty() ? '1' : '0';
  AppendIdentifiers(parts->pre_release, key);
  AppendIdentifiers(parts->build, key);
  return key;
}

}  // namespace ampgw::amp
