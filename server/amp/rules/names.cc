#include "server/amp/rules/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "server/amp/rules/version.h"
#include "server/call/error.h"
#include "server/call/reasons.h"

namespace ampgw::amp {
namespace {

// Amp sets no limit on most names. Ours keeps URLs, keys and tokens small.
constexpr size_t kMaxNameBytes = 1024;
constexpr size_t kMaxSqlNameBytes = 63;

struct Grammar {
  absl::string_view what;
  bool (*first)(unsigned char);
  bool (*rest)(unsigned char);
  size_t max_bytes;
  absl::string_view allowed;
};

bool IsLowerOrUnderscore(unsigned char byte) { return absl::ascii_islower(byte) || byte == '_'; }
bool IsSnakeCase(unsigned char byte) {
  return IsLowerOrUnderscore(byte) || absl::ascii_isdigit(byte);
}
bool IsWordCharacter(unsigned char byte) { return absl::ascii_isalnum(byte) || byte == '_'; }
// Amp takes non-ASCII numerals in a dataset's names, and non-ASCII letters in a worker's. Which
// characters those are is left to Amp: they are escaped, and harmless in a URL.
bool IsNonAscii(unsigned char byte) { return byte >= 0x80; }
bool IsDatasetCharacter(unsigned char byte) { return IsSnakeCase(byte) || IsNonAscii(byte); }

constexpr Grammar kNamespace = {"namespace", IsDatasetCharacter, IsDatasetCharacter, kMaxNameBytes,
                                "lower-case letters, digits and _"};
constexpr Grammar kDatasetName = {"dataset name", IsLowerOrUnderscore, IsDatasetCharacter,
                                  kMaxNameBytes,
                                  "lower-case letters, digits and _, and no digit first"};
constexpr Grammar kTableName = {
    "table name", [](unsigned char byte) { return absl::ascii_isalpha(byte) || byte == '_'; },
    [](unsigned char byte) { return IsWordCharacter(byte) || byte == '$'; }, kMaxSqlNameBytes,
    "letters, digits, _ and $, with a letter or _ first"};
constexpr Grammar kAlias = {"dependency alias", absl::ascii_isalpha, IsWordCharacter,
                            kMaxSqlNameBytes, "letters, digits and _, with a letter first"};
// Later releases allow `-`; the earlier ones refuse it themselves.
constexpr Grammar kProviderName = {
    "provider name", IsLowerOrUnderscore,
    [](unsigned char byte) { return IsSnakeCase(byte) || byte == '-'; }, kMaxNameBytes,
    "lower-case letters, digits, _ and -, with a letter or _ first"};
// Amp's own rule is not known, so this only keeps the name one harmless segment.
constexpr Grammar kConfigMapName = {
    "config map name", IsWordCharacter,
    [](unsigned char byte) { return IsWordCharacter(byte) || byte == '-' || byte == '.'; },
    kMaxNameBytes, "letters, digits, _, - and ., with no - or . first"};
constexpr Grammar kWorkerId = {
    "worker id", [](unsigned char byte) { return absl::ascii_isalpha(byte) || IsNonAscii(byte); },
    [](unsigned char byte) {
      return IsWordCharacter(byte) || IsNonAscii(byte) || byte == '-' || byte == '.';
    },
    kMaxNameBytes, "letters, digits, _, - and ., with a letter first"};
constexpr Grammar kControllerName = {
    "controller name", IsSnakeCase,
    [](unsigned char byte) { return IsSnakeCase(byte) || byte == '-'; }, kMaxSqlNameBytes,
    "lower-case letters, digits, _ and -, with no - first"};

absl::Status BadName(absl::string_view what, absl::string_view text, absl::string_view advice) {
  return call::Error(absl::StatusCode::kInvalidArgument, reason::kInvalidName,
                     absl::StrCat("invalid ", what, " ", call::Quoted(text), ": ", advice));
}

absl::Status CheckGrammar(const Grammar& grammar, absl::string_view text) {
  if (text.empty()) return BadName(grammar.what, text, "it is required");
  if (text.size() > grammar.max_bytes) {
    return BadName(grammar.what, text, absl::StrCat("the limit is ", grammar.max_bytes, " bytes"));
  }
  if (grammar.first(text[0]) && std::all_of(text.begin() + 1, text.end(), grammar.rest)) {
    return absl::OkStatus();
  }
  return BadName(grammar.what, text, absl::StrCat("use ", grammar.allowed));
}

// What `rule` asks for, if `revision` does not meet it.
absl::string_view UnmetRule(RevisionRule rule, absl::string_view revision, bool written) {
  constexpr absl::string_view kAnyRevision =
      "write namespace/name@revision, with a version such as 1.0.0, latest, dev or a hash";
  const bool version = revision.size() <= kMaxNameBytes && IsVersion(revision);
  const bool any = version || revision == kLatest || revision == kDev || IsHash(revision);
  switch (rule) {
    case RevisionRule::kLatestByDefault:
      return any || !written ? "" : kAnyRevision;
    case RevisionRule::kRequired:
      return any ? "" : kAnyRevision;
    case RevisionRule::kNone:
      return written ? "write namespace/name with no revision: this is about every version" : "";
    case RevisionRule::kVersionOrNone:
      if (!written) return "";
      [[fallthrough]];
    case RevisionRule::kVersion:
      return version ? "" : "write namespace/name@version, with a version such as 1.0.0";
    case RevisionRule::kVersionOrHash:
      break;
  }
  return version || IsHash(revision)
             ? ""
             : "a dependency needs a version such as @1.0.0 or a hash, not latest or dev";
}

}  // namespace

std::string DatasetRef::Dataset() const { return absl::StrCat(ns, "/", name); }

std::string DatasetRef::ToString() const {
  return absl::StrCat(ns, "/", name, revision.empty() ? "" : "@", revision);
}

absl::StatusOr<DatasetRef> ParseDataset(absl::string_view text, RevisionRule rule) {
  const size_t at = text.find('@');
  const bool written = at != absl::string_view::npos;
  const absl::string_view path = text.substr(0, at);
  const absl::string_view revision = written ? text.substr(at + 1) : "";
  const size_t slash = path.find('/');
  if (slash == absl::string_view::npos) {
    return BadName("dataset", text, "write namespace/name; Amp's default namespace is _");
  }
  DatasetRef ref{std::string(path.substr(0, slash)), std::string(path.substr(slash + 1)),
                 IsHash(revision) ? absl::AsciiStrToLower(revision) : std::string(revision)};
  absl::Status status = CheckGrammar(kNamespace, ref.ns);
  status.Update(CheckGrammar(kDatasetName, ref.name));
  if (!status.ok()) return BadName("dataset", text, status.message());
  if (const absl::string_view advice = UnmetRule(rule, revision, written); !advice.empty()) {
    return BadName("dataset", text, advice);
  }
  if (!written && rule == RevisionRule::kLatestByDefault) ref.revision = std::string(kLatest);
  return ref;
}

bool IsHash(absl::string_view text) {
  return text.size() == 64 && std::all_of(text.begin(), text.end(), absl::ascii_isxdigit);
}

absl::StatusOr<std::string> ParseHash(absl::string_view text) {
  if (IsHash(text)) return absl::AsciiStrToLower(text);
  return BadName("manifest hash", text, "use all 64 hexadecimal digits, without 0x");
}

std::string ShortHash(const std::string& hash) { return hash.substr(0, 12); }

absl::Status CheckNamespace(absl::string_view text) { return CheckGrammar(kNamespace, text); }
absl::Status CheckTableName(absl::string_view text) { return CheckGrammar(kTableName, text); }
absl::Status CheckAlias(absl::string_view text) { return CheckGrammar(kAlias, text); }
absl::Status CheckProviderName(absl::string_view text) { return CheckGrammar(kProviderName, text); }
absl::Status CheckConfigMapName(absl::string_view text) {
  return CheckGrammar(kConfigMapName, text);
}
absl::Status CheckWorkerId(absl::string_view text) { return CheckGrammar(kWorkerId, text); }

absl::Status CheckControllerName(absl::string_view text) {
  // It becomes part of a metadata key, and gRPC takes a key that ends so for binary.
  if (absl::EndsWith(text, "-bin"))
    return BadName("controller name", text, "it cannot end in -bin");
  return CheckGrammar(kControllerName, text);
}

absl::Status CheckWorkerSelector(absl::string_view text) {
  return CheckWorkerId(text.size() > 1 ? absl::StripSuffix(text, "*") : text);
}

absl::Status CheckId(absl::string_view what, int64_t id) {
  if (id > 0) return absl::OkStatus();
  return call::Error(absl::StatusCode::kInvalidArgument, reason::kInvalidName,
                     absl::StrCat("invalid ", what, " ", id, ": it must be positive"));
}

bool SelectorFits(absl::string_view selector, absl::string_view node_id) {
  if (selector.empty() || absl::ConsumeSuffix(&selector, "*")) {
    return absl::StartsWith(node_id, selector);
  }
  return node_id == selector;
}

}  // namespace ampgw::amp
