#include "client/cli/project/named_files.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "client/cli/project/definition.h"
#include "client/cli/terminal/text.h"

namespace ampgw::cli {
namespace {

constexpr size_t kMaxProjectBytes = size_t{64} << 20;

size_t LineOfOffset(absl::string_view text, size_t offset) {
  const absl::string_view before = text.substr(0, offset);
  return 1 + static_cast<size_t>(std::count(before.begin(), before.end(), '\n'));
}

}  // namespace

std::optional<NamedFile> NamedFiles::Text(const TomlEntry& entry, const char* example,
                                          std::optional<TextKind> kind) {
  const std::optional<std::string> written = check_.Text(entry, example);
  if (!written) return std::nullopt;
  const std::string path = absl::StrReplaceAll(*written, {{"\\", "/"}});
  const absl::StatusOr<std::string> text = Load(path);
  if (!text.ok()) {
    check_.Mistake(entry.location, "UNREADABLE_FILE",
                   Span(std::string(text.status().message())).text());
    return std::nullopt;
  }
  NamedFile file{WithUnixLineEnds(*text), {}};
  if (kind) file.text = check_.WithVariables(file.text, *kind, LocationAt(path, 1));
  const size_t blank = file.text.size() - absl::StripLeadingAsciiWhitespace(file.text).size();
  file.location = LocationAt(path, LineOfOffset(file.text, blank));
  return file;
}

absl::StatusOr<std::string> NamedFiles::Load(const std::string& path) {
  if (std::any_of(path.begin(), path.end(), absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the path ", path, " has a control character: write / between folders, not \\"));
  }
  if (absl::StartsWith(path, "/")) {
    return absl::InvalidArgumentError(
        absl::StrCat("the path ", path, " must be relative to the project's folder"));
  }
  if (bytes_ > kMaxProjectBytes) {
    return absl::InvalidArgumentError("the project's files are larger than 64 MiB in all");
  }
  absl::StatusOr<std::string> text = source_(path);
  if (text.ok()) bytes_ += text->size();
  return text;
}

std::optional<NamedFile> NamedFiles::JsonObject(const TomlEntry& entry, const char* example,
                                                std::optional<TextKind> kind) {
  std::optional<NamedFile> file = Text(entry, example, kind);
  if (!file) return file;
  try {
    if (nlohmann::json::parse(file->text).is_object()) return file;
    check_.Mistake(file->location, "INVALID_DOCUMENT", "it must hold one JSON object");
  } catch (const nlohmann::json::exception& error) {
    // Without the library's error number, its own count of lines, and its quotation.
    absl::string_view why = error.what();
    why = why.substr(0, why.find("; last read"));
    const size_t dash = why.find(" - ");
    why.remove_prefix(dash == absl::string_view::npos ? why.find(' ') + 1 : dash + 3);
    if (const auto* syntax = dynamic_cast<const nlohmann::json::parse_error*>(&error)) {
      const size_t last = absl::StripTrailingAsciiWhitespace(file->text).size();
      file->location = LocationAt(file->location.file(),
                                  LineOfOffset(file->text, std::min(syntax->byte - 1, last)));
    }
    check_.Mistake(file->location, "INVALID_DOCUMENT", absl::StrCat("not valid JSON: ", why));
  }
  return std::nullopt;
}

std::optional<NamedFile> NamedFiles::Abi(const TomlEntry& entry) {
  const std::optional<std::string> path = check_.Text(entry, "abi/usdc.json");
  if (!path) return std::nullopt;
  if (const auto known = abis_.find(*path); known != abis_.end()) return known->second;
  std::optional<NamedFile> file = Text(entry, "", std::nullopt);
  if (!file) return file;
  const absl::StatusOr<std::string> events = project::OnlyEvents(file->text);
  if (events.ok()) return abis_[*path] = {*events, file->location};
  check_.Mistake(file->location, "INVALID_DOCUMENT", std::string(events.status().message()));
  return std::nullopt;
}

}  // namespace ampgw::cli
