#include "sim/names.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "sim/errors.h"

#define AMPSIM_DIGITS "0123456789"
#define AMPSIM_LOWER "abcdefghijklmnopqrstuvwxyz"
#define AMPSIM_LETTERS AMPSIM_LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

namespace ampsim {
namespace {

constexpr size_t kMaxIdentifierBytes = 63;

bool MadeOf(const std::string& text, const char* characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string::npos;
}

bool Spelled(const std::string& text, const char* first, const char* all) {
  return MadeOf(text, all) && MadeOf(text.substr(0, 1), first);
}

bool IsNumeric(const std::string& text) { return MadeOf(text, AMPSIM_DIGITS); }
bool HasLeadingZero(const std::string& text) {
  return IsNumeric(text) && text.size() > 1 && text[0] == '0';
}

// The dot-separated identifiers of each part of a version.
struct VersionParts {
  std::vector<std::string> core;
  std::vector<std::string> pre_release;
  std::vector<std::string> build;
};

VersionParts SplitVersion(std::string text) {
  const auto take_after = [&text](char mark) -> std::vector<std::string> {
    const size_t at = text.find(mark);
    if (at == std::string::npos) return {};
    const std::string tail = text.substr(at + 1);
    text.resize(at);
    return absl::StrSplit(tail, '.');
  };
  VersionParts parts;
  parts.build = take_after('+');
  parts.pre_release = take_after('-');
  parts.core = absl::StrSplit(text, '.');
  return parts;
}

// Numbers come before words, and a shorter number before a longer one.
bool IdentifierLess(const std::string& a, const std::string& b) {
  const auto rank = [](const std::string& text) {
    return IsNumeric(text) ? text.size() : std::string::npos;
  };
  return rank(a) != rank(b) ? rank(a) < rank(b) : a < b;
}

bool IdentifiersLess(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end(), IdentifierLess);
}

}  // namespace

bool IsNamespace(const std::string& text) { return MadeOf(text, AMPSIM_LOWER AMPSIM_DIGITS "_"); }

bool IsDatasetName(const std::string& text) {
  return Spelled(text, AMPSIM_LOWER "_", AMPSIM_LOWER AMPSIM_DIGITS "_");
}

bool IsVersion(const std::string& text) {
  const auto is_number = [](const std::string& part) {
    uint64_t value = 0;
    return IsNumeric(part) && !HasLeadingZero(part) && absl::SimpleAtoi(part, &value);
  };
  const auto is_identifier = [](const std::string& part) {
    return MadeOf(part, AMPSIM_LETTERS AMPSIM_DIGITS "-");
  };
  const auto [core, pre_release, build] = SplitVersion(text);
  return core.size() == 3 && std::all_of(core.begin(), core.end(), is_number) &&
         std::all_of(pre_release.begin(), pre_release.end(), is_identifier) &&
         std::none_of(pre_release.begin(), pre_release.end(), HasLeadingZero) &&
         std::all_of(build.begin(), build.end(), is_identifier);
}

bool IsHash(const std::string& text) {
  return text.size() == 64 && MadeOf(text, AMPSIM_DIGITS "abcdefABCDEF");
}

bool IsRevision(const std::string& text) {
  return text == "latest" || text == "dev" || IsHash(text) || IsVersion(text);
}

bool IsAlias(const std::string& text) {
  return text.size() <= kMaxIdentifierBytes &&
         Spelled(text, AMPSIM_LETTERS, AMPSIM_LETTERS AMPSIM_DIGITS "_");
}

bool IsTableName(const std::string& text) {
  return text.size() <= kMaxIdentifierBytes &&
         Spelled(text, AMPSIM_LETTERS "_", AMPSIM_LETTERS AMPSIM_DIGITS "_$");
}

bool IsWorkerId(const std::string& text) {
  return Spelled(text, AMPSIM_LETTERS, AMPSIM_LETTERS AMPSIM_DIGITS "_-.");
}

bool IsStrictNetwork(const std::string& text) {
  return MadeOf(text, AMPSIM_LOWER AMPSIM_DIGITS "-");
}

bool IsStatusName(const std::string& text) {
  return MadeOf(text, AMPSIM_LETTERS AMPSIM_DIGITS "_");
}

bool VersionLess(const std::string& a, const std::string& b) {
  const VersionParts x = SplitVersion(a);
  const VersionParts y = SplitVersion(b);
  if (x.core != y.core) return IdentifiersLess(x.core, y.core);
  if (x.pre_release.empty() != y.pre_release.empty()) return y.pre_release.empty();
  if (x.pre_release != y.pre_release) return IdentifiersLess(x.pre_release, y.pre_release);
  return IdentifiersLess(x.build, y.build);
}

Reference ParseReference(const std::string& text) {
  Reference reference;
  std::string dataset;
  using Halves = std::pair<std::string, std::string>;
  std::tie(dataset, reference.revision) = Halves(absl::StrSplit(text, absl::MaxSplits('@', 1)));
  std::tie(reference.ns, reference.name) = Halves(absl::StrSplit(dataset, absl::MaxSplits('/', 1)));
  if (!IsNamespace(reference.ns) || !IsDatasetName(reference.name) ||
      !IsRevision(reference.revision)) {
    throw BadBody("invalid reference format '" + text + "', expected namespace/name@revision");
  }
  return reference;
}

Reference ParseDependency(const std::string& text) {
  Reference reference = ParseReference(text);
  if (reference.revision == "latest" || reference.revision == "dev") {
    throw BadBody("Symbolic reference '" + reference.revision +
                  "' not allowed (use explicit version or hash)");
  }
  return reference;
}

}  // namespace ampsim
