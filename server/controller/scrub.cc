#include "server/controller/scrub.h"

#include <algorithm>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"

namespace ampgw::controller {
namespace {

constexpr absl::string_view kAfterScheme = "://";
// How Rust prints a URL for debugging: `Url { scheme: "https", ..., path: "/KEY", ... }`.
constexpr absl::string_view kDebugUrl = "Url { scheme:";

// A shorter part that comes twice is a value, as in "expected: 5: 5".
constexpr size_t kShortestCause = 12;
// Bounds the work on a huge message.
constexpr size_t kMostPartsInACause = 32;

// How many of the first of `next` repeat the last of `kept`.
size_t RepeatedParts(absl::Span<const absl::string_view> kept,
                     absl::Span<const absl::string_view> next) {
  size_t count = std::min({kept.size(), next.size(), kMostPartsInACause});
  while (count > 0 && kept.last(count) != next.first(count)) --count;
  return count;
}

// The host and port of `address`, which is a URL without its scheme.
absl::string_view HostOf(absl::string_view address) {
  const absl::string_view authority = address.substr(0, address.find_first_of("/?#\\"));
  // With an `@` further on, what looks like the host may be the start of a password.
  if (absl::StrContains(address.substr(authority.size()), '@')) return "";
  return authority.substr(authority.rfind('@') + 1);
}

std::string WithoutDebugUrls(absl::string_view text) {
  std::string kept;
  for (size_t at = 0; (at = text.find(kDebugUrl)) != absl::string_view::npos;) {
    absl::StrAppend(&kept, text.substr(0, at), "Url { ..");
    text.remove_prefix(std::min(text.find(" }", at), text.size()));
  }
  return absl::StrCat(kept, text);
}

}  // namespace

std::string ScrubUrls(absl::string_view original) {
  // A cause may quote JSON, in which a slash can be escaped.
  const std::string plain = absl::StrReplaceAll(WithoutDebugUrls(original), {{"\\/", "/"}});
  absl::string_view text = plain;
  std::string kept;
  for (size_t at = 0; (at = text.find(kAfterScheme)) != absl::string_view::npos;) {
    absl::StrAppend(&kept, text.substr(0, at + kAfterScheme.size()));
    text.remove_prefix(at + kAfterScheme.size());
    const absl::string_view word = text.substr(0, text.find_first_of(" \t\r\n\"<>`"));
    // Punctuation at its end belongs to the sentence.
    const absl::string_view address = word.substr(0, word.find_last_not_of(")',;:.") + 1);
    absl::StrAppend(&kept, HostOf(address));
    text.remove_prefix(address.size());
  }
  return absl::StrCat(kept, text);
}

std::string WithoutRepeats(absl::string_view message) {
  const std::vector<absl::string_view> parts = absl::StrSplit(message, ": ");
  std::vector<absl::string_view> kept;
  bool repeating = false;
  for (absl::Span<const absl::string_view> next = parts; !next.empty();) {
    const size_t count = RepeatedParts(kept, next);
    repeating =
        count > 0 && (repeating || absl::StrJoin(next.first(count), ": ").size() >= kShortestCause);
    if (!repeating) kept.push_back(next.front());
    next.remove_prefix(repeating ? count : 1);
  }
  return absl::StrJoin(kept, ": ");
}

}  // namespace ampgw::controller
