#include "client/lib/reference.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "client/lib/error_details.h"

namespace amp::gateway::internal {
namespace {

template <typename Fits>
bool IsMadeOf(absl::string_view text, Fits fits) {
  return !text.empty() && std::all_of(text.begin(), text.end(), fits);
}

bool IsNamePart(absl::string_view text) {
  return IsMadeOf(text, [](unsigned char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_' || !absl::ascii_isascii(c);
  });
}

bool IsVersion(absl::string_view text) {
  const std::vector<absl::string_view> numbers =
      absl::StrSplit(text.substr(0, text.find_first_of("-+")), '.');
  const auto is_number = [](absl::string_view digits) {
    return IsMadeOf(digits, absl::ascii_isdigit) && (digits == "0" || digits[0] != '0');
  };
  return numbers.size() == 3 && std::all_of(numbers.begin(), numbers.end(), is_number) &&
         IsMadeOf(text, [](char c) {
           return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '+';
         });
}

}  // namespace

absl::StatusOr<Reference> Reference::Parse(absl::string_view text) {
  const auto invalid = [text](const char* advice) {
    return ClientError(
        absl::StatusCode::kInvalidArgument, "INVALID_REQUEST",
        absl::StrCat("invalid dataset \"", absl::Utf8SafeCEscape(text), "\": ", advice));
  };
  const size_t at = text.find('@');
  const absl::string_view dataset = text.substr(0, at);
  const absl::string_view revision = at == text.npos ? "latest" : text.substr(at + 1);
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(dataset, absl::MaxSplits('/', 1));
  if (!IsNamePart(parts.first) || !IsNamePart(parts.second) || absl::ascii_isdigit(parts.second[0]))
    return invalid("write namespace/name, in lower-case letters, digits and _");
  if (revision.size() == 64 && IsMadeOf(revision, absl::ascii_isxdigit))
    return Reference{static_cast<std::string>(dataset), absl::AsciiStrToLower(revision), true};
  if (revision != "latest" && revision != "dev" && !IsVersion(revision))
    return invalid("after the @, write a version such as 1.0.0, latest or a hash");
  return Reference{static_cast<std::string>(dataset), static_cast<std::string>(revision)};
}

}  // namespace amp::gateway::internal
