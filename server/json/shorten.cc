#include "server/json/shorten.h"

#include "absl/strings/str_cat.h"
#include "server/json/document.h"
#include "server/json/writer.h"

namespace ampgw::json {
namespace {

// A string or a member is not cut to less: a hash, a name or a set of options stays whole.
constexpr size_t kShortestPart = 256;
// The most that `max_json_depth` can be.
constexpr int kDeepestDocument = 256;

std::string Mark(size_t bytes) { return absl::StrCat("[... ", bytes, kCutMark); }

bool ContinuesCharacter(char byte) { return (byte & 0xC0) == 0x80; }

std::string WithShortStrings(Value value, size_t longest) {
  return value.Json([longest](absl::string_view text) { return ShortenText(text, longest); });
}

std::string WithSmallMembers(Value object, size_t largest) {
  Object kept;
  for (const auto& [key, value] : object.Members()) {
    const std::string text = WithShortStrings(value, kShortestPart);
    kept.Raw(ShortenText(key, kShortestPart),
             text.size() <= largest ? text : Quote(Mark(value.Json().size())));
  }
  return kept.Json();
}

}  // namespace

std::string ShortenText(absl::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  size_t head = (max_bytes - Mark(text.size()).size()) / 2;
  size_t tail = text.size() - head;
  while (head > 0 && ContinuesCharacter(text[head])) --head;
  while (tail < text.size() && ContinuesCharacter(text[tail])) ++tail;
  return absl::StrCat(text.substr(0, head), Mark(tail - head), text.substr(tail));
}

std::string ShortenJson(absl::string_view document, size_t max_bytes) {
  if (document.size() <= max_bytes) return std::string(document);
  const absl::StatusOr<Document> parsed = Document::Parse(document, kDeepestDocument);
  if (!parsed.ok()) return Quote(Mark(document.size()));
  const Value root = parsed->root();
  std::string fitting = WithShortStrings(root, kShortestPart);
  if (fitting.size() <= max_bytes) {
    for (size_t longest = max_bytes - kShortestPart; longest > kShortestPart; longest /= 2) {
      if (std::string text = WithShortStrings(root, longest); text.size() <= max_bytes) return text;
    }
    return fitting;
  }
  if (root.is_object()) {
    fitting = WithSmallMembers(root, 2 * kShortestPart);
    if (fitting.size() <= max_bytes) return fitting;
  }
  return Quote(Mark(document.size()));
}

}  // namespace ampgw::json
