#include "server/controller/scrub.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace ampgw::controller {
namespace {

constexpr absl::string_view kAfterScheme = "://";
// How Rust prints a URL for debugging: `Url { scheme: "https", ..., path: "/KEY", ... }`.
constexpr absl::string_view kDebugUrl = "Url { scheme:";

// A shorter part that comes twice is a value, as in "expected: 5: got: 5".
constexpr size_t kShortestCause = 12;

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
  absl::flat_hash_set<absl::string_view> seen;
  std::vector<absl::string_view> causes;
  bool repeating = false;
  for (const absl::string_view cause : absl::StrSplit(message, ": ")) {
    repeating = !seen.insert(cause).second && (repeating || cause.size() >= kShortestCause);
    if (!repeating) causes.push_back(cause);
  }
  return absl::StrJoin(causes, ": ");
}

}  // namespace ampgw::controller
